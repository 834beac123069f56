"""Read a line of `key=value` pairs that holds a traceback, quoted as by logfmt or `repr`."""

import ast
import json
import re
import warnings

from pydantic import JsonValue

from selffix.core.logtext.headers import LEVELS
from selffix.core.logtext.jsonlines import Fields, header_of, parse_object
from selffix.core.logtext.tracebacks import OPENING, OPENING_START
from selffix.core.regexes import regex

_QUOTED = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_STACKS = rf"""\[(?=\{{'exc_type')(?:{_QUOTED}|[^"'=])*\]"""
_PAIR = regex(rf"(?<!\S)([\w.@-]++)=({_QUOTED}|{_STACKS}|\S*+)")
_ESCAPE = regex(r"\\(u[0-9a-f]{4}|x[0-9a-f]{2}|.)")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_NUMBER = regex(r"\d{1,19}(?:\.\d{1,9})?")


def may_hold_failure(line: str) -> bool:
    """Whether a line is worth parsing. An indented one is part of another record."""
    return (OPENING_START in line or "'exc_type'" in line) and "=" in line and line[0] != " "


def parse_failure(line: str) -> Fields | None:
    """Return the fields of a line whose pairs hold a traceback. None for any other line."""
    if not (first := _PAIR.search(line)):
        return None
    pairs: Fields = {key: _value(text) for key, text in _PAIR.findall(line)}
    if re.fullmatch(LEVELS, str(pairs.get("at")).upper()):  # logfmter's name for the level
        pairs.setdefault("level", pairs["at"])
    pairs.setdefault("event", line[: first.start()].strip())
    fields = parse_object(json.dumps(pairs, default=str, skipkeys=True))
    return fields if fields and f"{OPENING}\n" in header_of(fields)[0].text else None


def _value(text: str) -> JsonValue:
    if _NUMBER.fullmatch(text):
        return float(text)
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = _ESCAPE.sub(_unescaped, text[1:-1])
    return _stacks(text) if text.startswith("[{'exc_type'") else text


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if code[1:] else _LETTERS.get(code, code)


def _stacks(text: str) -> JsonValue:
    """structlog's dicts, as `repr` writes them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            stacks: JsonValue = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return stacks
