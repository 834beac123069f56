"""Adopt the id that the host gave to a request."""

import re

from selffix.core.records.signals import Signal

_FIELDS = ("correlation_id", "request_id", "trace_id")
_ID = r"\w(?:[\w.:/+-]{0,126}\w)?"
_NAMES = ("(?:correlation|corr)[-_]?id|cid", "(?:request|req)[-_]?id", "trace[-_]?id")
_LABELLED = [
    re.compile(rf"""\b(?:{name})["']?(?:=| ?: ?| = )["']?({_ID})""", re.I) for name in _NAMES
]
_BRACKETED = re.compile(rf"\[((?:req|corr|trace)-(?=[\w-]*\d){_ID})\]", re.IGNORECASE)
_BLANKS = ("none", "null", "nil")


def correlation_id(signal: Signal) -> str | None:
    fields = signal.fields or {}
    given = [str(value) for name in _FIELDS if type(value := fields.get(name)) in (str, int)]
    # Only the first line: further down, a traceback quotes code such as `request_id=rid`.
    line = signal.text.partition("\n")[0]
    patterns = [*_LABELLED, _BRACKETED] if "id" in line.lower() else [_BRACKETED]
    given += [match[1] for pattern in patterns if (match := pattern.search(line))]
    return next((id[:128] for id in given if id.strip("- ") and id.lower() not in _BLANKS), None)
