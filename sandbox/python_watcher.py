"""Note what a skill does while a test runs it: its calls, errors, effects and lines.

It sees errors where they are raised, so it does not matter who catches them, or in which thread.
"""

from __future__ import annotations

import ast
import builtins
import itertools
import opcode
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from . import python_failure
from .notes import ORDER, Notes, order
from .probing import Json, clipped
from .python_overlay import Overlay
from .python_tracer import PARTS, ends_well, spans_of
from .python_values import fields_of, is_mock, spelt, spelt_call

_TEST, _MOCK = "<test>", "<mock>"
_MOST_NOTES = 1000
_GENERATOR, _VARARGS, _VARKEYWORDS = 0x20, 0x04, 0x08
_NO_LINES = range(0)
_compile, _print = builtins.compile, builtins.print
_AS_SCRIPT = (
    "import os, runpy, sys; del sys.argv[0]; sys.path[0] = os.path.dirname(sys.argv[0]);"
    " runpy.run_path(sys.argv[0], run_name='__main__')"
)


class Hung(BaseException):
    """A case has used up its time. No handler of a skill's may catch this."""


class Watcher:
    """The trace function of every thread of a process that belongs to a test."""

    def __init__(self, order: Json) -> None:
        self.notes = Notes(order["notes"])
        self.root, self._order = Path(order["root"]), order
        self._files = {str(self.root / file): file for file in order["files"]}
        self._owners: dict[str, str | None] = {}
        self._sources = {file: text.encode() for file, text in order["sources"].items()}
        self._shown = {file: text.encode() for file, text in order["disguise"].items()}
        self._codes: dict[str, set[object]] = {}
        self._lines: dict[str, list[bytes]] = {}
        self._known: dict[CodeType, bool] = {}
        self._spans: dict[str, dict[int, range]] = {}
        self.watched = {file: set(lines) for file, lines in order["watched"].items()}
        self.changed = {file: set(lines) for file, lines in order["changed"].items()}
        self.changed_at_top = False
        self.changed_lines_run = 0
        self._ids, self._pid = itertools.count(), os.getpid
        self._forget()

    def begin(self, case: str) -> None:
        """Start a case. Python drops a trace function that fails, as at the recursion limit."""
        self._forget()
        self.notes.add("case", name=case)
        self.start()

    def start(self) -> None:
        """Trace this thread, and those that start later."""
        threading.settrace(self)
        sys.settrace(self)

    def _forget(self) -> None:
        self.pristine = not self.changed_at_top
        self._noted: set[str] = set()
        self._counts = dict.fromkeys(("entry", "effect", "trace"), 0)
        self._errors: dict[int, tuple[BaseException, str]] = {}

    def compile(self, source: Any, filename: Any, *args: Any, **options: Any) -> Any:
        """Stands in for the built-in. In a disguised run, the draft's text gives the original."""
        file = self.owner(os.fsdecode(filename))
        if file in self._shown and isinstance(source, (str, bytes)):
            given = source.encode() if isinstance(source, str) else source
            if given.split() == self._shown[file].split():
                source = self._sources[file]
        if len(args) < 3:  # Or the code would inherit this module's `__future__` import.
            options["dont_inherit"] = True
        try:
            return _compile(source, filename, *args, **options)
        except SyntaxError as error:
            if file and file in self._sources and not self._genuine_codes(file):
                failure = _failure(error, file, error.lineno or 0, None)
                self.notes.add("failure", id=self.new_id(), escaped=True, **failure)
            raise

    def print(self, *values: object, **options: Any) -> None:
        """Stands in for the built-in. What a skill prints is often its whole answer."""
        caller = sys._getframe(1).f_trace
        if isinstance(caller, _Follower) and options.get("file") in (None, sys.stdout):
            value = spelt_call(values, {})
            self.note("effect", kind="call", name="print", value=value, entry=caller.entry)
        _print(*values, **options)

    def accept(self, file: str, code: CodeType) -> None:
        """Take this code for the file's own: it is the same, with a replay's guards."""
        if file in self._sources:
            self._genuine_codes(file).update(map(_essence, _codes_in(code)))

    def asked(self, name: str, args: Any, kwargs: dict[str, Any]) -> None:
        """Note a call that a replay could not make."""
        caller: Any = next(filter(_is_followed, _above(sys._getframe())), None)
        if caller:
            value, entry = spelt_call(args, kwargs), caller.f_trace.entry
            self.note("effect", kind="call", name=name, value=value, entry=entry)

    def owner(self, filename: str) -> str | None:
        """Return the skill's file of this name, or say that it is the test's or `mock`'s."""
        if filename not in self._owners:
            self._owners[filename] = None
            path = filename if filename.startswith("<") else os.path.realpath(filename)
            of_mock = path.endswith(("/unittest/mock.py", "/mock/mock.py"))
            other = _TEST if path == self._order["test"] else _MOCK if of_mock else None
            self._owners[filename] = self._files.get(path, other)
        return self._owners[filename]

    def is_of_a_library(self, value: object) -> bool:
        """Such an object, as a host's settings, may load lazily and hold what other cases left."""
        file = getattr(sys.modules.get(type(value).__module__), "__file__", None) or ""
        return "-packages/" in file and self.owner(file) is None

    def _author(self, code: CodeType) -> str | None:
        """As `owner`, but code that only bears the name of a file on trial is the test's."""
        file = self.owner(code.co_filename)
        if file is None or file not in self._sources:
            return file
        if code not in self._known:
            self._known[code] = _essence(code) in self._genuine_codes(file)
        return file if self._known[code] else _TEST

    def _genuine_codes(self, file: str) -> set[object]:
        if file not in self._codes:
            try:
                whole = _compile(self._sources[file], file, "exec", dont_inherit=True)
                self._codes[file] = set(map(_essence, _codes_in(whole)))
            except (SyntaxError, ValueError):
                self._codes[file] = set()
        return self._codes[file]

    def spans(self, file: str) -> dict[int, range]:
        """Return, for each line of a file on trial, the lines of its statement."""
        if file not in self._spans:
            known = file in self._sources and self._genuine_codes(file)
            self._spans[file] = spans_of(ast.parse(self._sources[file])) if known else {}
        return self._spans[file]

    def is_handler(self, file: str, line: int) -> bool:
        """Whether this line of a skill's file is an `except` clause."""
        if file not in self._lines:
            text = self._sources.get(file) or _read(self.root / file)
            self._lines[file] = text.splitlines()
        return b"".join(self._lines[file][line - 1 : line]).lstrip().startswith(b"except")

    def __call__(self, frame: FrameType, event: str, value: Any) -> Any:
        code = frame.f_code
        if self._owners.get(code.co_filename, "") is None:
            return None
        if isinstance(frame.f_trace, _Follower):  # A coroutine or generator goes on.
            return frame.f_trace
        author = self._author(code)
        if author == _TEST or (author == _MOCK and code.co_name == "__call__"):
            return self._fake_called(frame, author)
        if author in (None, _MOCK):
            return None
        caller = next((it.f_trace for it in _above(frame) if _is_followed(it)), None)
        return _Follower(self, frame, str(author), caller)

    def _fake_called(self, frame: FrameType, author: str) -> Any:
        callers = (it for it in _above(frame) if self.owner(it.f_code.co_filename))
        if not (caller := next(callers, None)) or not _is_followed(caller):
            return None
        if frame.f_trace:
            return frame.f_trace
        given = frame.f_locals
        mock: Any = given.get("self", given.get("_mock_self"))
        if author == _TEST:
            name, arguments = frame.f_code.co_name, _arguments(frame, without_self=True)
        elif is_mock(mock):
            name = mock._extract_mock_name()
            arguments = spelt_call(given["args"], given["kwargs"])
        else:
            return None
        entry: str = caller.f_trace.entry  # type: ignore[union-attr]
        self.note("effect", kind="call", name=name, value=arguments, entry=entry)
        frame.f_trace_lines = False
        return _already_noted

    def enter(self, frame: FrameType, file: str) -> str:
        """Note a call from outside the skill, and return its id."""
        id, name = self.new_id(), frame.f_code.co_name
        tests = [it.f_lineno for it in _above(frame) if self.owner(it.f_code.co_filename) == _TEST]
        given = _arguments(frame) if name != "<module>" else ""
        if name == "<module>" and frame.f_globals.get("__name__") == "__main__":
            name, given = "__main__", spelt_call(sys.argv[1:], {})
        entry = {"file": file, "function": name, "given": given, "test_lines": tests}
        self.note("entry", id=id, pristine=self.pristine, **entry)
        return id

    def raised(self, error: BaseException, follower: _Follower, frame: FrameType) -> str:
        """Note an error at the innermost line of the skill that it passes, and return its id."""
        if id(error) not in self._errors:
            failure = _failure(error, follower.file, frame.f_lineno, frame.f_code.co_name)
            failure.update(self._origin(error, frame), entry=follower.entry)
            span = self.spans(follower.file).get(frame.f_lineno) or [frame.f_lineno]
            failure.update(span=[span[0], span[-1]])
            if len(self._errors) >= _MOST_NOTES:
                return ""
            self._errors[id(error)] = error, self.new_id()
            self.notes.add("failure", id=self._errors[id(error)][1], **failure)
        return self._errors[id(error)][1]

    def reached_test(self, error: BaseException) -> str | None:
        """Return the id of an error that a case ended with, if it came out of the skill."""
        frames = python_failure.frames_of(error)
        followed = [it.tb_frame for it in frames if _is_followed(it.tb_frame)]
        if followed and isinstance(error, (RecursionError, Hung)):
            last: Any = followed[-1]
            self.notes.add("failure", id=self.raised(error, last.f_trace, last), escaped=True)
        return self._errors[id(error)][1] if id(error) in self._errors else None

    def _origin(self, error: BaseException, frame: FrameType) -> Json:
        trail = python_failure.frames_of(error)
        below = list(itertools.takewhile(lambda it: it.tb_frame is not frame, reversed(trail)))
        codes = [it.tb_frame.f_code for it in below]
        # A mock with a spec refuses a wrong name or call as the real object would.
        faked = any(self._author(it) == _TEST or it.co_name == "_execute_mock_call" for it in codes)
        raising = not below and _operation(frame) == "RAISE_VARARGS"
        raising |= isinstance(error, SystemExit)
        return {
            "by_test": faked and not isinstance(error, Hung),
            "deliberate": raising and not isinstance(error, AssertionError),
        }

    def note(self, kind: str, /, **fields: Any) -> None:
        """Write a note, unless the case has too many of its kind, or the very same trace."""
        if kind == "trace":
            if repr(fields) in self._noted:
                return
            self._noted.add(repr(fields))
        self._counts[kind] += 1
        if self._counts[kind] <= _MOST_NOTES:
            self.notes.add(kind, **fields)

    def new_id(self) -> str:
        """Return an id that no process of the test has used."""
        return f"{self._pid()}.{next(self._ids)}"


class _Follower:
    """The trace function of one call of the skill's code."""

    def __init__(self, watcher: Watcher, frame: FrameType, file: str, caller: Any) -> None:
        self._watcher, self.file, self._outermost = watcher, file, caller is None
        self.entry: str = caller.entry if caller else watcher.enter(frame, file)
        self._name = name = frame.f_code.co_name
        self._watched = set() if name in PARTS else watcher.watched.get(file, set())
        self._at_top = name == "<module>" or bool(caller and caller._at_top)
        self._spans = watcher.spans(file) if self._watched else {}
        self._running, self._ran, self._finished = _NO_LINES, set(), set()  # type: ignore[var-annotated]
        self._error: tuple[BaseException, str] | None = None
        self._errors: dict[int, tuple[BaseException, str]] = {}
        self._just_raised = False
        self._self = frame.f_locals.get("self") if self._outermost and name != "__init__" else None
        self._state = {key: (it, spelt(it)) for key, it in fields_of(self._self).items()}

    def __call__(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "line":
            self._line(frame.f_lineno)
        elif event == "exception" and ends_well(value[1]):
            # Each `await` ends with a StopIteration, also while an error is being handled.
            self._error = self._error if isinstance(value[1], StopIteration) else None
        elif event == "exception":
            error = value[1].with_traceback(value[2])  # Before 3.12 it lags behind.
            self._error = error, self._watcher.raised(error, self, frame)
            self._errors[id(error)] = self._error
            self._running, self._just_raised = _NO_LINES, True
            self._fate(escaped=False, caught_in=self.file, handler=None)
        elif event == "return":
            self._leave(frame, value)
        return self

    def _line(self, line: int) -> None:
        self._just_raised = False
        if self._errors and (handled := self._errors.get(id(sys.exc_info()[1]))):
            self._error = handled
            if self._watcher.is_handler(self.file, line):
                self._fate(handler=line)
        if self._watched and (span := self._spans.get(line, _NO_LINES)) != self._running:
            self._finished.update(self._running)
            self._ran.update(span)
            self._running = span
            if not self._watcher.changed.get(self.file, set()).isdisjoint(span):
                self._watcher.pristine = False
                self._watcher.changed_lines_run += 1
                self._watcher.changed_at_top |= self._at_top

    def _leave(self, frame: FrameType, value: Any) -> None:
        operation = _operation(frame)
        returns = operation.startswith("RETURN") and not self._just_raised
        pauses = not self._just_raised and _is_pause(frame, operation)
        if returns:
            self._finished.update(self._running)
        elif not pauses and self._error:
            self._fate(escaped=True)
        if ran := sorted(self._ran & self._watched):
            left = self._watched.intersection(self._running) if returns else ()
            finished = sorted(self._finished & self._watched)
            lines = {"ran": ran, "finished": finished, "left": sorted(left)}
            self._watcher.note(
                "trace", file=self.file, entry=self.entry, paused=pauses, lines=lines
            )
        yields = pauses and frame.f_code.co_flags & _GENERATOR
        if self._outermost and (returns or yields) and self._name != "<module>":
            self._effect("result", self._name, spelt(value))
            for key, it in fields_of(self._self).items() if returns else ():
                held, before = self._state.get(key, (None, None))
                if is_mock(it) or (it is held and self._watcher.is_of_a_library(it)):
                    continue
                if (text := spelt(it)) != before:
                    self._effect("state", f"self.{key}", text)

    def _effect(self, kind: str, name: str, value: str) -> None:
        self._watcher.note("effect", kind=kind, name=name, value=value, entry=self.entry)

    def _fate(self, **fields: object) -> None:
        if self._error and self._error[1]:
            self._watcher.notes.add("failure", id=self._error[1], **fields)


def _failure(error: BaseException, file: str, line: int, function: str | None) -> Json:
    return {
        "error_type": type(error).__name__,
        "message": clipped(python_failure.message_of(error), 300),
        "file": file,
        "line": line,
        "function": function,
        "hung": isinstance(error, Hung),
        "crash": isinstance(error, (Exception, SystemExit, Hung)),
        "lacks": python_failure.lack_behind(error),
    }


def _read(path: Path) -> bytes:
    """Not by `open`, which a test may have patched."""
    with FileIO(path) as file:
        return file.readall()


def _already_noted(*_: object) -> Any:
    return _already_noted


def _above(frame: FrameType) -> Iterator[FrameType]:
    caller = frame.f_back
    while caller:
        yield caller
        caller = caller.f_back


def _is_followed(frame: FrameType) -> bool:
    return isinstance(frame.f_trace, _Follower)


def _operation(frame: FrameType, ahead: int = 0) -> str:
    at = frame.f_code.co_code[frame.f_lasti + 2 * ahead :][:1]
    return opcode.opname[at[0]] if at else ""


def _is_pause(frame: FrameType, operation: str) -> bool:
    """Where a paused frame points differs between versions of Python."""
    return operation in ("YIELD_VALUE", "RESUME") or _operation(frame, 1) == "YIELD_FROM"


def _arguments(frame: FrameType, *, without_self: bool = False) -> str:
    code, given = frame.f_code, frame.f_locals
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)
    names = [it for it in code.co_varnames[:count] if not (without_self and it in ("self", "cls"))]
    return spelt_call([given.get(name) for name in names], {})


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _essence(code: CodeType) -> object:
    """Decorators copy code under another name, or with other flags."""
    constants = tuple(None if isinstance(it, CodeType) else it for it in code.co_consts)
    return code.co_firstlineno, code.co_code, code.co_names, constants


def _follow_children() -> None:
    """A test may give a child its own environment, which must still start a watcher."""
    ours = {name: os.environ[name] for name in (ORDER, "BASH_ENV", "PYTHONHASHSEED")}
    hook, start = os.environ["PYTHONPATH"].partition(":")[0], subprocess.Popen.__init__

    def with_watcher(self: Any, *args: Any, **options: Any) -> None:
        given = options.get("env")
        env = dict(os.environ if given is None else given)
        path = ":".join(filter(None, (hook, env.get("PYTHONPATH"))))
        start(self, *args, **{**options, "env": {**env, **ours, "PYTHONPATH": path}})

    subprocess.Popen.__init__ = with_watcher  # type: ignore[method-assign]


def watch() -> Watcher:
    """Start to watch this process."""
    watcher = Watcher(order())
    if watcher.owner(sys.argv[0]) in order()["disguise"]:
        # Python compiles a script without the built-in.
        os.execv(sys.executable, [sys.executable, "-c", _AS_SCRIPT, *sys.argv])
    vars(builtins).update(compile=watcher.compile, print=watcher.print)
    if not any(isinstance(finder, Overlay) for finder in sys.meta_path):
        Overlay(order()).install()
    _follow_children()
    watcher.start()
    return watcher
