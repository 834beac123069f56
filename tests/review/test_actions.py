"""Reading a proposal, editing it, and asking for another."""

import pytest

from selffix.core.errors import RefusedError
from selffix.review import actions, edits
from selffix.sidecar.attempts import declare_model
from selffix.store.workspace import Workspace
from selffix.views import queries
from tests.support.site import MENDED, NAME_ERROR, TYPO, Beats


@pytest.fixture
def workspace(site):
    site.configure(sandbox="none")
    return Workspace.claim(site.settings)


def events(workspace, id):
    return [entry["event"] for entry in queries.proposal(workspace, id)["timeline"]]


def change_incident(workspace, id, **changes):
    with workspace.store.write() as tx:
        ticket = actions.known_ticket(tx, id)
        tx.tickets.put(ticket.but(incident=ticket.incident.but(**changes)))


def test_the_queue_goes_by_how_bad_each_incident_is_now(site, workspace):
    site.write("other.py", TYPO)
    site.fail("other.py", "numbr", NAME_ERROR)
    site.propose()
    older, newer = (proposal["id"] for proposal in queries.proposals(workspace))
    change_incident(workspace, newer, count=40)
    assert [(it["id"], it["count"]) for it in queries.proposals(workspace, "pending")] == [
        (newer, 40),
        (older, 1),
    ]


def test_an_edit_keeps_the_files_bom_and_line_endings(site, workspace):
    id = site.propose("\ufeff" + TYPO.replace("\n", "\r\n"))
    assert edits.edit(workspace, id, "reviewer", MENDED).id == id

    edited = edits.edit(workspace, id, "reviewer", f"{MENDED}# Checked.\n")
    assert edited.fix.content == "\ufeff" + f"{MENDED}# Checked.\n".replace("\n", "\r\n")
    assert (edited.fix.source, site.state(id)) == ("person", "stale")


def test_an_edit_never_buries_a_change_made_since_the_draft(site, workspace):
    id = site.propose()
    site.write("half.py", f"{TYPO}# Another's work.\n")
    with pytest.raises(RefusedError, match="it is stale"):
        edits.edit(workspace, id, "reviewer", f"{MENDED}# Checked.\n")


def test_another_draft_is_asked_for_wholly_or_not_at_all(site, workspace):
    id = site.propose()
    change_incident(workspace, id, repairable=False)
    with pytest.raises(RefusedError, match="no draft can mend"):
        actions.redraft(workspace, id, "reviewer", "round up")
    assert site.state(id) == "pending"

    change_incident(workspace, id, repairable=True)
    with pytest.raises(RefusedError, match="no model is configured"):
        actions.redraft(workspace, id, "reviewer", "round up")
    assert site.state(id) == "pending"

    declare_model(workspace.store, workspace.settings.but(model="the sidecar's"))
    assert actions.redraft(workspace, id, "reviewer", "round up").state == "rejected"
    with workspace.store.read() as tx:
        ticket = actions.known_ticket(tx, id)
    assert (ticket.state, ticket.hint) == ("open", "round up")


def test_a_timeline_has_the_incidents_entries_until_the_proposal_ends(site, workspace):
    beats = Beats(site)
    site.write("half.py", TYPO)
    site.fail("half.py", "numbr", NAME_ERROR)
    id = beats.until(lambda: queries.proposals(workspace, "pending"))[0]["id"]
    actions.redraft(workspace, id, "reviewer", "")
    assert events(workspace, id) == ["incident", "drafting", "proposed", "rejected"]
    [stuck] = beats.until(lambda: [it for it in site.incidents() if it["state"] == "stuck"])
    assert stuck["note"].startswith("the fix was turned down")
