"""Score how unlike working, normally indented code a form is, to rank corrections by."""

import re
from collections.abc import Iterator
from itertools import pairwise

from selffix.core.regexes import regex
from selffix.skills.lisp.defskill import key_flaws
from selffix.skills.lisp.org import column_at, starts_line
from selffix.skills.lisp.reader import Form
from selffix.skills.lisp.shapes import flaws_of
from selffix.skills.lisp.standard import VALUE_DEFINERS, operators
from selffix.skills.lisp.walker import body_of, calls

GRAVE = 6
"""The penalty of something that working code does not have."""
_MISLAID = 3
_FORMATTERS = {"format": 2, "error": 1, "warn": 1}
"""Where each takes its format string."""
_DIRECTIVE = regex(r"~[\d,:@]*(.)", re.S)
_IF_GIVEN = regex(r"~@\[[^~]*~[as][^~]*~\]")


def penalty_of(form: Form, text: str) -> float:
    """Return the penalty of a form that was read from `text`. Sound code has none."""
    unquoted = (it.items[0] for it in form.walk() if it.text in (",", ",@"))
    grave = sum(_faults(call) for code in (form, *unquoted) for call in calls(code))
    grave += sum(_is_prose(it, text) for it in form.walk() if it.kind == "symbol")
    grave += sum(_holds_code(it.text) for it in form.walk() if it.kind == "string")
    grave += not form.head
    mislaid = sum(sum(_mislaid(it, text)) for it in form.walk() if it.kind == "list")
    return GRAVE * grave + _MISLAID * mislaid


def _faults(call: Form) -> int:
    body = body_of(call)
    documented = call.head.startswith("def") or call.head == "lambda"
    idle = [step for step in body[:-1] if step.kind != "list"]
    if documented and idle and idle[0].kind == "string":
        idle.pop(0)
    flaws = [*flaws_of(call), *(key_flaws(call) if call.head == "defskill" else ())]
    return len(flaws) + len(idle) + _lacks_arguments(call) + _is_odd_call(call)


def _is_odd_call(call: Form) -> bool:
    last = call.items[-1]
    if any(item.text == "." for item in call.items):
        return True
    if call.head in VALUE_DEFINERS and len(call.items) == 4:
        return last.kind != "string"
    if call.head == "list" and len(call.items) > 3 and call.items[1].is_keyword:
        keys = call.items[1::2]
        return not all(k.is_keyword for k in keys) or (len(call.items) % 2 == 0 and not last.text)
    return call.head in ("defun", "lambda", "let", "let*", "when", "unless") and not body_of(call)


def _lacks_arguments(call: Form) -> bool:
    """Whether a format string is followed by another number of arguments than it asks for."""
    formats = call.head in _FORMATTERS or call.head not in operators()
    for place, item in enumerate(call.items[1:3] if formats else (), 1):
        if item.kind == "string" and (place == _FORMATTERS.get(call.head) or "~" in item.text):
            letters = "".join(_DIRECTIVE.findall(_IF_GIVEN.sub("~a", item.text.lower())))
            letters = re.sub(r"[%&~\r\nt|^()]", "", re.sub(r"\{[^{}]*\}", "a", letters))
            return not letters.strip("asdfx$") and len(letters) != len(call.items) - place - 1
    return False


def _holds_code(string: str) -> bool:
    return string.count("(") != string.count(")") and bool(re.search(r"\n[ \t]+\(", string))


def _is_prose(symbol: Form, text: str) -> bool:
    written = text[symbol.start : symbol.end]
    return bool(re.search(r"[.!]\Z|~|\\|\A[A-Z][a-z]+\Z", written))


def _mislaid(form: Form, text: str) -> Iterator[bool]:
    """An item left of its list's `(`, or indented as if it were part of the item before."""
    for before, item in pairwise(form.items):
        if "\n" in text[before.end : item.start] and starts_line(text, item.start):
            column = column_at(text, item.start)
            yield column <= column_at(text, form.start) and item.kind != "string"
            yield before.kind == "list" and column > column_at(text, before.start)
