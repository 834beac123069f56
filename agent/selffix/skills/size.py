"""How much of a text is studied. The time that takes goes by its words and signs, not its bytes."""

import re
from itertools import islice

MOST_TOKENS = 100_000
_TOKEN = re.compile(r"\w+|[\S\n]|\r(?!\n)")


def studied(text: str) -> str:
    """All of it, or as much as is within the limit."""
    if len(text) <= MOST_TOKENS:
        return text
    excess = next(islice(_TOKEN.finditer(text), MOST_TOKENS, None), None)
    return text[: excess.start()] if excess else text
