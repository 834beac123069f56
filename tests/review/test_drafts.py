import pytest

from selffix.errors import RefusedError
from selffix.review.drafts import propose
from selffix.review.policy import may_apply
from selffix.workspace import Workspace
from tests.support.site import MENDED, TYPO


def test_a_persons_draft_replaces_the_pending_one_only_if_it_is_sound(site):
    site.configure(sandbox="none")
    first = site.propose()
    workspace, incident = Workspace.join(site.settings), site.pending()[0]["incident"]
    for draft, why in [(TYPO + "def (", "syntax|parse"), (TYPO, "that version already")]:
        with pytest.raises(RefusedError, match=why):
            propose(workspace, incident, draft, "person", "someone")
    assert site.state(first) == "pending"
    own = propose(
        workspace, incident, MENDED.replace("// 2", "// 2  # Whole."), "person", "someone"
    )
    assert [(p["id"], p["source"]) for p in site.pending()] == [(own.id, "person")]
    assert (own.fix.verdict.verdict, may_apply(own.fix, "loads")) == ("pass", False)
    site.json("approve", own.id)
    with pytest.raises(RefusedError, match="roll it back first"):
        propose(workspace, incident, MENDED, "person", "someone")
