"""A skills folder whose code really runs, and a diagnoser on it."""

import runpy
import traceback
from itertools import count

from selffix.core.records.signals import Signal
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.grouping import summarise
from selffix.detect.logs import read_excerpts, signals_of
from selffix.skills.catalog import Catalog


class Bench:
    def __init__(self, folder):
        self.root = folder / "skills"
        self.root.mkdir()
        self._positions = count()

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def crash(self, source, *args, file="weather.py"):
        """The traceback of loading `source` and calling its `handle`, as in a container."""
        self.write({file: source})
        try:
            runpy.run_path(str(self.root / file))["handle"](*args)
        except Exception:  # noqa: BLE001
            return traceback.format_exc().replace(str(self.root), "/srv/host/skills")
        raise AssertionError("the skill did not fail")

    def signal(self, text="", level="ERROR", log="host.log", **more):
        return Signal(text=text, level=level, log=log, position=next(self._positions), **more)

    def record(self, skill="weather", function="handle", **more):
        fields = {"skill": skill, "function": function, "args": [], "kwargs": {}, **more}
        return self.signal(level=None, log="calls.jsonl", fields=fields)

    def diagnoser(self, **settings):
        settings = Settings(skills=self.root, **settings)
        return Diagnoser(settings, Catalog(settings))

    def events(self, *records, **settings):
        signals = [self.signal(it) if isinstance(it, str) else it for it in records]
        return list(self.diagnoser(**settings).read(signals))

    def events_in(self, log, **settings):
        """Of the text of a whole log, framed as its host's."""
        signals = signals_of(log, host_of(Settings(**settings)).framing)
        return self.events(*signals, **settings)

    def incidents_in(self, log, **settings):
        return summarise(self.events_in(log, **settings)).incidents

    def incidents(self, *records, **settings):
        return summarise(self.events(*records, **settings)).incidents


def printed(*frames, error="ZeroDivisionError: division by zero"):
    """A traceback from (path, function, source) triples."""
    lines = [f'  File "{path}", line 2, in {name}\n    {code}' for path, name, code in frames]
    return "\n".join(["Traceback (most recent call last):", *lines, error])


def events_of(skills, host, *logs):
    settings = Settings(skills=skills, host=host)
    signals = read_excerpts([str(log) for log in logs], host_of(settings).framing)
    return list(Diagnoser(settings, Catalog(settings)).read(signals))
