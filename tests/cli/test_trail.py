import pytest

from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import Ticket
from selffix.store.workspace import Workspace

STORY = ["incident", "model-call", "sandbox-run", "proposed", "probation"]


@pytest.fixture(autouse=True)
def _two_stories(site):
    site.configure(secrets={"values": ["hunter2hunter2"]})
    fault = {"skill": "a", "file": "a.py", "kind": "runtime", "summary": "", "repairable": True}
    with Workspace.claim(site.settings).store.write() as tx:
        for id, thread in (("aa11", "req-7"), ("aa22", None)):
            incident = Incident(id=id, correlation_id=thread, count=1, **fault)
            tx.tickets.put(Ticket(incident=incident, budget=id))
        for event in STORY:
            tx.trail.add(event, incident="aa11", proposal="bb33" if event in STORY[3:] else None)
        tx.trail.add("incident", "sent hunter2hunter2 \x1b[2J", incident="aa22")


@pytest.mark.parametrize("id", ["req-7", "aa11", "aa1", "bb33"])
def test_any_id_of_a_story_gives_all_of_it(site, id):
    entries = site.json("trail", id)["entries"]
    assert [(e["event"], e["correlation_id"]) for e in entries] == [(e, "req-7") for e in STORY]


def test_the_latest_entries_are_masked_text_and_admit_to_a_missing_id(site):
    shown, printed = site.json("trail", "--limit=2"), site.run("trail").out
    assert [entry["correlation_id"] for entry in shown["entries"]] == ["req-7", None]
    assert shown["more"]
    assert "the host gave no correlation id" in printed
    assert r"sent __MASKED_1__ \x1b[2J" in printed


@pytest.mark.parametrize(("id", "problem"), [("aa", "several ids"), ("%", "no id")])
def test_an_id_that_names_no_one_story_is_refused(site, id, problem):
    result = site.run("trail", id)
    assert (result.code, problem in result.err) == (2, True)
