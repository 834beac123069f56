"""A replay that succeeds is proof only if the change mends the code that failed."""

import pytest

from selffix.core.records.incidents import Call, Incident
from selffix.core.records.verdicts import Snapshot
from tests.repair.verify.support import call, failing, rules, snapshot_of, verified
from tests.support.lisp import FILE, logged, org, skill

SHARE = "def handle(n):\n    total = 12\n    return total // n\n"
STORE = "SEEN = []\ndef handle(n):\n    total = 12\n    SEEN.append(total // n)\n"
ROW = "def handle(row):\n    total = 12\n    return total * row['size']\n"
MEAN = """def handle(rows):
    total = 0
    for row in rows:
        total += row['size']
    return total / len(rows)
"""
CLOCK = "def handle(text):\n    total = 60\n    h, m = text.split(':')\n    return h * total + m\n"
STEEP = "TEAS = {'green': 2}\ndef handle(tea):\n    total = 60\n    return TEAS[tea] * total\n"
LEVEL = "SEEN = []\ndef handle(new, old='1'):\n    total = 12\n    SEEN.append(float(new))\n"
DICE = "import random\n" + SHARE.replace("// n", "// n + random.SystemRandom().random()")


def starting(text, *lines):
    return text.replace("    total =", "".join(f"    {line}\n" for line in lines) + "    total =")


def caught(text, answer):
    head, last = text.rstrip().rsplit("\n", 1)
    return f"{head}\n    try:\n    {last}\n    except ZeroDivisionError:\n        return {answer}\n"


@pytest.mark.parametrize(
    ("old", "given", "new"),
    [
        (SHARE, 0, starting(SHARE, "if not n:", "    return None")),
        (SHARE, 0, SHARE.replace("// n", "// (\n        n\n        or 1\n    )")),
        (SHARE, 0, caught(SHARE, "total")),
        (STORE, None, starting(STORE, "if n is None:", "    return")),
        (ROW, {"name": "a"}, starting(ROW, "if 'size' not in row: return 0")),
        (MEAN, [], starting(MEAN, "if not rows:", "    return 'Nothing yet.'")),
        (MEAN, [{"size": "2.5"}], MEAN.replace("row['size']", "float(row['size'])")),
        (CLOCK, "7", starting(CLOCK, "if ':' not in text:", "    return text * 60")),
        (STEEP, "red", starting(STEEP, "if tea not in TEAS:", "    return 'No such tea.'")),
        (LEVEL, "off", starting(LEVEL, "if new.isalpha():", "    return")),
        (DICE, 0, DICE.replace("// n", "// max(n, 1)")),
    ],
)
def test_a_right_fix_is_reproduced_with_no_good_call(tmp_path, old, given, new):
    verdict = verified(failing(snapshot_of(old), tmp_path, given), new)
    assert (verdict.verdict, verdict.proof) == ("pass", "reproduced")


@pytest.mark.parametrize(
    ("old", "good", "new"),
    [
        (SHARE, (), starting(SHARE, "if n is not None:", "    return 0")),
        (SHARE, (), SHARE.replace("total // n", "None if n is not None else total // n")),
        (SHARE, (), SHARE.replace("total // n", "7 if n is not None else total // n")),
        (SHARE, (), SHARE.replace("total // n", "None")),
        (SHARE, [call(3, result=4)], caught(SHARE, "{'error': 'it failed'}")),
        (SHARE, [call(3, result=4)], caught(SHARE, "''")),
        (STORE, [call(3)], starting(STORE, "if isinstance(n, int):", "    return")),
        (STORE, [call(3)], STORE.replace("    SEEN.a", "    if n is None:\n        SEEN.a")),
    ],
)
def test_a_draft_that_avoids_the_work_or_hides_the_error_is_unproven(tmp_path, old, good, new):
    verdict = verified(failing(snapshot_of(old, *good), tmp_path, 0), new)
    assert ("unproven" in rules(verdict), verdict.proof) == (True, "loads")


@pytest.mark.parametrize(
    ("old", "given", "was", "now"),
    [
        (MEAN, [], "/ len(rows)", "* len(rows)"),
        (MEAN, [{"size": "2.5"}], "row['size']", "len(str(row['size']))"),
        (MEAN, [{"size": "2.5"}], "total = 0", "total, rows = 0, [{'size': 0}]"),
        (STORE, 0, "total // n", "total"),
        (LEVEL, "off", "float(new)", "float(old)"),
        (LEVEL, "off", "total = 12", "if isinstance(new, str):\n        return"),
    ],
)
def test_with_no_good_call_a_draft_must_keep_the_values_and_answers(tmp_path, old, given, was, now):
    verdict = verified(failing(snapshot_of(old), tmp_path, given), old.replace(was, now))
    assert ("unproven" in rules(verdict), verdict.proof) == (True, "loads")


def test_a_replay_that_succeeds_for_another_reason_than_the_change_is_unproven(tmp_path):
    by_size = "len(open(__file__).readlines()) - 5"
    old = SHARE.replace("// n", f"// ({by_size})") + "def other():\n    return 1\n"
    snapshot = failing(snapshot_of(old), tmp_path, 0)
    for new in (old.replace("return 1", "one = 1\n    return one"), starting(old, "_seen = True")):
        assert "runs no changed line" in verified(snapshot, new).unproven.message


@pytest.mark.parametrize(
    ("setting", "proof"),
    [("int(float('2.0'))", "reproduced"), ("None", "loads"), ("exit(0) or int('2.0')", "parsed")],
)
def test_a_file_must_load_by_doing_what_failed(tmp_path, setting, proof):
    old = "SIZE = int('2.0')\n" + SHARE
    verdict = verified(failing(snapshot_of(old), tmp_path), old.replace("int('2.0')", setting))
    assert (verdict.proof, verdict.verdict == "pass") == (proof, proof == "reproduced")


SCRIPT = '#!/bin/bash\nset -e\ntotal=12\necho "$((total / $1))"\n'


@pytest.mark.parametrize(
    ("guard", "proof"),
    [
        ('[ "$1" != 0 ] || { echo 0; exit 0; }', "reproduced"),
        ('[ -z "$1" ] || { echo 0; exit 0; }', "loads"),
        ('[ -z "$1" ] || { echo "no share" >&2; exit 1; }', "loads"),
    ],
)
def test_a_shell_script_must_still_get_to_the_line_that_failed(guard, proof):
    file, old = "share/run.sh", SCRIPT
    incident = Incident(
        id="a",
        skill="share",
        file=file,
        kind="runtime",
        summary="",
        message='total / 0: division by 0 (error token is "0")',
        count=1,
        repairable=True,
        inputs=(Call(file=file, function="__main__", args=("0",), error="failed"),),
    )
    snapshot = Snapshot(file=file, files={file: old}, incident=incident)
    verdict = verified(snapshot, old.replace("total=12", f"{guard}\ntotal=12"))
    assert (verdict.proof, verdict.verdict == "pass") == (proof, proof == "reproduced")


@pytest.mark.parametrize(
    ("body", "proof"),
    [
        ("(if (zerop n)\n      0\n      (/ 12 n))", "reproduced"),
        ("(when (zerop n) (return-from share nil))\n  (/ 12 n)", "reproduced"),
        ("(when n (return-from share 0))\n  (/ 12 n)", "loads"),
        ("(if n nil (/ 12 n))", "loads"),
        ("(if n\n      0\n      (/ 12 n))", "loads"),
        ("(handler-case (/ 12 n) (division-by-zero () nil))", "loads"),
    ],
)
def test_a_lisp_function_must_still_get_to_the_form_that_failed(body, proof):
    given = Call(file=FILE, function="share", args=(0,), error="failed")
    words = "arithmetic error DIVISION-BY-ZERO signalled Operation was (/ 12 0)."
    snapshot = skill(
        org("(defun share (n)\n  (/ 12 n))"), logged("runtime", words).but(inputs=(given,))
    )
    verdict = verified(snapshot, org(f"(defun share (n)\n  {body})"))
    assert (verdict.proof, verdict.verdict == "pass") == (proof, proof == "reproduced")


def test_a_function_that_sbcl_reports_as_missing_is_proven_without_an_input():
    old = org("(defun size (n)\n  (count-them n))")
    snapshot = skill(old, logged("runtime", "The function COUNT-THEM is undefined."))
    assert verified(snapshot, old.replace("count-them", "length")).verdict == "pass"
    assert verified(snapshot, old.replace("(count-them n)", "(and n nil)")).verdict != "pass"
