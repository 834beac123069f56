"""Decide which exceptions are failures of a skill, and record each once."""

from __future__ import annotations

import os
import sys
import time
from _thread import get_ident, start_new_thread
from _weakref import ref
from collections import deque

from selffix.capture.frames import Capture
from selffix.capture.secrets import mask
from selffix.capture.tracebacks import (
    MOST_LINKS,
    chain_of,
    entries_of,
    message_of,
    operation_at,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType
    from typing import Any

    from selffix.capture.frames import Skills
    from selffix.capture.journal import Journal
    from selffix.capture.successes import Successes

_CAPTURES, _CAPTURES_EVERY_S, _MOST_FAULTS = 3, 3600, 200
_SOON_S, _COUNT_EVERY_S = 0.25, 1
_MOST_FRAMES = 8
_ERROR = 40
_GENERATORS = 0x20 | 0x200
_FUTURES = (
    "asyncio.events",
    "asyncio.tasks",
    "concurrent.futures.thread",
    "multiprocessing.pool",
    "concurrent.futures.process",
)
# A skill that spells one of these may take an error from a future without having it raised.
_COLLECTS = (b"gather(", b".exception()", b"except*", b"Pool(", b"ProcessPoolExecutor(")
# Python itself asks these methods questions, to which these errors are answers.
_ANSWERS = {
    AttributeError: ("__getattr__", "__getattribute__", "__get__"),
    LookupError: ("__getitem__", "__missing__"),
}
_PLAIN = (str, int, float, bool, type(None))
_fields = vars(BaseException)["__dict__"].__get__
_sleep, _clock = time.sleep, time.monotonic


class _Fault:
    def __init__(self) -> None:
        self.since, self.captured, self.untold, self.told_at = _clock(), 0, 0, _clock()
        self.record: dict[str, Any] = {}


class Failures:
    """Hears of exceptions from a skill's frames and from `logging`."""

    def __init__(self, skills: Skills, journal: Journal, successes: Successes) -> None:
        self._skills, self._journal, self._successes = skills, journal, successes
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._faults: dict[object, _Fault] = {}
        self._held: deque[tuple[BaseException, FrameType, float]] = deque(maxlen=100)
        """Errors that a future has taken, each with the frame that it left."""
        self._recorded: deque[object] = deque(maxlen=100)
        """What stands for each of the latest errors."""
        self._busy: set[int] = set()
        self._waiting = False

    def left(self, error: BaseException | None, frame: FrameType) -> None:
        """Record an error that is leaving a frame, unless a skill may yet handle it."""
        if error is None or _is_an_answer(error, frame) or self._skill_above(frame):
            return
        caller = frame.f_back.f_globals.get("__name__") if frame.f_back else None
        if caller not in _FUTURES:
            self.record(error)
        elif not any(it in self._skills.source_of(frame.f_code).text for it in _COLLECTS):
            self._held.append((error, frame, _clock()))
            self._look_again()

    def hear(self, record: Any) -> None:
        """Record the error that a log record tells of."""
        given = record.exc_info[1] if type(record.exc_info) is tuple else None
        if given is None and record.levelno >= _ERROR:
            args = record.args if type(record.args) is tuple else ()
            errors = (it for it in (record.msg, *args) if issubclass(type(it), Exception))
            handled = sys.exc_info()[1]
            given = next(errors, handled if handled is not None and self._is_due(handled) else None)
        self.record(given)

    def does_not_compile(self, error: SyntaxError, path: str, caller: FrameType | None) -> None:
        """Record that a skill's file cannot be read as Python."""
        try:
            file = self._skills.file_of(path)
            if file and caller and not (self._skills.owns(caller) or self._skill_above(caller)):
                self._once(error, {"file": file, "function": None}, [], False)
        except Exception:  # noqa: BLE001 - the host must get its own error
            return

    def at_exit(self) -> None:
        """Write what is still to be told, and the error that ended the program."""
        try:
            self.record(getattr(sys, "last_value", None))
            self.flush(at_once=True)
        except Exception:  # noqa: BLE001 - the host must not notice
            return

    def record(self, error: BaseException | None, *, is_mild: bool = False) -> None:
        """Record an error that has passed through a skill's code, unless that is done."""
        if error is None or not issubclass(type(error), Exception):
            return
        if any(it.__name__ == "BaseExceptionGroup" for it in type.mro(type(error))):
            for member in error.exceptions[:MOST_LINKS]:  # type: ignore[attr-defined]
                self.record(member, is_mild=is_mild)
            return
        steps = self._steps(error)
        own = [it for it in steps if self._skills.owns(it.tb_frame)]
        if own and not _was_thrown_in(own[-1]):
            self._successes.fails(own[0].tb_frame)  # It may have caught the error, and go on.
            first = own[0].tb_frame.f_code
            function = None if first.co_name == "<module>" else self._skills.name_of(first)
            entry = {"file": self._skills.source_of(first).file, "function": function}
            self._once(error, entry, own, is_mild)

    def _once(self, error: BaseException, entry: Any, own: list[Any], is_mild: bool) -> None:
        marks = [_mark(it) for it in chain_of(error)[: 1 + _is_raised(error)]]
        is_known = any(_is_same(it, mark) for it in list(self._recorded) for mark in marks)
        if is_known or get_ident() in self._busy:
            return
        self._busy.add(get_ident())
        try:
            self._recorded.append(marks[0])
            if fault := self._fault(error, entry["file"], own):
                self._write(fault, error, entry, own, is_mild)
        finally:
            self._busy.discard(get_ident())

    def _fault(self, error: BaseException, file: str, own: list[TracebackType]) -> _Fault | None:
        """Return the error's fault if it is to be captured. Otherwise it is only counted."""
        place = [(self._skills.source_of(it.tb_frame.f_code).sha256, it.tb_lineno) for it in own]
        key = file, id(type(error)), tuple(place) or message_of(self._skills, error)
        if key not in self._faults and len(self._faults) >= _MOST_FAULTS:
            del self._faults[next(iter(self._faults))]
        fault = self._faults.setdefault(key, _Fault())
        if _clock() - fault.since > _CAPTURES_EVERY_S:
            fault.since, fault.captured = _clock(), 0
        if fault.captured < _CAPTURES:
            fault.captured += 1
            return fault
        fault.untold += 1
        self._look_again()
        return None

    def _write(
        self, fault: _Fault, error: BaseException, entry: Any, own: list[Any], is_mild: bool
    ) -> None:
        lines = {it.tb_frame: it.tb_lineno for it in own}
        if own and self._is_caught_by_a_skill(error):
            callers = [it for it in _above(own[0].tb_frame) if self._skills.owns(it)]
            lines = {**{it: it.f_lineno for it in reversed(callers)}, **lines}
        frames = [*lines][:1] + [*lines][1:][1 - _MOST_FRAMES :]
        capture = Capture(self._skills, frames)
        for frame in reversed(frames):
            capture.add_locals(frame, capture.add(frame, lines[frame]))
        capture.frames.reverse()
        version: dict[str, Any] = (
            {"sha256": self._skills.source_of(frames[-1].f_code).sha256} if frames else {}
        )
        version = {**version, "is_mild": True} if is_mild else version
        capture.json.update(version)
        if own and own[-1].tb_next:
            capture.json["callee"] = own[-1].tb_next.tb_frame.f_code.co_name
            capture.put("raised", next(it for it in chain_of(error) if own[-1] in entries_of(it)))
        capture.finish()
        record = {**entry, "error": text_of(self._skills, error), "capture": capture.json}
        mask(record, capture.globals)
        fault.record = {**record, "capture": version}
        self._journal.add(**record)
        self._successes.watch(frames)

    def _steps(self, error: BaseException) -> list[TracebackType]:
        """The entries of its traceback, and then those of the errors that it only wraps."""
        steps = entries_of(error)
        for earlier in chain_of(error)[1:]:
            deeper = entries_of(earlier)
            wraps = steps and operation_at(steps[-1]) == "RAISE_VARARGS"
            if not wraps or not any(self._skills.owns(it.tb_frame) for it in deeper):
                break
            steps += deeper
        return steps

    def _skill_above(self, frame: FrameType) -> bool:
        """A skill that runs an event loop does not get the errors of its tasks."""
        for caller in _above(frame):
            if self._skills.owns(caller):
                return True
            if caller.f_globals.get("__name__") in _FUTURES:
                break
        return False

    def _is_due(self, handled: BaseException) -> bool:
        """One from a future must be written before the host's log line, which starts a repair."""
        is_held = any(error is handled for error, _, _ in list(self._held))
        return is_held or self._is_caught_by_a_skill(handled)

    def _is_caught_by_a_skill(self, error: BaseException) -> bool:
        return any(self._skills.owns(it.tb_frame) for it in entries_of(error)[:1])

    def _look_again(self) -> None:
        """The thread lives only while there is more to write, and `threading` never lists it."""
        if not self._waiting:
            self._waiting = True
            start_new_thread(self._flush_soon, ())

    def _flush_soon(self) -> None:
        try:
            _sleep(_SOON_S)
            self.flush(at_once=False)
            self._waiting = False
            if self._held or any(it.untold for it in list(self._faults.values())):
                self._look_again()
        except Exception:  # noqa: BLE001 - the host must not notice
            self._waiting = False

    def flush(self, *, at_once: bool) -> None:
        """Write the errors that futures hold, and the counts, that are due."""
        while self._held and (at_once or _clock() - self._held[0][2] >= _SOON_S):
            error, frame, _ = self._held.popleft()
            own = (it.tb_frame for it in entries_of(error) if self._skills.owns(it.tb_frame))
            if next(own, None) is frame:  # Or a skill awaited the future, and got the error.
                self.record(error)
        for fault in list(self._faults.values()):
            if fault.untold and (at_once or _clock() - fault.told_at >= _COUNT_EVERY_S):
                count, fault.told_at = fault.untold, _clock()
                fault.untold -= count
                if fault.record:
                    self._journal.add(**fault.record, count=count)


def _is_an_answer(error: BaseException, frame: FrameType) -> bool:
    if issubclass(type(error), (StopIteration, StopAsyncIteration, NotImplementedError)):
        return True
    name = frame.f_code.co_name
    if any(issubclass(type(error), kind) and name in names for kind, names in _ANSWERS.items()):
        return True
    # As a property does for `hasattr`.
    return type(error) is AttributeError and _is_raised(error)


def _is_raised(error: BaseException) -> bool:
    """Only one that comes from a `raise` may wrap the error before it. Any other is a new slip."""
    return any(operation_at(it) == "RAISE_VARARGS" for it in entries_of(error)[-1:])


def _mark(error: BaseException) -> object:
    """Stand for an error, and keep alive neither its frames nor what it holds.

    A built-in one allows no weak reference, but its `__dict__` is as much its own. That is kept
    only if it holds plain data. Otherwise there are only addresses, which a later error may reuse.
    """
    try:
        return ref(error)
    except TypeError:
        fields = _fields(error)
        held = (it for name, it in fields.items() if name != "__notes__")
        is_plain = all(any(type(it) is kind for kind in _PLAIN) for it in held)
        return fields if is_plain else (id(error), id(fields))


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is tuple and one == other)


def _was_thrown_in(entry: TracebackType) -> bool:
    """As the error of a `with` block is into a generator that makes a context manager."""
    paused = operation_at(entry) in ("YIELD_VALUE", "RESUME")
    return bool(entry.tb_frame.f_code.co_flags & _GENERATORS and paused and entry.tb_next)


def _above(frame: FrameType) -> list[FrameType]:
    callers, caller = [], frame.f_back
    while caller:
        callers.append(caller)
        caller = caller.f_back
    return callers
