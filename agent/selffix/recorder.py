"""Write call records from any Python host. This file needs only the standard library, so a host
that cannot install selffix can copy it.

    module = record(module, "calls.jsonl")
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
import json
import logging.handlers
import os
import time
import traceback
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from types import ModuleType
from typing import Any, TypeVar

__all__ = ["record"]

_Target = TypeVar("_Target")
_MAX_RECORD_BYTES = 32 * 1024
_MAX_FILE_BYTES = 10 * 1024 * 1024
_inside: contextvars.ContextVar[str | None] = contextvars.ContextVar("selffix", default=None)


def record(
    target: _Target,
    path: str | os.PathLike[str],
    *,
    skill: str | None = None,
    correlation_id: Callable[[], str | None] | None = None,
) -> _Target:
    """Record each call of a function, or of a loaded module's public functions, in `path`.

    Returns what to use in place of `target`. Recording a module also records that it loaded.
    `skill` defaults to the module's name. `correlation_id` gives the host's id for the request
    under way. Results and exceptions pass through untouched, and recording itself never raises.
    """
    with contextlib.suppress(Exception):
        module = target.__name__ if isinstance(target, ModuleType) else target.__module__
        recorder = _Recorder(os.fspath(path), skill or module.rpartition(".")[2], correlation_id)
        if not isinstance(target, ModuleType):
            return recorder.wrap(target)  # type: ignore[no-any-return]
        for name, value in list(vars(target).items()):
            if name[0] != "_" and inspect.isfunction(value) and value.__module__ == module:
                setattr(target, name, recorder.wrap(value))
        recorder.write(None, ([], {}), 0, {"result": None})
    return target


class _Recorder:
    def __init__(self, path: str, skill: str, ask_id: Callable[[], str | None] | None) -> None:
        self._path, self._skill, self._ask_id = os.path.abspath(path), skill, ask_id  # noqa: PTH100

    def wrap(self, function: Any) -> Any:
        lazy = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        if lazy or hasattr(function, "_selffix_recorded"):
            return function

        def plain(*args: Any, **kwargs: Any) -> Any:
            with self._call(function.__name__, args, kwargs) as outcome:
                outcome["result"] = function(*args, **kwargs)
                return outcome["result"]

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with self._call(function.__name__, args, kwargs) as outcome:
                outcome["result"] = await function(*args, **kwargs)
                return outcome["result"]

        wrapper = awaited if inspect.iscoroutinefunction(function) else plain
        vars(wrapper)["_selffix_recorded"] = True
        return functools.wraps(function)(wrapper)

    @contextlib.contextmanager
    def _call(self, name: str, args: Any, kwargs: Any) -> Iterator[dict[str, Any]]:
        if _inside.get() == self._skill:  # The skill is calling itself, not the host.
            yield {}
            return
        given = _copy([args, kwargs])  # Now, as the call may change its arguments.
        outcome: dict[str, Any] = {}
        token, started = _inside.set(self._skill), time.perf_counter()
        try:
            yield outcome
        except Exception:
            outcome["error"] = traceback.format_exc()[-_MAX_RECORD_BYTES // 4 :]
            raise
        finally:
            _inside.reset(token)
            if outcome:
                self.write(name, given, time.perf_counter() - started, outcome)

    def write(self, name: str | None, given: Any, seconds: float, outcome: dict[str, Any]) -> None:
        with contextlib.suppress(Exception):
            stated = outcome if "error" in outcome else _copy(outcome)
            # What cannot be written whole cannot be replayed, and must not pass for the real thing.
            args, kwargs = given if given and stated else (None, None)
            line = {
                "time": datetime.now(timezone.utc).isoformat(),  # noqa: UP017 (Python 3.9)
                "skill": self._skill,
                "function": name,
                "args": args,
                "kwargs": kwargs,
                "duration_ms": round(seconds * 1000, 3),
                "correlation_id": self._correlation_id(),
                **(stated or {"result": None}),
            }
            _file(self._path).handle(logging.makeLogRecord({"msg": json.dumps(line)}))

    def _correlation_id(self) -> str | None:
        with contextlib.suppress(Exception):
            if self._ask_id and (given := self._ask_id()) is not None:
                return str(given)[:200]
        return None


def _copy(value: Any) -> Any:
    """As JSON data, or None if it is not, or is too large."""
    with contextlib.suppress(Exception):
        pieces, room = [], _MAX_RECORD_BYTES // 2
        for piece in json.JSONEncoder(allow_nan=False).iterencode(value):
            pieces.append(piece)
            if (room := room - len(piece)) < 0:
                return None
        return json.loads("".join(pieces))
    return None


class _File(logging.handlers.RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is not the host's concern."""


@functools.cache
def _file(path: str) -> _File:
    return _File(path, maxBytes=_MAX_FILE_BYTES, backupCount=1, encoding="utf-8")
