"""Logged inputs of AppDaemon and errbot, replayed with and without the host's package."""

import json

import pytest

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.detect.diagnose import summarise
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


def test_a_draft_that_trips_over_a_dummy_is_not_rejected():
    snapshot, right = logged("errbot")
    verdict = verified(snapshot, right.replace("else 0", "else round(0.0, self.config['n'] or '')"))
    assert (verdict.proof, check(verdict, "reproduce").result) == ("loads", "inconclusive")
    assert verdict.verdict != "reject"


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
    def misspelt(self):
        self.get_ad_api().lgo("x")
"""


def test_an_app_runs_against_recorders(settings_for):
    settings = settings_for("appdaemon")
    outcomes = {
        "asks": "ok",
        "waits": "ok",
        "own_slip": "raised",
        "one_branch": "unavailable",
        "misspelt": "unavailable" if settings is SETTINGS else "raised",
        "handed_on": "unavailable",
        "as_text": "unavailable",
    }
    steps = [{"function": f"App.{name}"} for name in outcomes]
    recorded, *got = answers(
        APP, [{"function": "App.asks", "recorded": '"done"'}, *steps], settings
    )
    assert dict(zip(outcomes, (answer.outcome for answer in got), strict=True)) == outcomes
    assert (recorded.as_recorded, recorded.stood_in) == (True, ("appdaemon",))
    assert json.loads(got[0].result) == {
        "returned": "done",
        "asked of the stand-in": ["turn_on('light.x', brightness=3)"],
    }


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
        {"returned": None, "asked of the stand-in": ["self['seen'] = ['7']"]},
        [8],
    ]
    assert (stored.outcome, stored.error_type) == ("unavailable", "KeyError")
