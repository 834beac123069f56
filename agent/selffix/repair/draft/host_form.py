"""Understand a reply in the form in which the Lisp host asks for a new skill.

    (:target :system :action :create-skill :filename "..." :content "...")

It is only taken apart, never acted on: the content becomes a draft like any other.
"""

import re
from itertools import pairwise
from pathlib import PurePosixPath

from selffix.core.errors import RefusedError

_START = re.compile(r"^[ \t]*'?(?=\(\s*:[\w-]+\s)", re.MULTILINE)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|;[^\n]*|[()"]|[^\s()";]+', re.DOTALL)
_FENCE = re.compile(r"`{3,}|~{3,}")
_ONLY_AN_OPENING = re.compile(r"(?:`{3,}|~{3,})[^\n]*\s*")
_WANTED = {":target": ":system", ":action": ":create-skill"}


def content_of(reply: str, file: str) -> str | None:
    """None if the reply is not such a form. Raises RefusedError if it asks for anything else."""
    fields = _fields(reply)
    if not any(key == ":action" for key, _ in fields):
        return None
    for key, wanted in _WANTED.items():
        if {value.lower() for name, value in fields if name == key} != {wanted}:
            raise RefusedError("wrong-action", f"the reply's {key} must be {wanted}")
    if _string(fields, ":filename") not in (file, PurePosixPath(file).name):
        raise RefusedError("wrong-file", f"the reply's :filename must be {file}")
    return _string(fields, ":content")


def _fields(reply: str) -> list[tuple[str, str]]:
    """Each keyword with what follows it, at any depth, so that `:payload` makes no difference."""
    start = _START.search(reply)
    if start is None:
        return []
    fence = _FENCE.search(reply, 0, start.end())
    if fence and not _ONLY_AN_OPENING.fullmatch(reply, fence.start(), start.end()):
        return []  # It is part of a fenced file.
    tokens, end = _form(reply, start.end())
    if len(_FENCE.findall(reply, end)) > 1:
        return []  # It is an aside, and the fenced block after it is the answer.
    return [(key.lower(), value) for key, value in pairwise(tokens) if key.startswith(":")]


def _form(text: str, start: int) -> tuple[list[str], int]:
    tokens, depth = [], 0
    for token in _TOKEN.finditer(text, start):
        if not token[0].startswith(";"):
            tokens.append(token[0])
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return tokens, token.end()
    return [], start


def _string(fields: list[tuple[str, str]], key: str) -> str:
    values = [value for name, value in fields if name == key]
    if len(values) != 1 or not re.fullmatch(r'".*"', values[0], re.DOTALL):
        raise RefusedError("bad-form", f"the reply's {key} must be given once, as a string")
    return re.sub(r"\\(.)", r"\1", values[0][1:-1], flags=re.DOTALL)
