from types import SimpleNamespace

import pytest

from selffix.core.records.verdicts import Verdict
from selffix.review.policy import may_apply, why_kept


@pytest.mark.parametrize(
    ("source", "ruling", "proof", "kept", "needed", "applies"),
    [
        ("mechanical", "pass", "loads", False, "loads", True),
        ("mechanical", "pass", "loads", False, "reproduced", False),
        ("mechanical", "pass", "parsed", False, "parsed", False),
        ("mechanical", "caution", "reproduced", True, "loads", False),
        ("model", "pass", "reproduced", False, "loads", False),
        ("model", "pass", "reproduced", True, "loads", True),
        ("agent", "pass", "reproduced", True, "loads", False),
    ],
)
def test_what_is_applied_unasked(source, ruling, proof, kept, needed, applies):
    verdict = Verdict(verdict=ruling, proof=proof, kept_behaviour=kept, statically_proven=True)
    assert may_apply(SimpleNamespace(source=source, verdict=verdict), needed) is applies


def test_a_pass_that_the_first_release_stored_without_proof_is_unproven_and_not_applied():
    verdict = Verdict.model_validate_json('{"verdict": "pass", "proof": "loads", "findings": []}')
    assert (verdict.verdict, verdict.unproven.severity) == ("caution", "caution")
    assert not may_apply(SimpleNamespace(source="mechanical", verdict=verdict), "loads")


def fix_of(source, ruling="pass", incident="one"):
    verdict = Verdict(verdict=ruling, proof="reproduced")
    return SimpleNamespace(source=source, verdict=verdict, incident=SimpleNamespace(id=incident))


@pytest.mark.parametrize(
    ("pending", "new", "replaced"),
    [
        (fix_of("agent"), fix_of("agent"), True),
        (fix_of("model", "caution"), fix_of("agent"), True),
        (fix_of("mechanical"), fix_of("agent", "caution"), False),
        (fix_of("agent", incident="other"), fix_of("agent"), False),
        (fix_of("person", "caution"), fix_of("agent"), False),
        (fix_of("revert", "caution"), fix_of("agent"), False),
        (fix_of("agent"), fix_of("person", "caution"), True),
    ],
)
def test_which_pending_fix_a_new_one_may_replace(pending, new, replaced):
    assert (why_kept(pending, new) is None) is replaced
