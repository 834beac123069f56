import pytest

from selffix.sidecar.upkeep import Upkeep
from tests.support.history import BROKEN, FIXED, History


@pytest.mark.parametrize(
    ("state", "name", "text", "stays"),
    [
        ("rejected", "state/.selffix-{}.tmp", FIXED, False),
        ("rejected", ".selffix-{}.tmp", BROKEN, False),
        ("rejected", "skills/deep/.selffix-{}.part.tmp", "x =", False),
        ("rejected", "skills/deep/.selffix-{}.tmp", "an edit", True),
        ("applying", "state/.selffix-{}.tmp", FIXED, True),
        ("rejected", ".selffix-00000000.tmp", FIXED, True),
        ("rejected", "state/.selffix-{}.held", FIXED, True),
    ],
)
def test_a_staging_file_goes_only_if_it_is_ours_and_spent(site, caplog, state, name, text, stays):
    history = History(site)
    history.fail("a", "deep/a.py")
    stage = site.folder / name.format(history.propose("a", state).id)
    stage.write_text(text)
    upkeep = Upkeep(history.workspace)
    for _ in range(2):
        upkeep.step()
        history.wait(7200)
    assert stage.exists() == stays
    assert caplog.text.count(f"{stage} holds an edit") == (text == "an edit")
