"""Describe an exception as an answer, and say when it comes from something the sandbox lacks."""

from __future__ import annotations

import errno
import linecache
import opcode
import os
import re
import traceback
from pathlib import Path
from types import TracebackType

from .probing import Json, clipped
from .python_missing import MissingError

_NO_NETWORK = {errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL, errno.ECONNREFUSED}
_NO_FILE = {errno.ENOENT, errno.EACCES, errno.EPERM, errno.EROFS}
_OPTIONAL_VARIABLE = re.compile(r"""(?:getenv|environ\.get)\(\s*["'](\w+)["']\s*\)""")
_NOT_CLEAR = (AssertionError, NotImplementedError, SystemExit, KeyboardInterrupt)


def describe(error: BaseException, root: Path, step: Json) -> Json:
    """Return the answer to a step that raised `error`. `root` is the skills folder."""
    if isinstance(error, MemoryError):
        traceback.clear_frames(error.__traceback__)
    file, line = _place(error, root)
    answer = {
        "outcome": "memory" if isinstance(error, MemoryError) else "raised",
        "error_type": type(error).__name__,
        "message": clipped(message_of(error), 300),
        "file": file and str(Path(file).relative_to(root)),
        "line": line,
        "source_line": clipped(linecache.getline(file or "", line or 0).strip(), 300),
        "deliberate": _is_deliberate(error, root),
        "lacks": lack_behind(error),
    }
    if step["action"] == "load" and file and not answer["lacks"]:
        answer["lacks"] = _unset_variable(error, file)
    if step.get("trace"):
        lines = traceback.format_exception(type(error), error, error.__traceback__)
        answer["traceback"] = clipped("".join(clipped(text, 1000) for text in lines), 8000)
    return answer


def message_of(error: BaseException) -> str:
    """Unlike str(), this survives an exception whose __str__ raises."""
    lines = traceback.format_exception_only(type(error), error)
    return lines[-1 if isinstance(error, SyntaxError) else 0].partition(": ")[2].strip()


def frames_of(error: BaseException) -> list[TracebackType]:
    """Return the entries of its traceback, outermost first."""
    frames, frame = [], error.__traceback__
    while frame:
        frames.append(frame)
        frame = frame.tb_next
    return frames


def _place(error: BaseException, root: Path) -> tuple[str | None, int | None]:
    """The innermost line of a skill file."""
    places: list[tuple[str, int | None]] = [
        (frame.tb_frame.f_code.co_filename, frame.tb_lineno) for frame in frames_of(error)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    own = [place for place in places if Path(place[0]).is_relative_to(root)]
    return own[-1] if own else (None, None)


def _is_deliberate(error: BaseException, root: Path) -> bool:
    """It comes, with a message, from a `raise` statement of the skill's own."""
    last = frames_of(error)[-1]
    code = last.tb_frame.f_code
    raised = code.co_code[last.tb_lasti] == opcode.opmap["RAISE_VARARGS"]
    clear = bool(message_of(error)) and not isinstance(error, _NOT_CLEAR)
    return raised and clear and Path(code.co_filename).is_relative_to(root)


def _chain(error: BaseException | None) -> list[BaseException]:
    """The error and those that it wraps. A slip made while handling one stands alone."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        slip = isinstance(error, (NameError, TypeError, AttributeError))
        error = error.__cause__ or (None if slip else error.__context__)
    return chain


def lack_behind(error: BaseException) -> Json | None:
    """Return what the sandbox lacks, if that caused the error or one that it wraps."""
    return next(filter(None, map(_lack, _chain(error))), None)


def _lack(error: BaseException) -> Json | None:
    if isinstance(error, MissingError):
        return {"kind": "value", "name": clipped(str(error), 200)}
    if isinstance(error, ModuleNotFoundError) and error.name:
        return {"kind": "package", "name": error.name}
    if isinstance(error, KeyError) and error.args and _is_from_environ(error):
        return {"kind": "variable", "name": clipped(str(error.args[0]), 100)}
    if type(error).__module__ == "sqlite3" and "unable to open" in str(error):
        return {"kind": "file", "name": "of a database"}
    if not isinstance(error, OSError):
        return None
    if error.errno in _NO_NETWORK or type(error).__name__ == "gaierror":
        return {"kind": "network"}
    if error.errno in _NO_FILE:
        return {"kind": "file", "name": clipped(str(error.filename or ""), 200)}
    return None


def _is_from_environ(error: KeyError) -> bool:
    frames = frames_of(error)
    return bool(frames) and frames[-1].tb_frame.f_locals.get("self") is os.environ


def _unset_variable(error: BaseException, file: str) -> Json | None:
    """`getenv` gives None without a word; the file then trips over that, or refuses to go on."""
    read = _OPTIONAL_VARIABLE.findall("".join(linecache.getlines(file)))
    unset = [name for name in read if name not in os.environ]
    message = message_of(error)
    named = [name for name in unset if name in message and not isinstance(error, NameError)]
    tripped = "NoneType" in message or isinstance(error, (SystemExit, AssertionError, RuntimeError))
    suspects = named or (unset if tripped else [])
    return {"kind": "variable", "name": suspects[0]} if suspects else None
