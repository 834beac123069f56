"""One commit as the mail that `git am` reads."""

import binascii
import re
import textwrap
from email.header import Header
from email.utils import formataddr, formatdate

from selffix.core.wording import printable_line

_WIDTH = 70
# With `git am --scissors`, a line with one of these marks drops all that is above it.
_SCISSORS = re.compile(r"(?<=>)(?=[8%])|(?<=[8%])(?=<)")


def indented(text: str) -> str:
    """Git looks for headers, diffs and the next mail only at the very start of a line."""
    line = _SCISSORS.sub(" ", printable_line(text))
    lines = textwrap.wrap(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(f"  {line}" for line in lines)


def mail(author: tuple[str, str], time: float, subject: str, message: str, diff: str) -> bytes:
    """Text from elsewhere must stand in `message` only as `indented` gives it."""
    body, encoding = f"{message}\n---\n{diff}".encode(), "8bit"
    if b"\r" in body:  # `git am` drops each CR that is not encoded.
        lines = (binascii.b2a_qp(line, istext=False) for line in body.split(b"\n"))
        body, encoding = b"\n".join(lines), "quoted-printable"
    name, address = author
    headers = (
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001",
        f"From: {formataddr((name, '')).removesuffix('<>')}<{address}>",
        f"Date: {formatdate(time, localtime=True)}",
        f"Subject: [PATCH] {_header(printable_line(subject))}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        f"Content-Transfer-Encoding: {encoding}",
    )
    return "\n".join(headers).encode() + b"\n\n" + body


def _header(text: str) -> str:
    """Text that looks encoded is encoded too, so that git reads it back as it is."""
    return text if text.isascii() and "=?" not in text else Header(text, "utf-8").encode()
