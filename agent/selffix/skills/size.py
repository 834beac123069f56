"""Limit how much of a text is analysed, in tokens, since they decide the time that it takes."""

from itertools import islice

from selffix.core.regexes import regex

MOST_TOKENS = 250_000
_TOKEN = regex(r"\w+|[\S\n]|\r(?!\n)")


def studied(text: str) -> str:
    """Return the text, cut off after `MOST_TOKENS` tokens."""
    if len(text) <= MOST_TOKENS:
        return text
    excess = next(islice(_TOKEN.finditer(text), MOST_TOKENS, None), None)
    return text[: excess.start()] if excess else text
