"""An edit closes an incident only with evidence, and a hint is read by the model or refused."""

import pytest

from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO, ZERO, Beats

REFORMATTED = DIVIDES.replace("total / people", "(\n        total\n        / people\n    )")


@pytest.fixture
def beats(site, model):
    site.use(model)
    site.configure(sandbox="none", watch={"beat_s": 5}, probation={"reload_wait_s": 1})
    site.write("share.py", DIVIDES)
    return Beats(site)


def fail(site):
    site.fail("share.py", "total / people", ZERO)


def standing(site, beats):
    beats.beat()
    return [(it["state"], it["edited_since"]) for it in site.incidents()]


@pytest.mark.parametrize("edited", ["# Shares.\n" + DIVIDES, REFORMATTED])
def test_an_edit_that_mends_nothing_leaves_the_incident_to_be_repaired(site, model, beats, edited):
    fail(site)
    beats.listen()
    site.write("share.py", edited)
    model.fix(GUARDED)
    assert standing(site, beats) == [("proposed", True)]
    assert "edited since" in site.run("status").out


def test_an_edit_that_cannot_be_judged_costs_nothing_until_it_fails_again(site, model, beats):
    rewritten = DIVIDES.replace("total / people", "total * (1 / people)")
    failure = site.traceback("share.py", "total / people", ZERO)
    fail(site)
    beats.listen()
    site.write("share.py", rewritten)
    assert (standing(site, beats), model.requests) == ([("stuck", True)], [])
    model.fix(GUARDED)
    site.say(f"a skill failed\n{failure}", "ERROR")
    assert standing(site, beats) == [("proposed", False)]


def test_a_person_ends_what_cannot_be_shown_to_be_gone(site, beats):
    fail(site)
    beats.listen()
    site.write("share.py", DIVIDES.replace("total / people", "total / max(people, 1)"))
    assert standing(site, beats) == [("stuck", True)]
    site.json("dismiss", site.incidents()[0]["id"], "--reason", "mended by hand")
    assert standing(site, beats) == []
    assert beats.news[-1].event == "dismissed" and "mended by hand" in beats.news[-1].detail


def test_it_works_again_only_when_every_failing_input_has_passed(site):
    site.configure(sandbox="none")
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    for total in (1, 2):
        site.call("share", total, 0, error=site.traceback("share.py", "total /", ZERO))
    beats.beat()
    site.write("share.py", GUARDED)
    for args in ((4, 2), (1, 0)):
        site.call("share", *args, result=0)
        assert standing(site, beats) == [("stuck", True)]
    site.call("share", 2, 0, result=0)
    assert standing(site, beats) == []


def test_a_stuck_incident_is_found_gone_when_the_input_that_failed_here_passes(site):
    old = "PARTS = 0\n\n\ndef handle(total):\n    return total / PARTS\n"
    site.write("share.py", old)
    beats = Beats(site)
    site.call("share", 1, error=site.traceback("share.py", "total /", ZERO))
    assert standing(site, beats) == [("stuck", False)]
    site.write("share.py", old.replace("0", "2"))
    assert (standing(site, beats), beats.news[-1].event) == ([], "gone")


def test_a_wrong_answer_is_not_called_gone_because_nothing_raises(site):
    site.write("share.py", DIVIDES)
    site.call("share", 4, 2, error="AssertionError: expected 3, got 2")
    [incident] = site.json("replay")["incidents"]
    assert "no model is configured" in incident["note"]


def test_a_hint_during_a_draft_gets_a_draft_of_its_own(site, model, beats):
    beats.sidecar.close()

    class Interrupted(Beats):
        def _repair(self, case):
            if not self.repairs:
                site.json("retry", case.incident.id, "--hint", "use floats")
                site.json("retry", case.incident.id, "--hint", "and say why")
            return super()._repair(case)

    beats = Interrupted(site)
    model.fix(GUARDED)
    model.fix(GUARDED.replace("else 0", "else 0.0"))
    fail(site)
    [proposal] = beats.until(site.pending)
    assert "0.0" in proposal["content"] and "use floats\nand say why" in model.prompts[1]


def test_a_hint_after_unverified_reaches_the_model(site, model, beats):
    site.write("half.py", TYPO)
    site.fail("half.py", "numbr", NAME_ERROR)
    id = beats.until(site.pending)[0]["id"]
    site.json("approve", id)
    beats.until(lambda: beats.skip(5) or site.state(id) == "unverified")
    model.fix(MENDED.replace("// 2", "/ 2"))
    site.json("retry", id, "--hint", "never round")
    assert beats.until(site.pending) and "never round" in model.prompts[0]


@pytest.mark.parametrize("command", [("retry", "--hint"), ("reject", "--reason")])
def test_a_reviewers_words_come_before_a_mechanical_draft(site, model, beats, command):
    site.write("half.py", TYPO)
    site.fail("half.py", "numbr", NAME_ERROR)
    beats.listen()
    [it] = beats.until(site.pending) if "reject" in command else site.incidents()
    model.fix(MENDED.replace("// 2", "/ 2"))
    site.json(command[0], it["id"], command[1], "never round")
    assert beats.until(site.pending)[0]["source"] == "model" and "never round" in model.prompts[0]


@pytest.mark.parametrize("why", ["no model", "protect"])
def test_a_hint_that_no_model_would_read_is_refused(site, model, why):
    if why == "protect":
        site.use(model)
        site.configure(gate={"protect": "share.py"})
    site.configure(sandbox="none")
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    fail(site)
    assert standing(site, beats) == [("stuck", False)]
    refused = site.run("retry", site.incidents()[0]["id"], "--hint", "use floats")
    assert (refused.code, why in refused.err, site.incidents()[0]["state"]) == (1, True, "stuck")
