"""Make a log's text fit to keep: no terminal escapes, and a bounded length."""

from selffix.core.regexes import regex

_ESCAPES = regex(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*+(?:\x07|\x1b\\)|\(B)?|\x00+")


def without_escapes(text: str) -> str:
    """Remove colour, other terminal escapes and NULs."""
    return _ESCAPES.sub("", text) if "\x1b" in text or "\x00" in text else text


def clip(text: str, limit: int) -> str:
    """Shorten a text that is over the limit by cutting out its middle."""
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"
