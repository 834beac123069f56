from contextlib import closing

import pytest

from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.listener import Listener
from selffix.sidecar.silence import LogCadence
from selffix.sidecar.skills_folder import SkillsFolder
from selffix.store.workspace import Workspace
from tests.support.site import NAME_ERROR, Beats, Clock
from tests.support.traffic import calls, log


class Listening:
    """The listener alone, on a clock that can skip."""

    def __init__(self, site, **trends):
        site.write("weather.py", "def handle():\n    return 1\n")
        site.configure(trends=trends, watch={"beat_s": 60})
        self.site, self.clock = site, Clock()
        self.workspace = Workspace.claim(site.settings, self.clock)
        self.start()

    def start(self):
        skills = SkillsFolder(self.site.settings, self.clock.monotonic)
        self.listener = Listener(self.workspace, ErrorTracker(), skills, from_start=False)
        self.skip(0)

    def restart(self):
        self.listener.close()
        self.start()

    def skip(self, seconds):
        self.clock.skipped_s += seconds
        self.listener.step()
        while self.listener.more:
            self.clock.skipped_s += 1
            self.listener.step()

    def wait(self, minutes):
        for _ in range(minutes):
            self.skip(60)

    def hear(self, made):
        log(self.site, made)
        self.skip(1)

    def story(self, kind):
        with self.workspace.store.read() as tx:
            tickets = [t for t in tx.tickets.all() if t.incident.kind == kind]
            trail = [e for t in tickets for e in tx.trail.of_incident(t.incident.id)]
        self.details = [entry.detail for entry in trail]
        return [entry.event for entry in trail], [ticket.state for ticket in tickets]


@pytest.fixture
def listening(site):
    made = []
    yield lambda **trends: made.append(Listening(site, **trends)) or made[0]
    made[0].listener.close()


@pytest.mark.parametrize("worse", [{"slower": 3}, {"errors": 0.3}])
def test_a_rise_is_filed_once_across_restarts_and_closes_when_it_is_undone(listening, worse):
    watch = listening()
    watch.hear(calls(200))
    for seed in range(4):
        watch.restart()
        watch.hear(calls(150, seed=seed, **worse))
        assert watch.story("degrading") == (["incident"], ["stuck"])
    for seed in range(3):
        watch.restart()
        watch.hear(calls(100, seed=seed))
    assert watch.story("degrading") == (["incident", "recovered"], ["closed"])


def test_a_second_rise_is_told_with_its_own_figures(listening):
    watch = listening()
    for duration_ms in (120, 400, 120, 900):
        watch.hear([(False, duration_ms)] * 60)
    assert watch.story("degrading") == (["incident", "recovered", "incident"], ["stuck"])
    assert "from 120 ms to 910 ms" in watch.details[-1]


def test_a_rise_that_lasts_is_accepted_in_the_end_even_without_calls(listening):
    watch = listening(accept_after_s=3600)
    watch.hear(calls(60) + calls(60, slower=3))
    watch.skip(3601)
    assert watch.story("degrading") == (["incident", "accepted"], ["closed"])
    watch.hear(calls(200, slower=3))
    assert watch.story("degrading") == (["incident", "accepted"], ["closed"])


def test_a_silence_is_filed_once_across_a_restart_and_any_line_ends_it(listening, site):
    watch = listening(silence_s=150)
    watch.wait(2)
    assert watch.story("silent") == ([], [])
    watch.wait(1)
    watch.restart()
    watch.wait(4)
    assert watch.story("silent") == (["incident"], ["stuck"])
    site.say("nothing about a skill", "DEBUG")
    watch.skip(1)
    assert watch.story("silent") == (["incident", "recovered"], ["closed"])


def test_time_that_was_not_observed_is_no_silence(listening):
    watch = listening(silence_s=150)
    watch.skip(86_400)
    assert watch.story("silent") == ([], [])


@pytest.mark.parametrize(("trends", "story"), [({}, ["incident"]), ({"silence_s": 0}, [])])
def test_a_learned_rhythm_survives_a_restart_unless_turned_off(listening, site, trends, story):
    watch = listening(**trends)
    rhythm = LogCadence()
    for minute in range(-1500, 0):
        now = watch.clock.time() + minute * 60
        rhythm.learn(now - 60, now, 60)
    with watch.workspace.store.write() as tx:
        tx.values.put("silence-rhythm", rhythm.model_dump(mode="json"))
    watch.restart()
    watch.wait(6)
    assert watch.story("silent")[0] == story


def test_idle_beats_write_nothing_before_or_during_a_silence(listening, monkeypatch):
    watch = listening(silence_s=150)
    store, writes = watch.workspace.store, []
    write = store.write
    monkeypatch.setattr(store, "write", lambda: writes.append(1) or write())
    watch.wait(10)
    assert len(writes) == 1


def test_failures_in_a_fresh_log_are_no_repeats_of_those_replayed_from_the_old_one(site):
    site.configure(sandbox="none")
    site.propose()
    site.log.write_text("")
    with closing(Beats(site)) as beats:
        site.fail("half.py", "numbr", NAME_ERROR)
        beats.beat()
    assert [incident["count"] for incident in site.incidents()] == [2]


def test_a_failure_right_after_an_edit_is_read_against_the_new_folder(site):
    listening = Listening(site)
    for skill in ("weather", "brand_new"):
        site.write(f"{skill}.py", "def handle():\n    return numbr\n")
        site.call(skill, error=site.traceback(f"{skill}.py", "numbr", NAME_ERROR))
        listening.skip(0)
    listening.listener.close()
    listening.workspace.store.close()
    assert {it["file"] for it in site.incidents()} == {"weather.py", "brand_new.py"}
