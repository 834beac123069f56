from types import SimpleNamespace

import pytest

from selffix.records.verdicts import Verdict
from selffix.review.policy import may_apply


@pytest.mark.parametrize(
    ("source", "ruling", "proof", "kept", "needed", "applies"),
    [
        ("mechanical", "pass", "loads", False, "loads", True),
        ("mechanical", "pass", "loads", False, "reproduced", False),
        ("mechanical", "pass", "parsed", False, "parsed", False),
        ("mechanical", "caution", "reproduced", True, "loads", False),
        ("model", "pass", "reproduced", False, "loads", False),
        ("model", "pass", "reproduced", True, "loads", True),
    ],
)
def test_what_is_applied_unasked(source, ruling, proof, kept, needed, applies):
    verdict = Verdict(verdict=ruling, proof=proof, kept_behaviour=kept)
    assert may_apply(SimpleNamespace(source=source, verdict=verdict), needed) is applies
