"""A skills folder, a log and a settings file, with ways to run selffix on them."""

import json
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import closing
from types import SimpleNamespace
from unittest import mock

import pytest

from selffix.cli.app import run
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.settings.load import load_settings
from selffix.repair.ladder import repair
from selffix.sidecar.heartbeat import Sidecar
from selffix.store.transaction import Store
from selffix.store.workspace import Workspace
from tests.support.thrift import thrifty_sandbox

TYPO = '''"""Halve a number."""


def handle(number):
    if number > 100:
        return numbr // 2
    return number / 2
'''
MENDED = TYPO.replace("numbr", "number")
NAME_ERROR = "NameError: name 'numbr' is not defined"

DIVIDES = '''"""The share of each person; with no people, 0."""


def handle(total, people):
    return total / people
'''
GUARDED = DIVIDES.replace("total / people", "total / people if people else 0")
ZERO = "ZeroDivisionError: division by zero"


PATIENCE_S = 240
"""The bound of every wait. It only keeps a failure from hanging, so it suits a loaded machine."""
SUCCESSES = ("success", "success-again")


def until(look, seconds=PATIENCE_S, every_s=0.1):
    """Poll until `look` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(every_s)
    return seen


def toml(settings):
    tables = {name: value for name, value in settings.items() if isinstance(value, dict)}
    lines = [f"{name} = {json.dumps(v)}" for name, v in settings.items() if name not in tables]
    for name, table in tables.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(v)}" for key, v in table.items())]
    return "\n".join(lines) + "\n"


class Site:
    def __init__(self, folder, capsys):
        self.folder = folder
        self.skills = folder / "skills"
        self.skills.mkdir()
        self.log = folder / "host.log"
        self.log.touch()
        self._capsys = capsys
        self._processes = []
        self._saved = {}
        self.configure(
            log="host.log",
            state="state",
            sandbox="bubblewrap",
            watch={"beat_s": 0.1, "settle_s": 0},
            probation={"check_grace_s": 0},
            limits={"search_s": 0},
        )

    def configure(self, **settings):
        for name, value in settings.items():
            merges = isinstance(value, dict)
            self._saved[name] = self._saved.get(name, {}) | value if merges else value
        (self.folder / "selffix.toml").write_text(toml(self._saved))

    def use(self, model):
        """Use the scripted model. It is asked for no test, which would take a queued reply."""
        self.configure(model=model.name, api_base=model.url, drafting={"reproduce": False})

    @property
    def settings(self):
        return load_settings({}, self.folder / "selffix.toml")

    def write(self, file, text):
        path = self.skills / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def read(self, file):
        return (self.skills / file).read_bytes().decode()

    def say(self, text, level="INFO"):
        with self.log.open("a") as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')},000 {level} host: {text}\n")

    def fail(self, file, code, error, function="handle"):
        self.say(f"a skill failed\n{self.traceback(file, code, error, function)}", "ERROR")

    def traceback(self, file, code, error, function="handle"):
        """One that ends on the line of `file` that holds `code`."""
        lines = self.read(file).splitlines()
        number = next(n for n, line in enumerate(lines, 1) if code in line)
        frame = f'  File "/srv/skills/{file}", line {number}, in {function}'
        trace = f"Traceback (most recent call last):\n{frame}\n    {lines[number - 1].strip()}"
        return f"{trace}\n{error}"

    def call(self, skill, *args, **outcome):
        """Log a call record: give `result` or `error`."""
        record = {"skill": skill, "function": "handle", "args": args, "kwargs": {}, **outcome}
        with self.log.open("a") as log:
            log.write(json.dumps({"time": time.strftime("%Y-%m-%dT%H:%M:%S"), **record}) + "\n")

    def run(self, *arguments):
        self._capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        out, err = self._capsys.readouterr()
        shown = json.loads(out) if "--json" in arguments else None
        return SimpleNamespace(code=code, out=out, err=err, json=shown)

    def json(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.code == 0, result.err
        return result.json

    def propose(self, text=TYPO):
        """Queue the mechanical fix of half.py, and return its id."""
        self.write("half.py", text)
        self.fail("half.py", "numbr", NAME_ERROR)
        with mock.patch("selffix.sidecar.replay.open_sandbox", thrifty_sandbox):
            return self.json("replay", "--enqueue")["proposals"][0]["id"]

    def state(self, id):
        return self.json("show", id)["state"]

    def end_probation(self, id, once_seen=SUCCESSES):
        """Skip the rest of a probation, once `watch` has seen one of these. Return how it ends.

        A short `probation.duration_s` would race with the host and with the test.
        """
        settings = self.settings

        def ending():
            with store.write() as tx:
                fix = tx.proposals.get(id)
                seen = any(it.kind in once_seen for it in fix.observed.sightings)
                if seen and fix.state == "probation":
                    served = fix.observed.but(probation_s=settings.probation.duration_s)
                    tx.proposals.put_observed(fix, served)
                return fix.state not in ON_TRIAL and fix.state

        with closing(Store(settings.state_dir)) as store:
            return until(ending)

    def pending(self):
        return self.json("queue")["proposals"]

    def incidents(self):
        return self.json("status")["incidents"]

    def start(self, argv, output, **options):
        with (self.folder / output).open("ab") as file:
            process = subprocess.Popen(argv, stdout=file, stderr=file, cwd=self.folder, **options)
        self._processes.append(process)
        return process

    def watch(self, *flags):
        before = self.watch_output().count("selffix: watching")
        process = self.start([sys.executable, "-m", "selffix", "watch", *flags], "watch.out")
        until(
            lambda: (
                process.poll() is not None
                or self.watch_output().count("selffix: watching") > before
            )
        )
        assert process.poll() is None, self.watch_output()
        return process

    def watch_output(self):
        output = self.folder / "watch.out"
        return output.read_text() if output.exists() else ""

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        print(self.watch_output())


class Clock:
    """The real time, and as much more as a test has skipped.

    A jump moves only the date. A short wait leaves the date in step with that of commands.
    """

    def __init__(self):
        self.skipped_s = 0
        self.jumped_s = 0
        self.waited_s = 0

    def time(self):
        return time.time() + self.skipped_s + self.jumped_s

    def monotonic(self):
        return time.monotonic() + self.skipped_s + self.waited_s


class Beats:
    """A sidecar whose beats are taken by hand and in this process, with repairs done inline.

    A bug in one of its loops fails the test.
    """

    def __init__(self, site, clock=None):
        self.clock = clock or Clock()
        self.workspace = Workspace.claim(site.settings, self.clock)
        self.repairs = 0
        self.news = []
        self.sidecar = Sidecar(self.workspace, self.news.append, submit=self._repair, threads=False)
        self.listener = self.sidecar.listener
        self.beat()

    def beat(self):
        self.sidecar.beat(every_loop=True)
        self.listen()
        for _ in range(2):
            self.sidecar.beat(every_loop=True)
        bugs = [text for text in self.sidecar.errors.current.values() if "a bug in" in text]
        assert not bugs

    def skip(self, seconds):
        self.clock.skipped_s += seconds
        self.beat()

    def jump(self, seconds):
        self.clock.jumped_s += seconds
        self.beat()

    def listen(self):
        """A record that may still grow is held back for a while, which is skipped."""

        def has_read_all():
            self.listener.step()
            self.clock.waited_s += 0.1 * self.listener.more
            return not self.listener.more

        until(has_read_all, every_s=0)

    def until(self, look):
        return until(lambda: self.beat() or look())

    def close(self):
        self.sidecar.close()
        self.workspace.store.close()

    def _repair(self, case):
        self.repairs += 1
        settings, done = self.workspace.settings, Future()
        done.set_result(repair(case, settings, thrifty_sandbox(settings, print), print))
        return done


@pytest.fixture
def dead_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine.sock")


@pytest.fixture
def site(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "160")
    made = Site(tmp_path, capsys)
    yield made
    made.close()
