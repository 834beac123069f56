"""Parse, lint, load and call Python skills."""

from __future__ import annotations

import itertools
import json
import os
import random
import sys
from collections.abc import AsyncIterator, Awaitable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .probing import MAX_PROBLEMS, Json, UnavailableError, clipped, comparable, serve, unavailable
from .python_failure import describe
from .python_hosted import Hosted
from .python_loader import Loader
from .python_missing import is_missing
from .python_packages import Host, Packages, UnknownNameError, host_of
from .python_script import Invocation
from .python_tracer import traced
from .scripts import MAIN, last_line, skill_folder

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

MAX_YIELDS = 1000
_RUFF = "ruff check --isolated --no-cache --exit-zero --output-format=json --select=F821,F822,F823"
_TARGET = f"--target-version=py3{min(sys.version_info[1], 14)}"
# No lack of arguments or of standard input explains these.
_SLIPS = (ImportError, MemoryError, NameError, SyntaxError)


class PythonProbe:
    """Answers each step with the method named by its `action`."""

    def __init__(self, request: Json) -> None:
        self._root = Path(request["root"]).resolve()
        self._seed = request["seed"]
        self._loader = Loader(self._root, request.get("names", ()))
        self._instances: dict[type, object] = {}
        self._loop: AbstractEventLoop | None = None
        replaying = any(step["action"] == "call" for step in request["steps"])
        # The supervisor's plan, beside this run's folder, holds the files as they were.
        self._packages = Packages(Path.cwd().parent / "plan.json", replaying=replaying)
        sys.meta_path.append(self._packages)
        self._hosted = Hosted(self._finished, self._describe)
        os.chdir(self._root)

    def __call__(self, step: Json) -> Json:
        watched = step.get("watch")
        return traced(self._answer, step, self._root / watched) if watched else self._answer(step)

    def _answer(self, step: Json) -> Json:
        random.seed(self._seed)
        try:
            return {"outcome": "ok", **getattr(self, step["action"])(step)}
        except UnavailableError as error:
            return unavailable(str(error))
        except UnknownNameError as error:
            cure = "name the host's interpreter with --host-python, or its image with --image"
            message = f"only the host's own package can say whether `{error}` exists; {cure}"
            return {**unavailable(message), "lacks": {"kind": "host", "name": str(error)}}
        except BaseException as error:  # noqa: BLE001 - sys.exit() is a failure like any other
            return self._describe(error, step)

    def _describe(self, error: BaseException, step: Json) -> Json:
        return describe(error, self._root, step)

    def parse(self, step: Json) -> Json:
        """Compile the file without running it."""
        path = self._root / step["file"]
        compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
        return {"message": f"Python {sys.version.split()[0]}"}

    def lint(self, step: Json) -> Json:
        """Return ruff's findings for this interpreter's version."""
        import subprocess

        command = [*_RUFF.split(), _TARGET, str(self._root / step["file"])]
        # Each of ruff's threads, one for each core, would count against the sandbox's limits.
        env = {**os.environ, "RAYON_NUM_THREADS": "1"}
        try:
            found = json.loads(subprocess.check_output(command, env=env))
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise UnavailableError("the sandbox has no working ruff") from error
        problems = [
            {"line": it["location"]["row"], "message": clipped(it["message"], 200)} for it in found
        ]
        return {"problems": problems[:MAX_PROBLEMS]}

    def load(self, step: Json) -> Json:
        """Load the file as its host would."""
        path = self._root / step["file"]
        if folder := skill_folder(path, self._root):
            if path.suffix not in (".py", ""):
                raise UnavailableError("it is not a Python script")
            return self._load_script(Invocation(path, folder), step)
        self._loader.load(step["file"])
        return {"stood_in": self._packages.stood_in}

    def _load_script(self, script: Invocation, step: Json) -> Json:
        """A script has loaded once it exits by itself, or misses the input that it asked for."""
        try:
            with script.in_force():
                self._loader.load(step["file"])
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it is described, not hidden
            failure = self._describe(error, step)
            starved = (script.argv.asked or script.stdin.asked) and not isinstance(error, _SLIPS)
            if not (starved or (isinstance(error, SystemExit) and not failure["lacks"])):
                return failure
        return {}

    def _run_script(self, step: Json) -> Json:
        path = self._root / step["file"]
        script = Invocation(path, skill_folder(path, self._root) or self._root, step["args"])
        try:
            script.run()
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it is described, not hidden
            failure = self._describe(error, step)
            if isinstance(error, SystemExit):
                said = error.code if isinstance(error.code, str) else script.printed[2]
                words = clipped(last_line(said or script.printed[1]), 300)
                failure.update(message=words or failure["message"], deliberate=bool(words))
            starved = script.stdin.asked and not step.get("stdin")
            if starved and not failure["lacks"] and not isinstance(error, _SLIPS):
                failure["lacks"] = {"kind": "file", "name": "/dev/stdin"}
            return failure
        return _result(script.printed[1])

    def call(self, step: Json) -> Json:
        """Call one of the file's functions, or run it as a script."""
        if step["function"] == MAIN:
            return self._run_script(step)
        target: Any = self._loader.load(step["file"])
        for name in step["function"].split("."):
            if isinstance(target, type) and hasattr(target, name) and (host := host_of(target)):
                return self._call_hosted(host, target, step)
            target = self._member(target, name)
        return _result(self._finished(target(*step["args"], **step["kwargs"])))

    def _call_hosted(self, host: Host, kind: type, step: Json) -> Json:
        value, asked, failure = self._hosted.call(host, kind, step)
        if asked and not step.get("recorded"):
            value = {"returned": value, "asked of the host": asked}
        answer = {"stood_in": host.packages[:1], **(failure or _result(value))}
        # The host gave real answers, so what it recorded may rightly be something else.
        return {**answer, "is_json": False} if self._hosted.may_differ else answer

    def _finished(self, value: object) -> object:
        if not is_missing(value) and isinstance(value, (Awaitable, AsyncIterator)):
            value = self._wait_for(value)
        if not is_missing(value) and isinstance(value, Iterator):
            value = list(itertools.islice(value, MAX_YIELDS))
        return value

    def _member(self, owner: object, name: str) -> object:
        if not hasattr(owner, name):
            raise UnavailableError(f"`{name}` is not defined")
        if not isinstance(owner, type):
            return getattr(owner, name)
        unbound = [vars(base).get(name) for base in owner.__mro__]
        if any(isinstance(member, (staticmethod, classmethod)) for member in unbound):
            return getattr(owner, name)
        return getattr(self._instance(owner), name)

    def _instance(self, kind: type) -> object:
        if kind not in self._instances:
            try:
                self._instances[kind] = kind()
            except TypeError as error:
                if error.__traceback__ and error.__traceback__.tb_next:
                    raise
                raise UnavailableError(f"only the host can create `{kind.__name__}`") from error
        return self._instances[kind]

    def _wait_for(self, value: Awaitable[object] | AsyncIterator[object]) -> object:
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(awaited(value))


async def awaited(value: Awaitable[object] | AsyncIterator[object]) -> object:
    """Return what a coroutine gives, or the first items of an asynchronous iterator."""
    if isinstance(value, Awaitable):
        return await value
    items = []
    async for item in value:
        items.append(item)
        if len(items) == MAX_YIELDS:
            break
    return items


def _result(value: object) -> Json:
    try:
        return {"result": comparable(json.dumps(value))}
    except (TypeError, ValueError):
        pass
    try:
        text = json.dumps(value, default=_plain)
    except (TypeError, ValueError):
        text = json.dumps(repr(value))
    return {"result": comparable(text), "is_json": False}


def _plain(value: object) -> object:
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    shown = repr(value)
    return getattr(value, "__dict__", shown) if " at 0x" in shown else shown


if __name__ == "__main__":
    serve(PythonProbe)
