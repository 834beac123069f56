"""Files whose lines end in a lone CR, as on an old Mac. Some hosts see one long line."""

import re

from selffix.skills.outline import Problem

LONE_CR = Problem(
    line=1,
    code="lone-cr",
    message="with lone CR line endings the file is read as one line; save it with LF",
)


def is_cr_ended(text: str) -> bool:
    """Whether most lines end in a lone CR. Tools and editors may have added a few LFs."""
    lone = text.count("\r") - text.count("\r\n")
    return lone > text.count("\n")


def with_lf(text: str) -> str:
    """Return the text with every line ending turned into LF."""
    return re.sub(r"\r\n?", "\n", text)
