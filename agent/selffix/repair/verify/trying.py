"""Run a test or scratch code for a model, and report on it in words."""

from collections.abc import Callable, Mapping
from textwrap import indent
from typing import NamedTuple

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.cases import LOADING, Shown, ending_of, shown_in, why_not_shown
from selffix.repair.verify.harness import run_of, run_test
from selffix.repair.verify.job import NoRecordError
from selffix.repair.verify.protocol import Answer, CaseAnswer

_MOST_CASES = 12
_NO_CASES = "The test has no case: write functions named `test_...`, or a plain script."


class TriedTest(NamedTuple):
    """What a test showed."""

    reproduces: bool
    """The original fails some case as logged."""
    report: str


def try_test(
    snapshot: Snapshot, text: str, changes: Mapping[str, str], sandbox: Sandbox, settings: Settings
) -> TriedTest:
    """Run a test on the original and, if there are `changes`, on the files with them."""
    changes = {file: new for file, new in changes.items() if new != snapshot.files.get(file)}
    runs = [run_of(snapshot, it, settings) for it in ([{}, changes] if changes else [{}])]
    try:
        original, *edited = run_test(snapshot, text, runs, sandbox, settings)
    except NoRecordError as lost:
        return TriedTest(False, f"The test did not finish: {lost}.")
    shown = shown_in(snapshot, original.cases, trusted=False)
    verb = "reproduces" if shown else "does NOT reproduce"
    fault = "wrong answer" if snapshot.report else f"logged failure{_logged(snapshot)}"
    lines = [f"The test {verb} the {fault}.", "On the original:"]
    lines += _report(original, lambda case: _on_original(snapshot, case, shown.get(case.name)))
    for answer in edited:
        lines += ["With your edits:", *_report(answer, _with_edits)]
    return TriedTest(bool(shown), "\n".join(lines))


class TriedReport(NamedTuple):
    """Whether the skill fails its reporter's test, or None if that cannot be told; and why."""

    fails: bool | None
    why: str


def try_report(snapshot: Snapshot, sandbox: Sandbox, settings: Settings) -> TriedReport:
    """Run the test that came with a report on the files as they are."""
    if not ((test := snapshot.reporters_test) and sandbox.runs_code):
        return TriedReport(None, "there is no test, or no sandbox that runs code")
    try:
        [answer] = run_test(
            snapshot, test.text, [run_of(snapshot, {}, settings)], sandbox, settings
        )
    except NoRecordError as lost:
        return TriedReport(None, f"it did not finish: {lost}")
    if shown := shown_in(snapshot, answer.cases, trusted=True):
        return TriedReport(True, str(next(iter(shown.values()))))
    if not answer.ok:
        return TriedReport(None, f"it did not finish: {answer}")
    if troubled := next((it for it in answer.cases if it.outcome != "passed"), None):
        return TriedReport(None, f"in {troubled.name}, {why_not_shown(snapshot, troubled)}")
    if not any(entry.function != "<module>" for it in answer.cases for entry in it.entries):
        return TriedReport(None, "it passes without calling any of the skill's code")
    return TriedReport(False, f"{snapshot.file} passes it as it is")


def run_code(
    snapshot: Snapshot, code: str, changes: Mapping[str, str], sandbox: Sandbox, settings: Settings
) -> str:
    """Run code as a test would run, on the files with these `changes`, and return its output."""
    try:
        [answer] = run_test(
            snapshot, code, [run_of(snapshot, changes, settings)], sandbox, settings
        )
    except NoRecordError as lost:
        return f"The code did not finish: {lost}."
    if not answer.ok or len(answer.cases) != 1:
        return "\n".join(_report(answer, _with_edits))
    [case] = answer.cases
    parts = (answer.output.rstrip(), case.traceback or case.message)
    return "\n".join(filter(None, parts)) or "The code ran, and printed nothing."


def _logged(snapshot: Snapshot) -> str:
    if (it := snapshot.incident) is None:
        return ""
    return f" ({it.summary}{f', at {it.file} line {it.line}' if it.line else ''})"


def _report(answer: Answer, judged: Callable[[CaseAnswer], str]) -> list[str]:
    if not answer.ok:
        return [f"The run did not finish: {answer}."]
    cases = [it for it in answer.cases if it.name != LOADING or it.outcome != "passed"]
    lines = []
    for case in cases[:_MOST_CASES]:
        lines.append(f"- {case.name}: {judged(case)}")
        output = case.output.strip() if case.name != LOADING else ""
        details = (case.traceback.rstrip(), output and f"Output:\n{output}")
        lines += [indent(it, "    ") for it in details if it]
    return lines or [_NO_CASES]


def _on_original(snapshot: Snapshot, case: CaseAnswer, shown: Shown | None) -> str:
    if shown:
        return f"reproduces: {shown}"
    if case.outcome == "passed" and case.entries and not any(it.by_test for it in case.failures):
        return f"an ordinary case; it {_with_edits(case)}"
    return f"does not count, as {why_not_shown(snapshot, case)}"


def _with_edits(case: CaseAnswer) -> str:
    caught = [str(it) for it in case.failures if it.id != case.ended_by and it.crash]
    note = f"; raised in the skill, and caught: {'; '.join(caught[:3])}" if caught else ""
    return ending_of(case) + note
