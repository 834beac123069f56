import pytest

from selffix.core.errors import RefusedError
from selffix.repair.verify import verify
from selffix.review.actions import reject
from selffix.review.edits import edit
from selffix.review.policy import may_apply
from selffix.store.workspace import Workspace
from tests.support.site import MENDED, TYPO


def test_a_persons_draft_replaces_the_pending_one_only_if_it_is_sound(site):
    site.configure(sandbox="none")
    first = site.propose()
    workspace = Workspace.join(site.settings)
    for draft, why in [(TYPO + "def (", "syntax|parse"), (TYPO, "that version already")]:
        with pytest.raises(RefusedError, match=why):
            edit(workspace, first, "someone", draft)
    assert site.state(first) == "pending"
    own = edit(workspace, first, "someone", MENDED.replace("// 2", "// 2  # Whole."))
    assert [(p["id"], p["source"]) for p in site.pending()] == [(own.id, "person")]
    assert (own.fix.verdict.verdict, may_apply(own.fix, "loads")) == ("pass", False)


@pytest.mark.parametrize(("action", "state"), [("reject", "rejected"), ("edit", "stale")])
def test_an_edit_yields_to_a_decision_made_during_its_check(site, monkeypatch, action, state):
    site.configure(sandbox="none")
    id, workspace = site.propose(), Workspace.join(site.settings)
    theirs = f"{MENDED}# Theirs.\n"

    def decided_meanwhile(*arguments):
        monkeypatch.setattr("selffix.repair.verify.verify", verify)
        {"reject": reject, "edit": edit}[action](workspace, id, "another", theirs)
        return verify(*arguments)

    monkeypatch.setattr("selffix.repair.verify.verify", decided_meanwhile)
    with pytest.raises(RefusedError, match=f"cannot edit {id}: it is {state}"):
        edit(workspace, id, "someone", f"{MENDED}# Mine.\n")
    assert [it["content"] for it in site.pending()] == [theirs] * (action == "edit")
