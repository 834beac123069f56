"""Faults that a text log names without their input, and that a static check can find."""

import pytest

from selffix.core.settings import Settings
from tests.repair.verify.support import SETTINGS, failing, rules, snapshot_of, verified

NO_SANDBOX = Settings(sandbox="none")
BODY = "def handle(n):\n    size = n * 2\n    return {'size': json.dumps(size)}\n"
IMPORTED = "import json\n" + BODY


def logged(text, folder):
    snapshot = failing(snapshot_of(text), folder, 1)
    return snapshot.but(incident=snapshot.incident.but(inputs=()))


def starting(text, statement):
    return text.replace("    size =", f"    {statement}\n    size =")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (BODY, IMPORTED),
        (IMPORTED.replace("(size)", "(sise)"), IMPORTED),
        (IMPORTED.replace("size = n * 2", "size = true"), IMPORTED.replace("n * 2", "True")),
        (IMPORTED.replace("(n):", "(n)"), IMPORTED),
        (IMPORTED.replace("return", "retrun"), IMPORTED),
        (IMPORTED.replace("n * 2", "'%s %s' % (n,)"), IMPORTED.replace("n * 2", "'%s' % (n,)")),
    ],
)
def test_a_fault_that_is_found_before_and_not_after_is_a_pass(tmp_path, old, new):
    verdict = verified(logged(old, tmp_path), new, NO_SANDBOX)
    assert (verdict.verdict, verdict.proof, verdict.statically_proven) == ("pass", "parsed", True)
    assert verified(snapshot_of(old), new, NO_SANDBOX).verdict == "pass"


@pytest.mark.parametrize(
    "draft",
    [
        "json = None\n" + BODY,
        "json = 3\n" + BODY,
        "from os import *\n" + BODY,
        starting(BODY, "global json"),
        BODY.replace("json.dumps(size)", "None"),
        BODY.replace("json.dumps(size)", "size"),
        BODY.replace("{'size': json.dumps(size)}", "{'error': f'no size {size}'}"),
        BODY.replace("size)}", "size)}  # noqa"),
        starting(IMPORTED, "if n is not None:\n        return None"),
        starting(IMPORTED, "if n is not None:\n        raise ValueError('refused')"),
        IMPORTED.replace("    return", "    if n is None:\n        return"),
    ],
)
def test_a_draft_that_only_contents_the_linter_does_not_pass(tmp_path, draft):
    verdict = verified(logged(BODY, tmp_path), draft, NO_SANDBOX)
    assert verdict.verdict != "pass"
    assert not verdict.statically_proven


@pytest.mark.parametrize(
    ("use", "right", "wrong"),
    [
        ("datetime.now()", "from datetime import datetime", "import datetime"),
        ("time.sleep(0)", "import time", "from time import time"),
        ("glob('*')", "from glob import glob", "import glob"),
        ("ceil(sqrt(n))", "from math import ceil, sqrt", "from math import ceil"),
    ],
)
def test_an_import_must_serve_the_line_that_missed_it(tmp_path, use, right, wrong):
    old = BODY.replace("json.dumps(size)", use)
    snapshot = logged(old, tmp_path)
    assert verified(snapshot, f"{right}\n{old}", NO_SANDBOX).verdict == "pass"
    assert verified(snapshot, f"{wrong}\n{old}", NO_SANDBOX).verdict != "pass"


@pytest.mark.parametrize("settings", [NO_SANDBOX, SETTINGS])
@pytest.mark.parametrize(
    ("broken", "mended", "ruling"),
    [
        ("if not n\n        n = 1", "if not n:\n        n = 1", "pass"),
        ("if not n\n        n = 1", "if n:\n        n = 1", "caution"),
        ("if not n\n        n = 1", "# if not n\n    #     n = 1", "caution"),
        ("// twice n", "# twice n", "pass"),
        ("var m = n", "m = n", "pass"),
    ],
)
def test_a_syntax_error_is_not_mended_by_dropping_code(tmp_path, settings, broken, mended, ruling):
    snapshot = logged(starting(IMPORTED, broken), tmp_path)
    assert verified(snapshot, starting(IMPORTED, mended), settings).verdict == ruling


def test_an_import_that_fails_is_not_mended_by_putting_it_off(tmp_path):
    failing_line = "from collections import Mapping"
    snapshot = logged(f"{failing_line}\n{IMPORTED}", tmp_path)
    assert "only moved" in verified(snapshot, starting(IMPORTED, failing_line)).unproven.message


def test_a_draft_in_which_the_linter_still_finds_the_fault_is_rejected(tmp_path):
    verdict = verified(logged(BODY, tmp_path), starting(BODY, "_seen = True"), NO_SANDBOX)
    assert (verdict.verdict, rules(verdict)) == ("reject", ["still-fails"])


def test_mending_another_fault_than_the_logged_one_proves_nothing(tmp_path):
    old = BODY.replace("n * 2", "2 // (n - 1)")
    verdict = verified(logged(old, tmp_path), "import json\n" + old)
    assert (rules(verdict), verdict.fault_shown) == (["unproven"], False)
    assert "call records" in verdict.unproven.message.lower()


def test_a_file_that_loads_again_but_turns_every_call_away_is_unproven(tmp_path):
    snapshot = logged(IMPORTED.replace("(n):", "(n)"), tmp_path)
    verdict = verified(snapshot, starting(IMPORTED, "if n is not None:\n        return None"))
    assert (rules(verdict), verdict.proof) == (["unproven"], "loads")


def test_unproven_is_no_rule_that_can_be_turned_off():
    with pytest.raises(ValueError, match="unproven"):
        Settings(gate={"rules": {"unproven": "off"}})
