import os
from unittest import mock

import pytest

from selffix.core.errors import UnavailableError
from selffix.review.quarantine import quarantine
from selffix.sidecar import listener
from selffix.sidecar.dispatch import Dispatcher
from selffix.sidecar.skills_folder import SkillsFolder
from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO, ZERO, Beats


def typo_fails(site):
    site.write("half.py", TYPO)
    beats = Beats(site)
    site.fail("half.py", "numbr", NAME_ERROR)
    return beats


def division_fails(site, model):
    site.use(model)
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    site.fail("share.py", "total / people", ZERO)
    return beats


def test_a_repeated_failure_is_one_incident_with_one_proposal(site):
    beats = typo_fails(site)
    beats.beat()
    site.fail("half.py", "numbr", NAME_ERROR)
    beats.beat()
    assert [(i["count"], i["state"]) for i in site.incidents()] == [(2, "proposed")]
    assert ([p["content"] for p in site.pending()], beats.repairs) == ([MENDED], 1)


def test_drafting_waits_while_someone_may_be_typing(site):
    site.configure(watch={"settle_s": 1000})
    beats = typo_fails(site)
    beats.beat()
    assert "may be typing" in site.incidents()[0]["note"]
    os.utime(site.skills / "half.py", (1e9, 1e9))
    assert beats.until(site.pending)


def test_drafting_waits_for_a_git_rebase(site):
    (site.folder / ".git/rebase-merge").mkdir(parents=True)
    beats = typo_fails(site)
    beats.beat()
    assert (beats.repairs, "rebase" in site.incidents()[0]["note"]) == (0, True)
    (site.folder / ".git/rebase-merge").rmdir()
    assert beats.until(site.pending)


def test_pause_holds_drafting_and_loses_no_incident(site):
    site.json("pause")
    beats = typo_fails(site)
    beats.beat()
    assert (beats.repairs, len(site.incidents())) == (0, 1)
    site.json("resume")
    assert beats.until(site.pending)


def test_a_failure_that_a_person_has_mended_gets_no_draft(site):
    beats = typo_fails(site)
    beats.listen()
    site.write("half.py", MENDED)
    beats.beat()
    assert (site.incidents(), site.json("history")["proposals"]) == ([], [])


def test_a_stale_proposal_is_drafted_again_from_the_new_bytes(site):
    beats = typo_fails(site)
    beats.beat()
    site.write("half.py", TYPO + "# mine\n")
    (proposal,) = beats.until(site.pending)
    assert proposal["content"] == MENDED + "# mine\n"


def test_the_next_draft_hears_why_the_reviewer_refused(site, model):
    beats = division_fails(site, model)
    model.fix(GUARDED)
    model.fix(GUARDED.replace("else 0", "else 0.0"))
    (first,) = beats.until(site.pending)
    site.json("reject", first["id"], "--reason", "shares are always floats")
    (second,) = beats.until(site.pending)
    assert "else 0.0" in second["content"]
    assert "shares are always floats" in model.prompts[1]


def test_a_fault_that_cannot_be_mended_costs_three_calls_until_a_person_retries(site, model):
    beats = division_fails(site, model)
    for _ in range(3):
        model.reply("I cannot help with that.")
    for _ in range(3):
        beats.beat()
        site.fail("share.py", "total / people", ZERO)
        beats = Beats(site)
    (incident,) = site.incidents()
    assert (incident["state"], len(model.requests)) == ("stuck", 3)
    model.fix(GUARDED)
    site.json("retry", incident["id"], "--hint", "see the docstring")
    assert beats.until(site.pending)
    assert "see the docstring" in model.prompts[-1]


@pytest.mark.parametrize(
    ("cap", "state"), [("calls_per_incident", "stuck"), ("calls_per_day", "open")]
)
def test_a_cap_is_not_passed_and_only_the_daily_one_lifts_by_itself(site, model, cap, state):
    site.configure(budget={cap: 1})
    beats = division_fails(site, model)
    model.reply("Perhaps.")
    beats.beat()
    assert (site.incidents()[0]["state"], len(model.requests)) == (state, 1)


def test_an_incident_outlasts_a_model_that_is_down(site, model):
    site.configure(watch={"retry_s": 0.01})
    beats = division_fails(site, model)
    model.error(401)
    model.fix(GUARDED)
    assert beats.until(site.pending)[0]["content"] == GUARDED
    assert beats.repairs == 2


def test_an_outage_gets_advice_and_no_repair(site, model):
    site.use(model)
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    site.fail("share.py", "total / people", "ConnectionRefusedError: [Errno 111] refused")
    beats.beat()
    (incident,) = site.incidents()
    assert (incident["note"], beats.repairs) == (incident["advice"], 0)
    assert model.requests == []


def test_a_reading_that_could_not_be_committed_is_read_again(site, monkeypatch):
    def full_disk(*_):
        raise UnavailableError("store", "database or disk is full")

    beats = typo_fails(site)
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(listener, "take_in", full_disk)
        beats.beat()
    beats.beat()
    assert [incident["count"] for incident in site.incidents()] == [1]


def test_auto_applies_a_mechanical_fix_and_leaves_an_unproven_model_draft(site, model):
    site.configure(auto="loads")
    site.write("half.py", TYPO)
    beats = division_fails(site, model)
    model.fix(GUARDED)
    site.fail("half.py", "numbr", NAME_ERROR)
    beats.until(lambda: len(site.json("history")["proposals"]) == 2)
    assert (site.read("half.py"), site.read("share.py")) == (MENDED, DIVIDES)


def test_a_fix_that_was_turned_down_does_not_return_through_another_incident(site):
    site.write("half.py", TYPO.replace("number / 2", "numbr / 2"))
    beats = Beats(site)
    for code in ("numbr // 2", "numbr / 2"):
        site.fail("half.py", code, NAME_ERROR)
    site.json("reject", beats.until(site.pending)[0]["id"])
    beats.until(lambda: [incident["state"] for incident in site.incidents()] == ["stuck"] * 2)
    assert len(site.json("history")["proposals"]) == 1


def drafted(beats):
    return [entry.file for entry in beats.news if entry.event == "drafting"]


def test_repairs_go_in_order_of_impact(site):
    site.configure(sandbox="none")
    for file in ("rare.py", "often.py", "slow.py"):
        site.write(file, DIVIDES)
    beats = Beats(site)
    site.json("pause")
    for _ in range(5):
        site.say("skill slow timed out", "ERROR")
    for file in ("rare.py", "often.py", "often.py"):
        site.fail(file, "total / people", ZERO)
    site.write("unparsed.py", "def handle(:\n    ?? >>>>\n")
    beats.beat()
    site.json("resume")
    beats.until(lambda: beats.repairs == 4)
    assert drafted(beats) == ["unparsed.py", "often.py", "rare.py", "slow.py"]


def test_drafting_waits_while_the_skill_is_in_an_outage(site):
    site.configure(sandbox="none")
    files = ("half.py", "third.py", "fourth.py")
    for file in files:
        site.write(file, TYPO)
    beats = Beats(site)
    for file in files:
        site.fail(file, "number / 2", "ConnectionRefusedError: [Errno 111] refused")
    site.fail("half.py", "numbr", NAME_ERROR)
    beats.beat()
    assert (drafted(beats), "suspended" in site.incidents()[-1]["note"]) == ([], True)
    beats.skip(900)
    assert drafted(beats) == ["half.py"]


def test_drafting_waits_while_the_skill_is_in_quarantine(site):
    site.configure(sandbox="none")
    beats = typo_fails(site)
    beats.listen()
    with beats.workspace.store.read() as tx:
        (ticket,) = tx.tickets.unsolved()
    quarantine(beats.workspace, ticket.incident)
    beats.beat()
    assert (drafted(beats), site.incidents()[0]["note"]) == ([], "half.py is in quarantine")
    site.json("release", "half.py")
    assert beats.until(site.pending)


@pytest.mark.parametrize(("settle_s", "state"), [(0, "proposed"), (1000, "open")])
def test_status_goes_on_naming_the_change_and_the_way_back(site, settle_s, state):
    site.configure(sandbox="none", watch={"settle_s": settle_s})
    site.write("half.py", MENDED)
    beats = Beats(site)
    site.write("half.py", TYPO)
    site.fail("half.py", "numbr", NAME_ERROR)
    beats.beat()
    (incident,) = site.incidents()
    assert (incident["state"], incident["note"].count("`selffix revert")) == (state, 1)
    assert sum(entry.event in ("waiting", "drafting") for entry in beats.news) == 1


def test_each_fix_of_a_fix_spends_the_first_budget_until_it_is_gone(site, model):
    site.configure(sandbox="none", budget={"calls_per_incident": 3}, probation={"reload_wait_s": 1})
    site.configure(watch={"beat_s": 5})
    beats = division_fails(site, model)
    for nothing in ("0", "0.0", "False"):
        model.fix(GUARDED.replace("else 0", f"else {nothing}"))
        site.json("approve", beats.until(site.pending)[0]["id"])
        beats.skip(5)
        site.fail("share.py", "total / people", "TypeError: not a number")
    beats.beat()
    (spent,) = (entry for entry in beats.news if entry.event == "budget")
    opened = [entry.incident for entry in beats.news if entry.event == "incident"]
    assert (len(set(opened)), len(model.requests)) == (4, 3)
    assert (spent.incident, spent.facts["budget"]) == (opened[-1], opened[0])


def test_a_healed_fix_that_is_overwritten_again_and_again_is_remembered_but_not_for_ever(
    site, model
):
    site.configure(sandbox="none", budget={"proposals_per_incident": 3}, watch={"beat_s": 300})
    beats = division_fails(site, model)
    model.fix(GUARDED)
    for _ in range(3):
        site.json("approve", beats.until(site.pending)[0]["id"])
        site.say("reloaded share")
        site.call("share", 1, 0, result=0)
        beats.beat()
        beats.skip(300)
        site.write("share.py", DIVIDES)
        site.fail("share.py", "total / people", ZERO)
    beats.beat()
    sources = [entry.facts["source"] for entry in beats.news if entry.event == "proposed"]
    assert (sources, len(model.requests)) == (["model", "memory", "memory"], 1)
    assert sum(entry.event == "drift" for entry in beats.news) == 3
    assert "proposals_per_incident" in site.incidents()[0]["note"]


def test_an_incident_whose_sandbox_time_is_spent_waits_for_a_person(site):
    site.configure(budget={"sandbox_s_per_incident": 59}, limits={"time_s": 60})
    beats = typo_fails(site)
    beats.beat()
    caps = [entry.facts["cap"] for entry in beats.news if entry.event == "budget"]
    assert (caps, site.incidents()[0]["state"]) == (["sandbox_s_per_incident"], "stuck")
    assert "sandbox-run" not in [entry.event for entry in beats.news]


def test_incidents_that_only_wait_cost_no_more_reads_than_one(site):
    site.configure(sandbox="none", watch={"settle_s": 1000})
    beats, reads = Beats(site), []
    skills = SkillsFolder(site.settings, beats.clock.monotonic)
    dispatcher, store = Dispatcher(beats.workspace, skills, submit=None), beats.workspace.store
    for files in (["a.py"], ["b.py", "c.py"]):
        for file in files:
            site.write(file, DIVIDES)
        beats.skip(2)
        for file in files:
            site.fail(file, "total / people", ZERO)
        beats.beat()
        with mock.patch.object(store, "read", wraps=store.read) as read:
            dispatcher.step()
        reads.append(read.call_count)
    assert ["typing" in it["note"] for it in site.incidents()] == [True] * 3
    assert reads[0] == reads[1]


def test_a_call_that_the_hosts_shutdown_cut_off_is_repaired_only_if_it_recurs(site):
    site.write("share.py", DIVIDES)

    def repairable_after(times):
        for _ in range(times):
            site.fail("share.py", "total / people", "RuntimeError: Session is closed")
        return [it["repairable"] for it in site.json("diagnose")["incidents"]]

    assert (repairable_after(1), repairable_after(site.settings.pain.rejections)) == (
        [False],
        [True],
    )
