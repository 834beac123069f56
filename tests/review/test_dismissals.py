import pytest

from selffix.core.wording import DAY_S
from selffix.views.notify.notices import NoticeWriter
from tests.support.site import DIVIDES, MENDED, NAME_ERROR, TYPO, ZERO, Beats, until

OFFLINE = "ConnectionRefusedError: [Errno 111] Connection refused"


def fail(site, error=ZERO, file="share.py"):
    site.fail(file, "total / people", error)


def opened(site, error=ZERO):
    """A sidecar, and the id of its one incident, which is stuck."""
    site.configure(sandbox="none")
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    fail(site, error)
    beats.beat()
    [incident] = site.incidents()
    assert incident["state"] == "stuck"
    return beats, incident["id"]


def test_a_dismissed_incident_is_counted_across_a_restart_and_troubles_nobody(site):
    beats, id = opened(site)
    [shown] = site.json("dismiss", id, "--reason", "retired")["incidents"]
    assert (shown["dismissal"]["reason"], shown["dismissal"]["until"]) == ("retired", None)
    beats.close()

    beats = Beats(site)
    site.write("share.py", f"{DIVIDES}# an edit\n")
    for _ in range(4):
        fail(site)
    beats.skip(60)
    status = site.json("status")
    assert [(it["id"], it["count"]) for it in status["dismissed"]] == [(id, 5)]
    assert (status["incidents"], status["health"]["skills"], beats.repairs) == ([], "ok", 0)
    assert [it.event for it in beats.news if it.incident] == []
    assert "for good: retired" in site.run("status").out

    assert site.json("retry", id)["incidents"][0]["state"] == "open"
    beats.beat()
    assert (beats.repairs, site.json("status")["dismissed"]) == (1, [])


def test_news_that_was_not_yet_sent_is_dropped(site):
    beats, id = opened(site)
    [news] = [it for it in beats.news if it.event == "needs-a-person"]

    def notice():
        with beats.workspace.store.read() as tx:
            return NoticeWriter(site.settings, tx).notice(news)

    assert notice()
    site.json("dismiss", id)
    assert notice() is None


@pytest.mark.parametrize(("edit", "repairs"), [("", 1), ("# an edit\n", 2)])
def test_it_comes_back_in_time_and_is_tried_again_only_on_other_bytes(site, edit, repairs):
    beats, id = opened(site)
    site.json("dismiss", id, "--for", "7d")
    site.write("share.py", DIVIDES + edit)
    beats.skip(6 * DAY_S)
    assert site.incidents() == []
    beats.skip(2 * DAY_S)
    assert ([it["state"] for it in site.incidents()], beats.repairs) == (["stuck"], repairs)
    assert "returned" in [it.event for it in beats.news]


def test_a_person_is_asked_again_when_its_time_is_over(site):
    beats, id = opened(site)
    site.json("dismiss", id, "--for", "7d")
    beats.skip(8 * DAY_S)
    _, again = [it for it in beats.news if it.event == "needs-a-person"]
    with beats.workspace.store.read() as tx:
        notice = NoticeWriter(site.settings, tx).notice(again)
    assert "the time of its dismissal is over" in notice.facts[-1]


def test_an_empty_id_dismisses_nothing(site):
    _, id = opened(site)
    assert site.run("dismiss", "", "--json").json["error"]["code"] == "unknown-id"
    assert [it["id"] for it in site.incidents()] == [id]


def test_the_lost_fix_of_a_dismissed_incident_needs_nobody(site):
    site.configure(sandbox="none")
    id, beats = site.propose(), Beats(site)
    for command in ("approve", "confirm"):
        site.json(command, id)
    beats.beat()
    site.write("half.py", TYPO)
    beats.until(lambda: [it for it in site.json("report")["needs_a_person"] if it["id"] == id])
    for proposal in site.pending():
        site.json("reject", proposal["id"])
    site.json("dismiss", id)
    assert site.json("report")["needs_a_person"] == []
    assert site.json("status")["health"]["skills"] == "ok"


@pytest.mark.parametrize(
    ("command", "listed"), [("status", "incidents"), ("report", "needs_a_person")]
)
def test_it_comes_back_while_nothing_watches(site, command, listed):
    beats, id = opened(site)
    beats.close()
    site.json("dismiss", id, "--for", "0.1s")
    assert until(lambda: site.json(command)[listed])[0]["id"] == id


def test_an_outside_fault_stays_dismissed_through_an_outage_and_comes_back_undisputed(site):
    beats, id = opened(site, OFFLINE)
    site.json("dismiss", id)
    files = ("a.py", "b.py", "c.py", "share.py")
    for file in files:
        site.write(file, DIVIDES)
    beats.skip(60)
    for file in files:
        fail(site, OFFLINE, file)
    beats.beat()
    assert [it["kind"] for it in site.incidents()] == ["systemic"]
    assert site.json("show", id)["state"] == "dismissed"
    [back] = site.json("retry", id)["incidents"]
    assert (back["state"], back["repairable"]) == ("stuck", False)


@pytest.mark.parametrize(("recurs", "state"), [(False, "closed"), (True, "stuck")])
def test_an_incident_that_had_ended_comes_back_only_if_it_happened_again(site, recurs, state):
    beats, id = opened(site, OFFLINE)
    beats.skip(site.settings.triage.quiet_s)
    assert site.json("show", id)["state"] == "closed"
    site.json("dismiss", id)
    if recurs:
        fail(site, OFFLINE)
    beats.beat()
    assert site.incidents() == []
    assert site.json("retry", id)["incidents"][0]["state"] == state


def test_a_rejection_dismisses_in_the_same_step_or_does_neither(site):
    site.configure(sandbox="none")
    id = site.propose()
    assert f"`selffix reject {id} --dismiss`" in site.run("dismiss", id).err
    for length in ("soon", "0d", "-1d", "", "999999w"):
        assert site.run("reject", id, "--for", length).code == 2
    assert site.state(id) == "pending"

    rejected = site.json("reject", id, "--dismiss", "--reason", "retired")
    assert (rejected["state"], rejected["incident_now"]["state"]) == ("rejected", "dismissed")
    assert site.json("reject", id, "--dismiss", "--reason", "retired") == rejected
    assert "dismissed it for good" in site.run("replay").out


def test_a_rollback_leaves_the_incident_dismissed(site):
    site.configure(sandbox="none")
    id = site.propose()
    site.json("approve", id)
    assert f"`selffix confirm {id}`, or `selffix rollback {id}`" in site.run("dismiss", id).err
    for command in ("confirm", "dismiss"):
        site.json(command, id)
    assert site.json("rollback", id)["incident_now"]["state"] == "dismissed"


def test_a_repair_under_way_is_dropped_and_the_next_one_is_made(site, model):
    site.use(model)
    site.configure(sandbox="none")
    model.hang()
    site.write("share.py", DIVIDES)
    site.write("half.py", TYPO)
    site.watch()
    fail(site)
    until(lambda: model.prompts)
    site.json("dismiss", site.incidents()[0]["id"])
    site.fail("half.py", "numbr", NAME_ERROR)
    assert [it["content"] for it in until(site.pending)] == [MENDED]
    assert len(model.prompts) == 1
