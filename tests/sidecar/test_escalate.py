import pytest

from tests.support.site import DIVIDES, GUARDED, ZERO, Beats

RESTART = 'echo "$SELFFIX_FILE" >> restarts'
RUNGS = ("restart", "restart-failed", "quarantined", "needs-a-person")


def stuck(site, files=("share.py",), error=ZERO, **escalation):
    site.configure(sandbox="none", escalation=escalation)
    for file in files:
        site.write(file, DIVIDES)
    beats = Beats(site)
    fail(site, beats, files, error)
    return beats


def fail(site, beats, files=("share.py",), error=ZERO):
    beats.clock.skipped_s += 60
    for file in files:
        site.fail(file, "total / people", error)
    beats.beat()


def rungs(beats):
    with beats.workspace.store.read() as tx:
        return [entry.event for entry in tx.trail.between(0, tx.now, *RUNGS)]


def test_each_rung_is_taken_once_in_order_also_across_restarts(site):
    beats = stuck(site, restart=RESTART, quarantine=True)
    assert rungs(beats) == []
    fail(site, beats)
    site.fail("share.py", "total / people", ZERO)
    beats.beat()
    beats.skip(600)
    assert rungs(beats) == ["restart"]
    beats = Beats(site, beats.clock)
    fail(site, beats)
    assert not (site.skills / "share.py").exists()
    assert "`selffix release share.py`" in beats.news[-1].detail
    site.json("release", "share.py")
    fail(site, beats)
    assert rungs(beats) == ["restart", "quarantined", "needs-a-person"]
    note = site.json("show", beats.news[-1].incident)["note"]
    assert note.count("mend share.py") == 1 and "selffix retry" not in note
    assert ((site.folder / "restarts").read_text(), site.read("share.py")) == (
        "share.py\n",
        DIVIDES,
    )


def test_with_nothing_configured_a_person_is_asked_at_once(site):
    beats = stuck(site)
    advice = beats.news[-1].detail
    assert "mend share.py" in advice and "selffix retry" not in advice  # It has no model to ask.
    fail(site, beats)
    assert rungs(beats) == ["needs-a-person"]


def test_another_draft_is_suggested_where_a_model_could_write_it(site, model):
    site.use(model)
    for _ in range(4):
        model.fix(DIVIDES)
    beats = stuck(site)
    beats.until(lambda: rungs(beats))
    assert "selffix retry" in beats.news[-1].detail


def test_past_the_cap_on_restarts_a_person_is_asked_instead(site):
    files = ("share.py", "split.py")
    beats = stuck(site, files, restart="exit 7", restarts_per_hour=1)
    for _ in range(3):
        fail(site, beats, files)
    assert rungs(beats) == ["restart", "restart-failed", "needs-a-person", "needs-a-person"]
    details = " ".join(entry.detail for entry in beats.news if entry.event == "needs-a-person")
    assert "exited with 7" in details and "the cap of 1 an hour" in details


def test_a_skill_that_cannot_load_need_not_fail_again(site):
    site.configure(sandbox="none", escalation={"restart": RESTART})
    site.write("share.py", "def handle(:\n    ?? >>>>\n")
    beats = Beats(site)
    beats.beat()
    assert rungs(beats) == ["restart", "needs-a-person"]


@pytest.mark.parametrize("again", [True, False])
def test_a_load_failure_counts_against_a_restart_only_if_it_is_logged_again(site, again):
    site.configure(sandbox="none", escalation={"restart": RESTART})
    site.write("share.py", "total, people = 1, 0\nSHARE = total / people\n")
    beats = Beats(site)
    for _ in range(1 + again):
        site.fail("share.py", "total / people", ZERO, "<module>")
        beats.beat()
    beats.skip(60)
    assert rungs(beats) == ["restart", "needs-a-person"][: 1 + again]


@pytest.mark.parametrize("why", ["outage", "paused", "mended"])
def test_nothing_is_escalated(site, why):
    error = "ConnectionRefusedError: [Errno 111] refused" if why == "outage" else ZERO
    beats = stuck(site, error=error, restart=RESTART, quarantine=True)
    beats.clock.skipped_s += 60
    site.fail("share.py", "total / people", error)
    beats.listen()
    if why == "paused":
        site.run("pause")
    if why == "mended":
        site.write("share.py", GUARDED)
    beats.beat()
    assert rungs(beats) == []


@pytest.mark.parametrize("quoted", [True, False])
def test_a_failure_logged_after_the_quarantine_counts_against_the_same_incident(site, quoted):
    beats = stuck(site, quarantine=True)
    trace = site.traceback("share.py", "total / people", ZERO)
    fail(site, beats)
    beats.skip(60)
    site.say(trace if quoted else trace.replace("    return total / people\n", ""), "ERROR")
    beats.beat()
    assert rungs(beats) == ["quarantined", "needs-a-person"]
    assert [(i["file"], i["count"], i["state"]) for i in site.incidents()] == [
        ("share.py", 3, "stuck")
    ]


@pytest.mark.parametrize(
    ("budget", "why"), [({}, "refused"), ({"calls_per_incident": 1}, "calls_per_incident")]
)
def test_a_person_is_asked_after_a_rollback_leaves_no_fix_or_no_budget(site, model, budget, why):
    site.use(model)
    site.configure(budget=budget, reload={"command": "true"})
    for _ in range(4):
        model.fix(GUARDED)
    beats = stuck(site)
    id = site.pending()[0]["id"]
    site.json("approve", id)
    site.fail("share.py", "total / people", "TypeError: not a number")
    beats.until(lambda: rungs(beats))
    assert (site.state(id), rungs(beats)) == ("rolled-back", ["needs-a-person"])
    assert why in beats.news[-1].detail
