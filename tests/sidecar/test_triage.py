import math

import pytest

from tests.support.site import DIVIDES, GUARDED, ZERO, Beats

DOWN = "ConnectionRefusedError: [Errno 111] Connection refused"


@pytest.fixture
def beats(site):
    site.configure(sandbox="none")
    for skill in "abcd":
        site.write(f"{skill}.py", DIVIDES)
    return Beats(site)


def fail(site, skills, error=DOWN):
    for skill in skills:
        site.call(skill, 1, 0, error=site.traceback(f"{skill}.py", "total /", error))


def succeed(site, skills):
    for skill in skills:
        site.call(skill, 1, 1, result=1)


def unsolved(beats):
    beats.beat()
    with beats.workspace.store.read() as tx:
        incidents = [ticket.incident for ticket in tx.tickets.unsolved()]
    return sorted((it.kind, "".join(file[0] for file in it.affected), it.count) for it in incidents)


def occurrences(beats):
    with beats.workspace.store.read() as tx:
        return sum(tx.occurrences.between(0, math.inf).values())


def recoveries(beats):
    return [entry.facts["how"] for entry in beats.news if entry.event == "recovered"]


def test_an_outage_gathers_over_beats_and_a_restart_then_ends_and_returns(site, beats):
    fail(site, "bb")
    assert unsolved(beats) == [("environment", "b", 2)]
    beats.sidecar.close()
    beats = Beats(site, beats.clock)
    fail(site, "ca")
    assert unsolved(beats) == [("systemic", "abc", 4)]
    fail(site, "d")
    site.fail("d.py", "total /", DOWN)
    assert (unsolved(beats), occurrences(beats)) == ([("systemic", "abcd", 5)], 5)
    beats.skip(900)
    assert (unsolved(beats), recoveries(beats)) == ([], ["quiet"])
    fail(site, "abc")
    assert (unsolved(beats), occurrences(beats)) == ([("systemic", "abc", 8)], 8)


def test_one_cause_far_apart_in_time_is_not_systemic(site, beats):
    for skill in "abc":
        fail(site, skill)
        beats.beat()
        beats.skip(400)
    assert unsolved(beats) == [("environment", "b", 1), ("environment", "c", 1)]


def test_failures_that_follow_one_another_add_up_to_an_outage(site):
    site.configure(sandbox="none", triage={"systemic_skills": 3})
    for skill in "abc":
        site.write(f"{skill}.py", DIVIDES)
    beats = Beats(site)
    for skill in "abc":
        fail(site, skill)
        beats.beat()
        beats.skip(180)
    assert unsolved(beats) == [("systemic", "abc", 3)]


def test_drafting_waits_until_the_skill_has_worked_again(site, beats):
    fail(site, "abc")
    fail(site, "a", ZERO)
    succeed(site, "b")
    beats.beat()
    assert beats.repairs == 0
    succeed(site, "a")
    beats.beat()
    assert (beats.repairs, recoveries(beats)) == (1, [])
    succeed(site, "c")
    beats.beat()
    assert recoveries(beats) == ["succeeded"]


def test_a_success_of_another_function_does_not_show_that_trouble_is_over(site, beats):
    fail(site, "a")
    site.call("a", function="about", result=1)
    assert unsolved(beats) == [("environment", "a", 1)]
    succeed(site, "a")
    assert unsolved(beats) == []


def test_a_missing_package_is_over_only_when_an_input_that_needed_it_passes(site, beats):
    fail(site, "a", "ModuleNotFoundError: No module named 'openpyxl'")
    succeed(site, "a")
    assert unsolved(beats) == [("environment", "a", 1)]
    site.call("a", 1, 0, result=1)
    assert unsolved(beats) == []


def test_trouble_that_comes_and_goes_is_not_reported_each_time(site, beats):
    for _ in range(4):
        fail(site, "a")
        succeed(site, "a")
        beats.beat()
    assert [entry.event for entry in beats.news] == ["incident", "recovered", "incident"]
    assert beats.news[0].detail.endswith("the host gave no correlation id")


def test_an_incident_closes_when_its_file_is_mended_or_deleted(site, beats):
    fail(site, "ab", ZERO)
    succeed(site, "ab")
    beats.beat()
    beats.skip(9000)
    assert len(unsolved(beats)) == 2
    site.write("a.py", GUARDED)
    (site.skills / "b.py").unlink()
    site.call("a", 1, 0, result=0)
    assert (unsolved(beats), sorted(recoveries(beats))) == ([], ["deleted", "mended"])


def test_failures_that_differ_in_a_word_become_one_as_they_trickle_in(site, beats):
    with beats.workspace.store.write() as tx:
        tx.values.put("paused", True)
    for rooms in ("attic hall", "loft attic porch loft", "den barn shed yard", "lab gym lab"):
        for room in rooms.split():
            site.call("a", room, error=f"no lamp in {room}")
        beats.beat()
    assert (unsolved(beats), occurrences(beats)) == ([("runtime", "a", 13)], 13)


def test_replay_leaves_a_skill_alone_while_its_outage_lasts(site, beats):
    fail(site, "a", ZERO)
    fail(site, "abc")
    outage, fault = site.json("replay")["incidents"]
    assert (outage["kind"], outage["affected"]) == ("systemic", ["a.py", "b.py", "c.py"])
    assert fault["note"] == f"drafting is suspended while systemic incident {outage['id']} lasts"
    assert "affects a.py, b.py, c.py" in site.run("diagnose").out


def test_the_report_has_an_outage_in_place_of_the_incidents_that_it_absorbed(site, beats):
    for skill in "abc":
        fail(site, skill)
        beats.beat()
    report = site.json("report")
    assert (report["outcomes"]["incidents"], report["outcomes"]["failures"]) == (1, 3)
    assert [(it["kind"], it["failures"]) for it in report["broke"]] == [("systemic", 3)]


@pytest.mark.parametrize("skills", ["a", "abc"])
def test_an_incident_that_comes_back_takes_the_new_correlation_id(site, beats, skills):
    for request in ("req-1", "req-2"):
        for skill in skills:
            error = site.traceback(f"{skill}.py", "total /", DOWN)
            site.call(skill, 1, 0, error=error, request_id=request)
        beats.beat()
        beats.skip(900)
    opened = [entry.correlation_id for entry in beats.news if entry.event == "incident"]
    assert opened == ["req-1", "req-2"]


@pytest.mark.parametrize(("words", "affected"), [("a skill failed", ""), ("skill a failed", "a")])
def test_an_article_is_not_the_name_of_a_skill(site, beats, words, affected):
    site.say(words, "ERROR")
    assert [hit for _, hit, _ in unsolved(beats)] == [affected]
