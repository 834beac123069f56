"""A little host that really runs the skills, and writes a text log and call records."""

import builtins
import json
import traceback
from collections import defaultdict
from datetime import UTC, datetime
from itertools import count
from types import ModuleType
from typing import NamedTuple


class Failure(NamedTuple):
    time: float
    skill: str
    error: str
    request: str | None


class Host:
    def __init__(self, site, clock, rng):
        self._site, self._clock, self._rng = site, clock, rng
        self._requests = count(1)
        self._modules = {"uplink": ModuleType("uplink")}
        self._modules["uplink"].fetch = self._fetch
        self._sources, self._last_failed = {}, {}
        self.failures = []
        self.network_is_up = True
        self.slowness = defaultdict(lambda: 1)
        self.gives_no_ids = set()

    def reload(self):
        """Load the files that changed and their users, and give each its last failed call again.

        A file that has gone stays in memory.
        """
        now = {path.stem: path.read_text() for path in self._site.skills.glob("*.py")}
        changed = sorted(name for name in now if now[name] != self._sources.get(name))
        users = [name for name in sorted(now) if any(f"from {c} " in now[name] for c in changed)]
        self._sources |= now
        for name in [*(name for name in changed if name not in users), *users]:
            self._load(name)
        return changed

    def call(self, skill, *arguments, function="handle"):
        request = None if skill in self.gives_no_ids else f"req-{next(self._requests)}"
        try:
            outcome = {"result": getattr(self._modules[skill], function)(*arguments)}
            self._say("INFO", f"{skill} answered")
        except Exception as error:  # noqa: BLE001
            outcome = {"error": self._fail(skill, error, f"skill {skill} failed", request)}
            self._last_failed[skill] = arguments
        duration_ms = round(self._rng.gauss(120, 10) * self.slowness[skill], 1)
        record = {"time": self._now(), "skill": skill, "function": function, "args": arguments}
        record |= {"kwargs": {}, "duration_ms": duration_ms, "correlation_id": request}
        self._append("calls.jsonl", json.dumps(record | outcome))

    def _load(self, name):
        module = ModuleType(name)
        module.__builtins__ = vars(builtins) | {"__import__": lambda it, *_: self._modules[it]}
        try:
            code = compile(self._sources[name], self._site.skills / f"{name}.py", "exec")
        except SyntaxError as error:
            self._fail(name, error, f"could not load skill {name}", None)
        else:
            exec(code, vars(module))
            self._modules[name] = module
            self._say("INFO", f"loaded skill {name}")
            if name in self._last_failed:
                self.call(name, *self._last_failed[name])

    def _fetch(self):
        if not self.network_is_up:
            raise ConnectionRefusedError(111, "Connection refused")
        return "fresh"

    def _fail(self, skill, error, words, request):
        self.failures.append(Failure(self._clock.time(), skill, type(error).__name__, request))
        trace = traceback.format_exc().rstrip()
        tag = f"request_id={request} " if request else ""
        self._say("ERROR", f"{tag}{words}\n{trace}")
        self._say("INFO", "carrying on")
        return trace

    def _say(self, level, text):
        self._append("host.log", f"{self._now()} {level} host: {text}")

    def _now(self):
        return datetime.fromtimestamp(self._clock.time(), UTC).isoformat(timespec="milliseconds")

    def _append(self, log, line):
        with (self._site.folder / log).open("a") as file:
            file.write(f"{line}\n")
