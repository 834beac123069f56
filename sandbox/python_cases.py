"""Run the cases of a Python test: each function of a pytest module, or a whole script."""

from __future__ import annotations

import inspect
import random
import runpy
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable

from .notes import LOADING, OUTPUT_CHARS, SCRIPT, too_slow
from .probing import clipped
from .python_failure import frames_of, message_of
from .python_tracer import ends_well
from .python_watcher import Hung, Watcher, watch

_OPTIONS = "-q --tb=no -c /dev/null --noconftest -p no:cacheprovider"
_PLUGINS_OFF = ("faulthandler", "doctest", "junitxml", "pastebin", "stepwise", "terminalprogress")
_MACHINERY = ("/_pytest/", "/pluggy/", "/selffix_runners/", "<frozen ", "/asyncio/", "/runpy.py")
_ASSERTIONS = ("AssertionError", "Failed", "SystemExit")
_FRAMES = 8


class Cases:
    """Begins and ends each case, within its time. It is also the plugin that pytest is given."""

    def __init__(self, watcher: Watcher, case_s: float) -> None:
        self._watcher, self._case_s = watcher, case_s
        self._loop: Any = None
        self._error: BaseException | None = None
        signal.signal(signal.SIGALRM, self._hung)

    def _hung(self, *_: object) -> None:
        raise Hung(too_slow(self._case_s))

    def begin(self, name: str) -> None:
        """Start a case."""
        self._error = None
        random.seed(1)
        self._watcher.begin(clipped(name, 200))
        signal.setitimer(signal.ITIMER_REAL, self._case_s, 1)

    def end(self, **printed: str) -> None:
        """Note how the case ended."""
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._watcher.notes.add("end", **self._ending(), **printed)

    def _ending(self) -> dict[str, Any]:
        error = self._error
        if error is None or (isinstance(error, SystemExit) and ends_well(error)):
            return {"outcome": "passed"}
        name, failure = type(error).__name__, self._watcher.reached_test(error)
        asserted = name in _ASSERTIONS and not failure
        message = message_of(error).partition("\n")[0]
        return {
            "outcome": "skipped" if name == "Skipped" else "failed" if asserted else "crashed",
            "message": clipped(f"{name}: {message}".removesuffix(": "), 400),
            "ended_by": failure,
            "traceback": _traceback(error).replace(f"{self._watcher.root}/", ""),
        }

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """Hold one case that pytest does not run."""
        self.begin(name)
        try:
            yield
        except BaseException as error:  # noqa: BLE001 - it is the case's outcome
            self._error = error
        self.end()

    def finished(self, value: Any) -> Any:
        """Await what is awaitable. One loop serves the fixtures and the cases."""
        if not inspect.isawaitable(value):
            return value
        import asyncio

        if self._loop is None:
            asyncio.set_event_loop(loop := asyncio.new_event_loop())
            self._loop = loop
        return self._loop.run_until_complete(value)

    def pytest_collection(self) -> None:
        self.begin(LOADING)

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            self._error = error.__cause__ if type(error).__name__ == "CollectError" else error

    def pytest_collection_finish(self) -> None:
        self.end()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.begin(nodeid.partition("::")[2])

    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo and self._error is None:
            self._error = call.excinfo.value

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "teardown":
            output = "".join((report.capstdout, report.capstderr, report.caplog))
            self.end(output=clipped(output, OUTPUT_CHARS))

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        if not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        given = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
        self.finished(pyfuncitem.obj(**given))
        return True

    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        if inspect.iscoroutinefunction(make := fixturedef.func):
            fixturedef.func = lambda *args, **given: self.finished(make(*args, **given))
        elif inspect.isasyncgenfunction(make):
            fixturedef.func = self._stepwise(make)

    def _stepwise(self, make: Callable[..., Any]) -> Callable[..., Iterator[Any]]:
        def fixture(*args: Any, **given: Any) -> Iterator[Any]:
            steps = make(*args, **given)
            yield self.finished(steps.__anext__())
            try:
                self.finished(steps.__anext__())
            except StopAsyncIteration:
                return

        return fixture


def _traceback(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__) if frames_of(error) else []
    own = [it for it in frames if not any(part in it.filename for part in _MACHINERY)]
    words = clipped("".join(traceback.format_exception_only(type(error), error)), 800)
    return clipped("".join([*traceback.format_list(own[-_FRAMES:]), words]), 2500)


def run_script(test: Path, case_s: float) -> None:
    """Run a script as one case."""
    sys.argv[:] = [str(test)]
    with Cases(watch(), case_s).running(SCRIPT):
        runpy.run_path(str(test), run_name="__main__")


def run_module(test: Path, case_s: float) -> None:
    """Run each test function as a case."""
    try:
        import pytest
    except (ImportError, SyntaxError):
        _run_without_pytest(test, Cases(watch(), case_s))
        return
    options = [*_OPTIONS.split(), *(f"-pno:{name}" for name in _PLUGINS_OFF)]
    if int(pytest.__version__.partition(".")[0]) >= 6:  # The host's own may be older.
        options.append("--import-mode=importlib")
    cases = Cases(watch(), case_s)
    pytest.main([*options, f"--rootdir={test.parent}", str(test)], [cases])


def _run_without_pytest(test: Path, cases: Cases) -> None:
    """For a Python that is too old for the pytest that selffix lends. There are no fixtures."""
    found: dict[str, Any] = {}
    with cases.running(LOADING):
        module = sys.modules[test.stem] = type(sys)(test.stem)
        module.__file__ = str(test)
        exec(compile(test.read_bytes(), str(test), "exec"), vars(module))
        found = vars(module)
    for name, function in list(found.items()):
        if name.startswith("test") and callable(function):
            with cases.running(name):
                cases.finished(function())
