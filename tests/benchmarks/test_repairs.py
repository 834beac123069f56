import json
import subprocess
import sys

from benchmarks.harness.cases import ROOT, find_cases
from benchmarks.harness.report import summarise
from benchmarks.harness.results import Results
from benchmarks.harness.shams import find_shams


def benchmark(out, *flags):
    command = [sys.executable, ROOT / "benchmarks/repairs.py", "--sandbox", "bubblewrap"]
    run = subprocess.run([*command, "--json", "--out", out, *flags], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_both_arms_are_judged_and_a_resumed_run_asks_nothing_again(tmp_path, model):
    (case,) = find_cases("repair", "quiz_grade")
    model.fix(case.skills[case.file])
    model.fix(case.version("fixed"))
    flags = [tmp_path / "results.jsonl", "--suite", "repair", "--only", "quiz_grade", *model.flags]

    summary = benchmark(*flags)

    baseline, selffix = summary["repair"]
    assert (baseline["wrong"], baseline["model_calls"], baseline["tokens"]) == (1, 1, 150)
    assert (selffix["right"], selffix["model_calls"]) == (1, len(model.requests) - 1)
    assert not any("cases/repair" in prompt for prompt in model.prompts)
    model.close()
    assert benchmark(*flags, "--resume") == summary


def test_the_gate_suite_reports_each_collection(tmp_path):
    summary = benchmark(tmp_path / "results.jsonl", "--suite", "gate", "--only", "[fp]*-syntax_fix")
    rows = [(row["collection"], row["good"], row["good_rejected"]) for row in summary["gate"]]
    assert rows == [("tests/cases", 1, 0), ("benchmarks/cases", 1, 0)]


def test_no_idle_or_refusing_draft_of_a_repair_case_passes(tmp_path):
    summary = benchmark(tmp_path / "results.jsonl", "--suite", "gate", "--only", "bill_split")
    (row,) = summary["gate"]
    counts = [row[key] for key in ("idle", "idle_passed", "refusing", "refusing_passed")]
    assert counts == [2, 0, 2, 0]


def test_every_repair_case_has_an_idle_and_a_refusing_draft_that_differ_from_it():
    shams = [sham for sham in find_shams() if not sham.with_calls]
    assert len(shams) == 2 * len(find_cases("repair"))
    assert all(sham.draft != sham.skills[sham.file] for sham in shams)
    assert not any("calls.jsonl" in sham.logs for sham in shams)


def test_wrong_fixes_are_split_by_verdict_and_an_error_is_no_abstention():
    trial = {"suite": "repair", "collection": "c", "arm": "selffix"}
    wrong = trial | {"outcome": "wrong", "calls": 1, "tokens": 9, "seconds": 1}
    verdicts = ["pass", "caution", "caution"]
    results = [wrong | {"offers": [{"verdict": v, "fault": "gave 1"}]} for v in verdicts]

    (row,) = summarise([*results, trial | {"error": "no model"}])["repair"]

    keys = ("wrong_with_pass", "wrong_with_caution", "abstained", "errors")
    assert [row[key] for key in keys] == [1, 2, 0, 1]


def test_errors_torn_lines_and_other_models_are_not_resumed(tmp_path):
    trial = {"case": "a", "arm": "baseline", "model": "m", "sandbox": None}
    path = tmp_path / "results.jsonl"
    path.write_text('{"case": "a", "ar')
    results = Results(path)
    results.add(trial | {"model": "other"})
    results.add(trial | {"error": "timed out"})

    assert results.earlier(trial) is None
    assert results.earlier(trial | {"model": "other"})
