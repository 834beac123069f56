"""Watch a function that has failed or changed, and record a few of its calls that succeed.

Its code is swapped for a copy that reports each statement, and swapped back after a few calls.
"""

from __future__ import annotations

import gc
import sys
import time
from _weakref import ref
from types import CodeType, FunctionType

from selffix.capture.frames import Capture
from selffix.capture.secrets import mask
from selffix.capture.watching import watching

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from selffix.capture.frames import Skills, Source
    from selffix.capture.journal import Journal

_GOOD_CALLS, _MOST_RECORDS, _MOST_CALLS = 3, 10, 200
_MOST_TRIES = 20
_MOST_WATCHED, _MOST_CHANGED, _WATCHED_FOR_S = 100, 10, 14 * 24 * 3600
_GENERATORS = 0x20 | 0x200
_WORDS_FOR_NOTHING = ("", "unknown", "unavailable", "none", "n/a")


class _Watched:
    def __init__(self, function: Any, code: CodeType, source: Source) -> None:
        # Weakly, as the function holds its module, which the host may unload.
        self.function, self.plain, self.source = ref(function), code, source
        self.calls = self.records = self.tries = 0
        self.ways: set[object] = set()


class _Call:
    def __init__(self, watched: _Watched, capture: Capture | None) -> None:
        self.watched, self.capture = watched, capture
        self.ran: set[int] = set()
        self.values: dict[int, set[bool]] = {}
        """By line, whether each value that it handed on was something."""
        self.result: list[object] = []
        self._fallbacks: dict[int, list[object]] = {}

    def note(self, value: Any, event: str, place: Any) -> None:
        if event == "sees":
            is_something = _is_something(value, self._fallbacks.get(place, []))
            self.values.setdefault(place, set()).add(is_something)
        elif event == "falls back":
            self._fallbacks[place] = [value, *self._fallbacks.get(place, [])[:8]]
        elif event == "returns":
            self.result = [value]
        elif self.capture and place not in self.capture.frames[0]["locals"]:
            self.capture.put(place, value, self.capture.frames[0]["locals"])
            self.capture.finish()


class Successes:
    """Knows which functions to watch, also after a restart, and hears from those that run."""

    def __init__(self, skills: Skills, journal: Journal) -> None:
        self._skills, self._journal = skills, journal
        self._watched: dict[int, tuple[CodeType, _Watched]] = {}
        self._calls: dict[int, _Call] = {}
        self._changed: dict[str, list[str]] = {}

    def compiled(self, source: Source, before: dict[int, tuple[str, int, int]] | None) -> None:
        """Note which of a file's functions differ from `before`, when it was last compiled."""
        if before is not None:
            known = {(name, checksum) for name, _, checksum in before.values()}
            changed = [it[0] for it in source.functions.values() if it[::2] not in known]
            self._changed[source.path] = changed[:_MOST_CHANGED]
            self._remember(source.file, self._changed[source.path])

    def loaded(self, frame: FrameType) -> None:
        """Start to watch the functions of a module, and record that a changed one has loaded."""
        source = self._skills.source_of(frame.f_code)
        names = [name for file, name in self._remembered() if file == source.file]
        for name in names:
            self._arm(source, frame.f_globals, name)
        if self._changed.pop(source.path, None) is not None or "<module>" in names:
            self._journal.add(source.file, None, result=None, capture={"sha256": source.sha256})

    def watch(self, frames: list[FrameType]) -> None:
        """Watch the innermost of these frames' functions that can be found by its name."""
        for frame in reversed(frames):
            source, name = self._skills.source_of(frame.f_code), self._skills.name_of(frame.f_code)
            if name == "<module>" or self._arm(source, frame.f_globals, name):
                self._remember(source.file, [name])
                return

    def _remembered(self) -> dict[tuple[str, str], float]:
        known = self._journal.recall("watched") or {}
        return {key: since for key, since in known.items() if time.time() - since < _WATCHED_FOR_S}

    def _remember(self, file: str, names: list[str]) -> None:
        known = {**self._remembered(), **{(file, name): time.time() for name in names}}
        latest = sorted(known.items(), key=lambda it: it[1])[-_MOST_WATCHED:]
        self._journal.keep("watched", dict(latest))

    def _arm(self, source: Source, module: dict[str, Any], name: str) -> bool:
        for function in _functions_named(module, name):
            code = function.__code__
            first = code.co_firstlineno
            if id(code) in self._watched:
                return True
            is_it = code.co_filename == source.path and source.functions.get(first, [""])[0] == name
            if is_it and source.is_plain and (copy := watching(source, code)):
                self._watched[id(copy)] = copy, _Watched(function, code, source)
                function.__code__ = copy
                return True
        return False

    def begins(self) -> None:
        """A watched function has been called."""
        frame = sys._getframe(1)
        _, watched = self._watched[id(frame.f_code)]
        watched.calls += 1
        capture = None
        if watched.records < _GOOD_CALLS and watched.tries < _MOST_TRIES:
            watched.tries += 1
            capture = Capture(self._skills, [frame])
            capture.add(frame, frame.f_code.co_firstlineno)
            capture.finish()
        self._calls[id(frame)] = _Call(watched, capture)

    def at(self, line: int) -> None:
        """It starts the statement on this line."""
        self._calls[id(sys._getframe(1))].ran.add(line)

    def hand_on(self, value: Any, event: str, place: Any) -> Any:
        """It hands on this value. Returns it, and never raises: no handler stands around this."""
        try:
            if call := self._calls.get(id(sys._getframe(1))):
                call.note(value, event, place)
        except Exception:  # noqa: BLE001 - the host must not notice
            pass
        return value

    def returns(self, frame: FrameType | None = None) -> None:
        """It ends well, with no value."""
        if call := self._calls.get(id(frame or sys._getframe(1))):
            call.result = [None]

    def fails(self, frame: FrameType) -> None:
        """A call has failed, which may be a watched one."""
        if call := self._calls.pop(id(frame), None):
            call.watched.calls -= 1

    def ends(self) -> None:
        """It ends, one way or another."""
        frame = sys._getframe(1)
        if not (call := self._calls.pop(id(frame), None)):
            return
        watched = call.watched
        way = {
            "ran": sorted(call.ran),
            "filled": sorted(line for line, it in call.values.items() if it == {True}),
            "empty": sorted(line for line, it in call.values.items() if False in it),
        }
        is_new = repr(way) not in watched.ways or watched.records < _GOOD_CALLS
        if call.result and is_new and watched.records < _MOST_RECORDS:
            watched.ways.add(repr(way))
            watched.records += 1
            self._write(call, frame, way)
        is_done = watched.calls >= _MOST_CALLS or watched.records >= _MOST_RECORDS
        if is_done and (function := watched.function()):
            function.__code__ = watched.plain

    def _write(self, call: _Call, frame: FrameType, way: dict[str, list[int]]) -> None:
        source, capture = call.watched.source, call.capture or Capture(self._skills, [frame])
        if capture.frames:
            capture.add_locals(frame, capture.frames[0])
        capture.put("result", call.result[0])
        capture.finish()
        record = {"function": self._skills.name_of(frame.f_code), "capture": capture.json}
        record["result"] = capture.json.pop("result")
        gave = bool(frame.f_code.co_flags & _GENERATORS) or _is_something(call.result[0], [])
        capture.json.update(way, sha256=source.sha256, gave=gave)
        mask(record, capture.globals)
        self._journal.add(source.file, **record)  # type: ignore[arg-type]


def _is_something(value: Any, defaults: list[Any]) -> bool:
    kind = type(value)
    if any(kind is it for it in (dict, list, tuple, set)):
        return bool(value)
    if value is None or (kind is str and value[:20].lower() in _WORDS_FOR_NOTHING):
        return False
    if kind is float and value != value:
        return False
    plain = (it for it in defaults if any(type(it) is kind for kind in (str, int, float)))
    is_plain = kind is str or kind is int or kind is float
    return not (any(it is value for it in defaults) or (is_plain and value in plain))


def _functions_named(module: dict[str, Any], name: str) -> list[Any]:
    """The function of this name, and those that it wraps. Nothing is asked that could run code."""
    *classes, last = name.split(".")
    scope: Any = module
    for part in classes:
        owner = scope.get(part)
        scope = vars(type)["__dict__"].__get__(owner) if issubclass(type(owner), type) else {}
    private = f"_{classes[-1].lstrip('_')}{last}" if classes else last
    found, level = [], [scope.get(last, scope.get(private))]
    for _ in range(8):
        found += [it for it in level if type(it) is FunctionType]
        level = [part for it in level for part in _held_by(it)][:200]
    return found


def _held_by(value: Any) -> list[Any]:
    if type(value) is FunctionType:
        return list(value.__closure__ or ())
    parts = [] if issubclass(type(value), (type, type(sys))) else gc.get_referents(value)
    return parts if len(parts) < 30 else []
