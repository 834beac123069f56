"""Logged inputs of AppDaemon and errbot, replayed with and without the host's package."""

import json
from textwrap import dedent, indent

import pytest

from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Options, Snapshot
from selffix.core.settings import Settings
from selffix.detect.diagnose.failures import failure_in
from selffix.detect.diagnose.grouping import summarise
from selffix.repair.snapshot import snapshot_of
from selffix.repair.verify.job import ProbeRun, run_job
from selffix.repair.verify.protocol import ProbeStep
from selffix.skills.catalog import Catalog
from tests.detect.diagnose.bench import events_of
from tests.repair.verify.support import CASES, SEARCHING, SETTINGS, check, sandbox_for, verified

FILE = "divide/divide.py"
LOGS = {"appdaemon": "error.log", "errbot": "host.log"}
GUARDS = {"appdaemon": " if int(data['b']) else 0}", "errbot": " if int(b) else 0}"}


@pytest.fixture(params=[pytest.param("installed", marks=pytest.mark.real_host), "absent"])
def settings_for(request):
    def settings_for(host):
        if request.param == "absent":
            return SETTINGS
        return SEARCHING.but(host_python=request.getfixturevalue(f"{host}_python"))

    return settings_for


def logged(host):
    folder = CASES / "hosts" / f"{host}-runtime"
    incident = summarise(events_of(folder / "skills", host, folder / LOGS[host])).incidents[0]
    snapshot = snapshot_of(Catalog(Settings(skills=folder / "skills", host=host)), FILE, incident)
    return snapshot, snapshot.original.replace(')}"', f'){GUARDS[host]}"')


def answers(text, steps, settings):
    snapshot = Snapshot(file="skill.py", files={"skill.py": text})
    steps = [ProbeStep(action="call", file="skill.py", **step) for step in steps]
    return run_job(snapshot, [ProbeRun(steps=steps)], sandbox_for(settings), settings)[0]


@pytest.mark.parametrize("host", LOGS)
def test_a_right_fix_is_reproduced(host, settings_for):
    settings = settings_for(host)
    verdict = verified(*logged(host), settings)
    assert (verdict.verdict, verdict.proof) == ("pass", "reproduced")
    assert ("stand-ins for " + host in check(verdict, "load").detail) == (settings is SETTINGS)


@pytest.mark.parametrize("host", LOGS)
def test_a_draft_that_still_crashes_is_rejected(host):
    snapshot, _ = logged(host)
    verdict = verified(snapshot, snapshot.original.replace(" / ", " // "))
    assert (verdict.verdict, check(verdict, "reproduce").result) == ("reject", "failed")


@pytest.mark.parametrize("host", LOGS)
def test_a_draft_that_turns_every_call_away_is_unproven(host):
    snapshot, right = logged(host)
    lines, at = right.split("\n"), snapshot.incident.line - 1
    lines[at:at] = ["        if self is not None:", "            return None"]
    verdict = verified(snapshot, "\n".join(lines))
    assert (verdict.verdict, verdict.proof) == ("caution", "loads")
    assert "an input that works" in verdict.unproven.message


@pytest.mark.parametrize("line", ["from errbot import botcommand", "import errbot.helpers"])
def test_a_new_import_from_an_absent_package_is_not_said_to_load(line):
    snapshot, right = logged("errbot")
    verdict = verified(snapshot, f"{line}\n{right}")
    assert (verdict.proof, check(verdict, "load").result) == ("parsed", "inconclusive")
    assert verdict.verdict != "reject"


def test_a_draft_that_needs_a_value_of_the_hosts_is_told_to_capture_it():
    snapshot, right = logged("errbot")
    verdict = verified(snapshot, right.replace("else 0", "else round(0.0, self.mode)"))
    assert (verdict.proof, check(verdict, "reproduce").result) == ("loads", "inconclusive")
    assert verdict.verdict != "reject"
    assert "`mode`, which `selffix run` would capture" in check(verdict, "reproduce").detail


def test_an_option_that_only_the_draft_names_proves_nothing():
    snapshot, right = logged("errbot")
    verdict = verified(snapshot, right.replace("else 0", "else self.config['fallback']"))
    assert (verdict.verdict, verdict.proof) == ("caution", "loads")
    assert "config['fallback']" in check(verdict, "reproduce").detail


STARTS = {
    "converts": """
        self.limit: float = float(self.args["limit"]) * 2
        self.lights = [f"light.{it}" for it in self.args["rooms"]]
    """,
    "branches": """
        self.limit, self.lights = 5, []
        if self.args.get("debug"):
            self.log(f"{self.name} starts")
        for room, light in self.args["rooms"].items():
            self.lights.append(light)
    """,
    "cannot finish": """
        self.pause = datetime.timedelta(seconds=self.args["limit"])
        self.limit, self.lights = self.args["limit"], self.args["rooms"]
    """,
}
DIMMER = """\
import datetime
import hassapi as hass

class App(hass.Hass):
    def initialize(self):
        self.listen_event(self.dim, "dim")
{}
    def dim(self, event, data, kwargs):
        self.log(f"{{self.name}} got {{event}}")
        if int(data["level"]) > self.limit:
            for light in self.lights:
                self.turn_on(light)
        self.set_state("sensor.last", state=int(self.get_state("sensor.last")) + 1)
"""
FAILING = 'if int(data["level"])'
DRAFTS = {
    'if float(data["level"])': ("pass", "reproduced"),
    'if int(data["level"].strip())': ("reject", "loads"),
    f"if self is not None:\n            return\n        {FAILING}": ("caution", "loads"),
}


@pytest.mark.parametrize("start", STARTS)
def test_an_ordinary_app_is_judged_on_its_logged_arguments(start, settings_for):
    text = DIMMER.format(indent(dedent(STARTS[start]), " " * 8))
    line = text[: text.index(FAILING)].count("\n") + 1
    error = (
        f'Traceback (most recent call last):\n  File "/apps/app.py", line {line}, in dim\n'
        f"    {FAILING} > self.limit:\nValueError: invalid literal for int() with base 10: '1.5'"
    )
    call = Call(file="app.py", function="App.dim", args=("dim", {"level": "1.5"}, {}), error=error)
    snapshot = Snapshot(
        file="app.py",
        files={"app.py": text},
        incident=failure_in(error, ["app.py"]).but(inputs=(call,)),
        options=(Options(owner="a", holder="args", names=("limit", "rooms"), class_name="App"),),
    )
    settings = settings_for("appdaemon")
    verdicts = (verified(snapshot, text.replace(FAILING, it), settings) for it in DRAFTS)
    assert [(it.verdict, it.proof) for it in verdicts] == list(DRAFTS.values())


METER = """
import hassapi as hass

class Meter(hass.Hass):
    def initialize(self):
        self.price = None

    def bill(self, used):
        units = int(used)
        return units * self.price
"""


def test_logged_arguments_do_not_overrule_a_capture(host):
    host.site.write("hassapi.py", "class Hass:\n    pass\n")
    host.run("import skill\nit = skill.Meter()\nit.price = 2\ncall(it.bill, '1.5')", METER)
    [captured] = host.failures
    plain = {
        "skill": "skill",
        "function": "Meter.bill",
        "args": ["1.5"],
        "error": captured["error"],
    }
    host.file.write_text(f"{json.dumps(plain)}\n")
    assert host.check("int(", "float(")["verdict"] == "reject"
    host.file.write_text(f"{json.dumps(plain)}\n{json.dumps(captured)}\n")
    verdict = host.check("int(", "float(")
    assert (verdict["verdict"], verdict["proof"]) == ("pass", "reproduced")


APP = """
import json, re
import hassapi as hass

class App(hass.Hass):
    def initialize(self):
        self.limit = self.args.get("limit", 3)
        self.listen_state(self.asks, "light.x")
    def asks(self):
        self.turn_on("light.x", brightness=self.limit)
        return "done"
    async def waits(self):
        while await self.get_state("door") != "open":
            await self.sleep(1)
    def own_slip(self):
        if self.get_state("door") == "open":
            self.log("open")
        return {}["key"]
    def one_branch(self):
        if self.get_state("door") == "open":
            return {}["key"]
    def handed_on(self):
        return json.loads(self.get_state("door"))
    def as_text(self):
        return re.match("[0-9]+", str(self.get_state("door"))).group()
    def unpacks(self):
        domain, name = self.split_entity("light.x")
        return name
    def swallows(self):
        try:
            return "abc"[self.get_state("door")]
        except:
            return ""
    def misspelt(self):
        self.get_ad_api().lgo("x")
"""


def test_a_failure_that_may_rest_on_a_missing_value_names_it(settings_for):
    settings = settings_for("appdaemon")
    endings = {
        "asks": ("ok", None),
        "unpacks": ("ok", None),
        "own_slip": ("raised", None),
        "misspelt": ("raised", "lgo" if settings is SETTINGS else None),
        "waits": ("raised", "get_state()"),
        "one_branch": ("raised", "get_state()"),
        "swallows": ("raised", "get_state()"),
        "handed_on": ("raised", "get_state()"),
        "as_text": ("raised", "get_state()"),
    }
    steps = [{"function": f"App.{name}"} for name in endings]
    recorded, *got = answers(
        APP, [{"function": "App.asks", "recorded": '"done"'}, *steps], settings
    )
    assert [(it.outcome, it.lacks and it.lacks.name) for it in got] == list(endings.values())
    assert (recorded.as_recorded, recorded.stood_in) == (True, ("appdaemon",))
    assert json.loads(got[0].result) == {
        "returned": "done",
        "asked of the host": ["turn_on('light.x', brightness=3)"],
    }


def test_a_conversion_that_is_also_used_as_a_type_stays_the_builtin():
    method = "    def kind(self, it):\n        return type(int(it)) is int\n"
    [answer] = answers(APP + method, [{"function": "App.kind", "args": ("1",)}], SETTINGS)
    assert answer.result == "true"


PLUGIN = """
from errbot import BotPlugin, arg_botcmd, botcmd, re_botcmd

class Plugin(BotPlugin):
    def activate(self):
        super().activate()
        self["seen"] = []
    @botcmd(split_args_with=",")
    def each(self, msg, args):
        yield msg.body
        yield from args
    @re_botcmd(pattern="is ([0-9]+)")
    def heard(self, msg, match):
        with self.mutable("seen") as seen:
            seen.append(match[1])
    @arg_botcmd("n", type=int)
    def double(self, msg, n):
        yield 2 * n
    @botcmd
    def stored(self, msg, args):
        return self["only live"]
"""


def test_commands_get_their_arguments_as_errbot_gives_them(settings_for):
    calls = {"each": "a,b", "heard": "it is 7", "double": "4", "stored": ""}
    steps = [
        {"function": f"Plugin.{name}", "args": ("!body", text)} for name, text in calls.items()
    ]
    *worked, stored = answers(PLUGIN, steps, settings_for("errbot"))
    assert [json.loads(answer.result) for answer in worked] == [
        ["!body", "a", "b"],
        {"returned": None, "asked of the host": ["self['seen'] = ['7']"]},
        [8],
    ]
    assert json.loads(stored.result) == "<missing: self['only live']>"
