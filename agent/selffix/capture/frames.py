"""Tell a skill's frames from the host's, and take down their variables."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from hashlib import sha256
from types import CodeType

from selffix.capture.values import Values, is_definition

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_OPTIMIZED, _VARARGS, _VARKEYWORDS = 0x01, 0x04, 0x08
_MOST_PATHS, _MOST_VARIABLES = 20_000, 200
_GLOBALS_COST = 2


class Source:
    """The text from which a skill's file was compiled, which the disk may no longer have."""

    def __init__(self, file: str, path: str, text: str | bytes | None) -> None:
        self.file, self.path = file, path
        self.text = text.encode() if isinstance(text, str) else text or _read(path)
        self.is_plain = text is not None
        """It was compiled from this text, and not from a tree that the host may have changed."""
        self.sha256 = sha256(self.text).hexdigest()
        self.functions: dict[int, tuple[str, int, int]] = {}
        """The name, last line and checksum of each, by its first line."""

    @cached_property
    def lines(self) -> list[bytes]:
        return self.text.splitlines(keepends=True)


def _is_under(folder: str, root: str) -> bool:
    """A Mac's disk ignores case, so the host may spell the root in another way."""
    start = folder[: len(root)]
    try:
        return start == root or (start.lower() == root.lower() and os.path.samefile(start, root))
    except OSError:
        return False


class Skills:
    """The skills folder, as this process has loaded it."""

    def __init__(self, root: str) -> None:
        self._roots = [os.path.join(it, "") for it in (root, os.path.realpath(root))]
        self._files: dict[str, str | None] = {}
        self._folders: dict[str, str | None] = {}
        self.sources: dict[str, Source] = {}

    def file_of(self, path: str) -> str | None:
        """Return the name within the skills folder of the file at this path, if it is there."""
        if path not in self._files:
            if len(self._files) > _MOST_PATHS:
                return None
            folder, name = os.path.split(path)
            if folder not in self._folders:
                self._folders[folder] = self._within(folder)
            within = self._folders[folder]
            self._files[path] = within + name if within is not None and name[-3:] == ".py" else None
        return self._files[path]

    def _within(self, folder: str) -> str | None:
        for spell in (os.path.abspath, os.path.realpath):
            whole = os.path.join(spell(folder), "")
            for root in self._roots:
                if _is_under(whole, root) and "-packages/" not in whole[len(root) :]:
                    return whole[len(root) :]
        return None

    def owns(self, frame: FrameType) -> bool:
        """Whether the frame runs a skill's code."""
        return self.file_of(frame.f_code.co_filename) is not None

    def source_of(self, code: CodeType) -> Source:
        """Return the source of a skill's code."""
        path = code.co_filename
        if path not in self.sources:
            self.sources[path] = Source(self.file_of(path) or "", path, None)
        return self.sources[path]

    def name_of(self, code: CodeType) -> str:
        """Return the qualified name of a skill's code."""
        name = self.source_of(code).functions.get(code.co_firstlineno, ("",))[0]
        known = name.rpartition(".")[2] == code.co_name
        return name if known else getattr(code, "co_qualname", code.co_name)


class Capture:
    """The variables of some frames, as the `capture` of a record."""

    def __init__(self, skills: Skills, frames: list[FrameType]) -> None:
        self._skills = skills
        self.globals = [frame.f_globals for frame in frames]
        words = {word for frame in frames for word in _words(frame)}
        self._values = Values(skills, words, self.globals)
        self.frames: list[dict[str, Any]] = []
        self.json: dict[str, Any] = {"frames": self.frames, "shared": self._values.shared}

    def add(self, frame: FrameType, line: int) -> dict[str, Any]:
        """Add a frame with its arguments, and the globals that it names. Returns its JSON."""
        code, source = frame.f_code, self._skills.source_of(frame.f_code)
        found: dict[str, Any] = {"file": source.file, "function": self._skills.name_of(code)}
        found.update(line=line, arguments={}, locals={}, globals={})
        self.frames.append(found)
        if not code.co_flags & _OPTIMIZED:
            return found
        variables = _variables(frame)
        for name in (*_parameters(code), *code.co_freevars):
            if (key := f"given {name}") in variables or (key := name) in variables:
                self._values.put(found["arguments"], name, variables[key], 0)
        for name in code.co_names:
            if name in frame.f_globals and not is_definition(frame.f_globals[name]):
                self._values.put(found["globals"], name, frame.f_globals[name], _GLOBALS_COST)
        return found

    def add_locals(self, frame: FrameType, found: dict[str, Any]) -> None:
        """Add the frame's other variables to its JSON."""
        variables = _variables(frame)
        for name, value in list(variables.items())[:_MOST_VARIABLES]:
            is_argument = name in found["arguments"] and f"given {name}" not in variables
            unwanted = name.startswith(("given ", "__", "@", ".")) or is_definition(value)
            # What a call gave is let go once the statement is over, unless it is sure to be data.
            let_go = "() at " in name and value is None and f" {found['line']}:" not in name
            if not (is_argument or unwanted or let_go or name in found["locals"]):
                self._values.put(found["locals"], name, value, 0)

    def put(self, name: str, value: object, holder: dict[str, Any] | None = None) -> None:
        """Add a value to a part of a frame's JSON, or else to the capture's own."""
        self._values.put(self.json if holder is None else holder, name, value, 0)

    def finish(self) -> None:
        """Take down all that was added, as it is now."""
        self._values.finish()


def _variables(frame: FrameType) -> dict[str, Any]:
    live, code = frame.f_locals, frame.f_code
    found = {name: it for name, it in list(live.items()) if type(name) is str}
    # Before 3.13 the frame keeps this copy, and with it objects that the skill has let go.
    is_copy = sys.version_info < (3, 13) and code.co_flags & _OPTIMIZED and not frame.f_trace
    if is_copy and {"locals", "vars", "exec"}.isdisjoint(code.co_names):
        live.clear()
    return found


def _parameters(code: CodeType) -> tuple[str, ...]:
    starred = bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def _words(frame: FrameType) -> set[str]:
    """The attributes and keys that the frame's code names, and the module's texts that it uses."""
    found: set[str] = set()
    waiting = [frame.f_code]
    while waiting:
        code = waiting.pop()
        named = (frame.f_globals.get(name) for name in code.co_names)
        found.update(it for it in (*code.co_names, *code.co_consts, *named) if type(it) is str)
        waiting += [it for it in code.co_consts if type(it) is CodeType]
    return found


def _read(path: str) -> bytes:
    try:
        opened = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(opened, os.fstat(opened).st_size)
    finally:
        os.close(opened)
