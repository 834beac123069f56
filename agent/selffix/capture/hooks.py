"""Turn capture on: have Python compile each skill with the additions that report to it."""

from __future__ import annotations

import atexit
import builtins
import os
import sys
import zlib
from importlib.machinery import SourceFileLoader

from selffix.capture.failures import Failures
from selffix.capture.frames import Skills, Source
from selffix.capture.instrument import instrument
from selffix.capture.journal import Journal
from selffix.capture.secrets import prepare
from selffix.capture.successes import Successes
from selffix.capture.watching import FUTURE_FLAGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_ONLY_AST, _WARNING = 0x400, 30
_compile, _path_stats = builtins.compile, SourceFileLoader.path_stats


def start(skills: str, record: str, folder: str) -> None:
    """Capture what the skills that are loaded from now on raise. `folder` must be private."""
    if hasattr(builtins, "__selffix__"):
        return
    hook = Hook(Skills(skills), Journal(record, folder))

    def path_stats(loader: SourceFileLoader, path: str) -> Any:
        if hook.skills.file_of(path) and sys._getframe(1).f_code.co_name == "get_code":
            raise OSError(path)  # Python then neither reads nor writes its own bytecode.
        return _path_stats(loader, path)

    SourceFileLoader.path_stats = path_stats  # type: ignore[assignment,method-assign]
    vars(builtins).update(__selffix__=hook, compile=_Compile(hook))
    atexit.register(hook.failures.at_exit)


class Hook:
    """What the additions to a skill's code know as `__selffix__`."""

    Error = Exception

    def __init__(self, skills: Skills, journal: Journal) -> None:
        self.skills, self._journal = skills, journal
        self._successes = watch = Successes(skills, journal)
        self.failures = Failures(skills, journal, watch)
        self.begins, self.at, self.hand_on = watch.begins, watch.at, watch.hand_on
        self.returns, self.ends = watch.returns, watch.ends
        self._hears_logging = False

    def left(self) -> None:
        """An exception is leaving the calling frame."""
        error, frame = sys.exc_info()[1], sys._getframe(1)
        if type(error) is GeneratorExit:
            self._successes.returns(frame)
        elif issubclass(type(error), Exception):
            self._successes.fails(frame)
            self.failures.left(error, frame)

    def logged(self, is_mild: bool) -> None:
        """The calling frame is about to log the exception that it handles."""
        self.failures.record(sys.exc_info()[1], is_mild=is_mild)

    def loaded(self) -> None:
        """The calling module has run to its end."""
        self._hear_logging()
        self.failures.flush(at_once=True)  # What the old code did must not come after this.
        self._successes.loaded(sys._getframe(1))

    def compiled(self, source: Any, path: str, flags: int, optimize: int) -> CodeType:
        """Return a skill's code with the additions, from the last process if it is unchanged."""
        self._hear_logging()
        if not self.skills.sources:
            prepare()
        file, is_text = self.skills.file_of(path) or "", isinstance(source, (str, bytes))
        known = Source(file, path, source if is_text else None)
        name = f"code-{zlib.crc32(os.fsencode(file)):08x}"
        key = [__name__, known.sha256, path, flags, optimize, sys.flags.optimize, is_text]
        before = self._journal.recall(name)
        if before and before[0] == key and is_text:
            _, code, known.functions = before
        else:
            tree = _compile(source, path, "exec", flags | _ONLY_AST, True)
            tree = tree if is_text else __import__("copy").deepcopy(tree)
            known.functions = instrument(tree, known.lines)
            code = _compile(tree, path, "exec", flags, True, optimize)
            self._journal.keep(name, (key, code, known.functions))
        self.skills.sources[path] = known
        self._successes.compiled(known, before[2] if before and before[0][1] != key[1] else None)
        return code  # type: ignore[no-any-return]

    def _hear_logging(self) -> None:
        logger = getattr(sys.modules.get("logging"), "Logger", None)
        if self._hears_logging or logger is None:
            return
        self._hears_logging, call_handlers, hear = True, logger.callHandlers, self.failures.hear

        def callHandlers(self: Any, record: Any) -> Any:
            if record.levelno >= _WARNING:
                try:
                    hear(record)
                except Exception:  # noqa: BLE001 - the host must not notice
                    pass
            return call_handlers(self, record)

        logger.callHandlers = callHandlers


class _Compile:
    """Stands in for the built-in. Like it, and unlike a function, it does not become a method."""

    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self.__name__ = self.__qualname__ = "compile"
        self.__doc__, self.__module__, self.__wrapped__ = _compile.__doc__, "builtins", _compile

    def __reduce__(self) -> str:
        return "compile"

    def __call__(
        self,
        source: Any,
        filename: Any,
        mode: Any,
        flags: Any = 0,
        dont_inherit: Any = False,
        optimize: Any = -1,
        **more: Any,
    ) -> Any:
        caller = sys._getframe().f_back
        if caller and not dont_inherit and isinstance(flags, int):
            flags |= caller.f_code.co_flags & FUTURE_FLAGS
        path = None
        try:
            if mode == "exec" and not flags & _ONLY_AST and not _writes_bytecode(caller):
                path = os.fsdecode(filename)
                if self._hook.skills.file_of(path):
                    return self._hook.compiled(source, path, flags, optimize)
        except Exception:  # noqa: BLE001 - the built-in has the last word
            pass
        try:
            return _compile(source, filename, mode, flags, True, optimize, **more)
        except BaseException as error:
            error.__traceback__ = None
            if path and isinstance(error, SyntaxError):
                self._hook.failures.does_not_compile(error, path, caller)
            raise


def _writes_bytecode(frame: FrameType | None) -> bool:
    for _ in range(3):
        if frame and frame.f_globals.get("__name__") == "py_compile":
            return True
        frame = frame and frame.f_back
    return False
