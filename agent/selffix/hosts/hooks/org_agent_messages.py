"""Read and write the Lisp host's messages, which are property lists.

A model may answer in the form with which the host creates a skill. That is only taken apart, never
acted on, and its content becomes a draft like any other:

    (:target :system :action :create-skill :filename "..." :content "...")

The host's socket takes a request to load a file again.

sexpdata follows Emacs Lisp, in whose strings `\\n` is a line break. In Common Lisp it is an `n`, so
escapes are adjusted on the way in and on the way out.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from typing import TextIO

import sexpdata
from sexpdata import Symbol

from selffix.core.errors import RefusedError

_START = re.compile(r"^[ \t]*'?(?=\(\s*:[\w-]+\s)", re.MULTILINE)
_FENCE = re.compile(r"`{3,}|~{3,}")
_ONLY_AN_OPENING = re.compile(r"(?:`{3,}|~{3,})[^\n]*\s*")
_WANTED = {":target": ":system", ":action": ":create-skill"}
_NEEDLESS_ESCAPE = re.compile(r'(\\["\\])|\\')
# sexpdata has no error of its own for a string that never ends.
_UNREADABLE = (sexpdata.ExpectClosingBracket, sexpdata.ExpectSExp, AttributeError, RecursionError)
_FRAME_HEADER = re.compile(r"[0-9A-Fa-f]{6}")

_Fields = list[tuple[str, object]]


def created_skill(reply: str, file: str) -> str | None:
    """Return the content of a `:create-skill` form for `file`; None if the reply is no form.

    Raises RefusedError if the form asks for anything else.
    """
    fields = list(_fields(_form_in(reply)))
    if not any(key == ":action" for key, _ in fields):
        return None
    for key, wanted in _WANTED.items():
        if {_keyword(value) for name, value in fields if name == key} != {wanted}:
            raise RefusedError("wrong-action", f"the reply's {key} must be {wanted}")
    if _string(fields, ":filename") not in (file, PurePosixPath(file).name):
        raise RefusedError("wrong-file", f"the reply's :filename must be {file}")
    return _string(fields, ":content")


def _form_in(reply: str) -> list[object]:
    """The property list that is the reply's answer. Empty if there is none."""
    start = _START.search(reply)
    if start is None:
        return []
    fence = _FENCE.search(reply, 0, start.end())
    if fence and not _ONLY_AN_OPENING.fullmatch(reply, fence.start(), start.end()):
        return []  # It is part of a fenced file.
    text = _NEEDLESS_ESCAPE.sub(r"\1", reply[start.end() :])
    try:
        end, form = sexpdata.Parser(text).parse_sexp(1)  # Up to the closing bracket; prose follows.
    except _UNREADABLE:
        return []
    is_aside = len(_FENCE.findall(text, end)) > 1  # The fenced block after it is the answer.
    return list(form) if text.startswith(")", end) and not is_aside else []


def _fields(form: list[object]) -> Iterator[tuple[str, object]]:
    """Each keyword with what follows it, at any depth, so that `:payload` makes no difference."""
    waiting: list[object] = [form]
    while waiting:
        if isinstance(items := waiting.pop(), list | tuple):  # A quoted form is a tuple.
            yield from ((key, value) for it, value in pairwise(items) if (key := _keyword(it)))
            waiting += items


def _keyword(value: object) -> str | None:
    return str(value).lower() if isinstance(value, Symbol) and value.startswith(":") else None


def _string(fields: _Fields, key: str) -> str:
    match [value for name, value in fields if name == key]:
        case [str(text)] if not isinstance(text, Symbol):
            return text
    raise RefusedError("bad-form", f"the reply's {key} must be given once, as a string")


class _LispString(str):
    """A string in which only quotes and backslashes are escaped."""


sexpdata.tosexp.register(
    _LispString, lambda text, **_: '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
)


def load_request(path: str) -> bytes:
    """Return the frame that asks the host to load the skill at `path`."""
    loader = "load-skill-from-lisp" if path.endswith(".lisp") else "load-skill-from-org"
    literal = re.sub(r"[\\*?\[]", r"\\\g<0>", path)  # In a Lisp file name these are wildcards.
    code = sexpdata.dumps([Symbol(f"opencortex::{loader}"), _LispString(literal)])
    payload = {"ACTION": Symbol(":EVAL"), "CODE": _LispString(code)}
    request = {"TYPE": Symbol(":REQUEST"), "TARGET": Symbol(":SYSTEM"), "PAYLOAD": payload}
    message = sexpdata.dumps(request)
    return f"{len(message):06x}{message}".encode()  # The length is in characters, not bytes.


def greets(incoming: TextIO) -> bool:
    """Read the first frame, and return whether it is a form, as the host's greeting is.

    All of it is read, since closing a socket with unread data resets the connection.
    """
    header = incoming.read(6)
    return bool(_FRAME_HEADER.fullmatch(header)) and incoming.read(int(header, 16)).startswith("(")
