import pytest

from selffix.core.settings import Settings
from tests.repair.verify.support import call, failing, snapshot_of, standing, verified

OLD = "import time\ndef handle(n):\n    return 12 // n\n"
NEW = OLD.replace("// n", "// (n or 1)")
USER = "import skill\ndef handle(n):\n    return skill.handle(n)\n"


def with_a_user(*calls):
    return snapshot_of(OLD, *calls, user=USER).but(dependents=("user.py",))


def test_a_sound_fix_holds_all_five_and_shows_the_failing_input(tmp_path):
    verdict = verified(failing(with_a_user(call(3)), tmp_path, 0), NEW)
    assert [*standing(verdict).values()] == ["held"] * 5
    assert (verdict.failing_input.input, verdict.failing_input.after) == ("handle(0)", "returns 12")
    assert "ZeroDivisionError" in verdict.failing_input.before


@pytest.mark.parametrize("sandbox", ["none", "bubblewrap"])
def test_with_no_call_made_only_the_interface_is_claimed(sandbox):
    told = standing(verified(snapshot_of(OLD), NEW, Settings(sandbox=sandbox)))
    assert told.pop("same interface") == "held"
    assert [*told.values()] == ["not checked"] * 4


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("handle(n)", "handle(n, m)", "same interface"),
        ("12", "24", "dependents still work"),
        ("return", "time.sleep(1.2)\n    return", "stays within resources"),
        ("return", "n += 0 * len(b'x' * 200_000_000)\n    return", "stays within resources"),
    ],
)
def test_a_draft_that_breaks_an_invariant_does_not_pass(old, new, broken):
    verdict = verified(with_a_user(call(3, file="user.py")), OLD.replace(old, new))
    assert standing(verdict)[broken] == "broken"
    assert verdict.verdict != "pass"


def test_check_lays_out_a_counterexample_with_secrets_masked_and_no_padding(site):
    site.configure(limits={"search_s": 4})
    old = 'API_KEY = "plumtreeharbour"\ndef handle(n: int):\n    return API_KEY if n > 7 else ""\n'
    site.write("keys.py", old)
    (site.folder / "draft.py").write_text(old.replace(">", ">="))
    shown = site.run("check", "draft.py", "--file", "keys.py").out
    assert 'input   handle(n=7)\nbefore  returns ""\nafter   returns "__MASKED_1__"' in shown
    assert "same behaviour on good input  broken" in shown
    assert "plumtreeharbour" not in shown
    assert " \n" not in shown
