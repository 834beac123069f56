"""Limit how much of a text is analysed, in tokens, since they decide the time that it takes."""

import re
from itertools import islice

MOST_TOKENS = 250_000
_TOKEN = re.compile(r"\w+|[\S\n]|\r(?!\n)")


def studied(text: str) -> str:
    """Return the text, cut off after `MOST_TOKENS` tokens."""
    if len(text) <= MOST_TOKENS:
        return text
    excess = next(islice(_TOKEN.finditer(text), MOST_TOKENS, None), None)
    return text[: excess.start()] if excess else text
