"""Give a fault the same id wherever it is seen, and another fault another id."""

import re

from selffix.diagnose.paths import Place
from selffix.diagnose.tracebacks import Raised
from selffix.records.base import sha256

# Some hosts print these without a function, and a missing name is missing from the whole file.
_MISSING_NAME = ("NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError")
_QUOTED = r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")"""
_VALUES = re.compile(
    rf"{_QUOTED}|\[[^\[\]\n]*\]|\{{[^{{}}\n]*\}}|\S*/\S+|\b\w*(?:id|ID)=\S+|-?\b\w*\d[\w.:-]*"
)
_TYPES = re.compile(r"\b(?:NoneType|bool|bytes|dict|float|int|list|set|str|tuple)\b|\b(?:\w+\.)+")
_NAMED = re.compile(r"\b(?:name|named|attribute|variable|function|symbol) '([\w.-]+)'", re.I)
_SYMBOL = re.compile(r"[A-Z\d]::([^\s()]+)")


def of_syntax(file: str, source: str | None, message: str) -> str:
    """Python's versions word one syntax error differently, so the line stands for it."""
    return _id(file, "syntax", _code(source) if source else shape(message))


def of_exception(raised: Raised, place: Place, function: str | None) -> str:
    source = place.frame.source
    where = _code(source) if source else place.frame.line
    scope = None if raised.name in _MISSING_NAME else function
    return _id(place.file, raised.name, scope, where, _particulars(raised, source))


def of_message(file: str | None, label: str, message: str) -> str:
    """For a failure with no frame in a skill: its words, without the values in them."""
    first = _first_sentence(message)
    return _id(file, label, shape(message), _NAMED.findall(first) + _SYMBOL.findall(first))


def _particulars(raised: Raised, source: str | None) -> list[str]:
    """What tells two faults on one line apart: a name is one if the code spells it out."""
    message = _first_sentence(raised.message)
    if raised.name == "KeyError":
        key = message.strip("'\"")
        return [key] if source and (f"'{key}'" in source or f'"{key}"' in source) else []
    if raised.name in _MISSING_NAME:
        return re.findall(r"'([\w.]+)'", message)[:1]
    if raised.name == "AttributeError":
        return [name for name in _NAMED.findall(message) if not source or f".{name}" in source]
    if raised.name == "TypeError" and not raised.explicit:
        return [shape(_TYPES.sub("", message.partition(", not ")[0]))]
    return []


def _first_sentence(message: str) -> str:
    return message.partition("\n")[0].partition(". Did you ")[0]


def shape(message: str) -> str:
    """A message without the values in it."""
    return " ".join(_VALUES.sub(" ", _first_sentence(message)).casefold().split())


def _code(source: str) -> str:
    return "".join(source.split())


def _id(*parts: object) -> str:
    return sha256(ascii(parts))[:12]
