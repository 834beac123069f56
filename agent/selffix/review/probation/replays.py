"""Replay the inputs seen during probation in the sandbox, on both the original and the fix."""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import JsonValue

from selffix.core.errors import RefusedError, SelffixError
from selffix.core.records.drafts import Usage
from selffix.core.records.incidents import Call, Incident, is_error_result
from selffix.core.records.proposals import Fix, Replay
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.repair.gate.change import DraftChange
from selffix.repair.input_files import with_copies
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.snapshot import covering, snapshot_of
from selffix.repair.verify.checks.tracing import traced
from selffix.repair.verify.experiment import callable_of, load_steps
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_in_turns
from selffix.repair.verify.match_failure import is_logged
from selffix.repair.verify.protocol import Answer, ProbeStep
from selffix.repair.verify.rewrite import Rewrite
from selffix.skills.catalog import Catalog
from selffix.store.budget.breaches import report_breaches
from selffix.store.workspace import Workspace

log = logging.getLogger("selffix")

_CHOOSES = regex(r"[ (](?:if|and|or|\?) |&&|\|\||\?\?")
"""A trace cannot tell which way a condition within a line went."""


def replay(workspace: Workspace, fix: Fix, calls: Sequence[Call]) -> dict[str, Replay]:
    """Return each call's result by its digest: `unknown` with no sandbox or no budget."""
    unknown: dict[str, Replay] = {call.digest: "unknown" for call in calls}
    try:
        return unknown | _run(workspace, fix, calls)
    except (SelffixError, NoRecordError) as error:
        log.warning("the fix of %s is judged without a replay: %s", fix.file, error)
        return unknown


@contextmanager
def _charged(workspace: Workspace, fix: Fix) -> Iterator[None]:
    """Count the time to the day's budget, and not to what the incident has left for repairs."""
    settings = workspace.settings
    with workspace.store.write() as tx:
        if cap := report_breaches(tx, settings).no_drafts:
            raise RefusedError("over-budget", f"budget.{cap.name} is spent")
        longest = Usage(sandbox_s=settings.limits.time_s)
        reservation = tx.spending.reserve(f"probation of {fix.incident.id}", longest)
    started = time.monotonic()
    try:
        yield
    finally:
        with workspace.store.write() as tx:
            tx.spending.settle(reservation, Usage(sandbox_s=time.monotonic() - started))


def _run(workspace: Workspace, fix: Fix, calls: Sequence[Call]) -> dict[str, Replay]:
    settings = workspace.settings
    live = snapshot_of(Catalog(settings), fix.blamed, fix.incident, changing=fix.files)
    snapshot = covering(live.but(files=live.files | fix.originals), fix.files)
    calls, sandbox = callable_of(calls, snapshot), open_sandbox(settings, log.debug)
    if not (calls and sandbox.runs_code):
        return {}
    loads, calls = load_steps(snapshot), [with_copies(it, settings, live.files) for it in calls]
    steps = (*loads, *(ProbeStep.calling(call, trace=True) for call in calls))
    rewrite = Rewrite(DraftChange(snapshot, fix.draft, settings))
    # A run traces one file. Only a success needs its trace, of each file that could turn it away.
    watched = [rewrite, *(it for it in rewrite.others if it.change.file in snapshot.dependents)]
    watched = [it for it in watched if it is rewrite or it.refusals]
    runs = [(it, traced(snapshot, it.change.file, steps)) for it in watched]
    if all(call.error for call in calls):
        runs = [(rewrite, ProbeRun(steps=steps))]
    replays: dict[str, Replay] = {}
    for watching, run in runs:
        with _charged(workspace, fix):
            [before], [after] = run_in_turns(snapshot, fix.changes, run, 2, sandbox, settings)
        mocked = any(answer.stood_in for answer in before)
        for call, old, new in zip(calls, before[len(loads) :], after[len(loads) :], strict=True):
            if new.absent:
                continue
            if call.error:
                result = _of_failure(snapshot, call.error, old, new, mocked)
            else:
                result = _of_success(watching, fix.incident, old, new, mocked)
            if call.digest not in replays or result == "turned-away":
                replays[call.digest] = result
    return replays


def _of_success(
    rewrite: Rewrite, incident: Incident, old: Answer, new: Answer, mocked: bool
) -> Replay:
    if not _answers(old):
        return "mended" if _fails(old) and is_logged(rewrite.change.snapshot, old) else "unknown"
    refused = new.ok and new.lines.left & rewrite.refusals & rewrite.exits
    if refused and _value(old) and _value(old) != _value(new) and not mocked:
        return "turned-away"
    return "mended" if _ran_the_failing_line(rewrite, incident, old, new) else "worked"


def _ran_the_failing_line(rewrite: Rewrite, incident: Incident, old: Answer, new: Answer) -> bool:
    """Whether the original got through that line, and the fix through what took its place."""
    line = incident.line
    if not line or incident.file != rewrite.change.snapshot.file or line not in old.lines.finished:
        return False
    text = rewrite.change.old.line(line).strip()
    if not text.startswith(incident.source_line or "") or _CHOOSES.search(text):
        return False
    heirs = rewrite.successors(line, rewrite.missing)
    left_early = new.lines.left & (rewrite.exits - heirs)
    return _answers(new) and bool(new.lines.finished & heirs) and not left_early


def _of_failure(snapshot: Snapshot, logged: str, old: Answer, new: Answer, mocked: bool) -> Replay:
    if _answers(old):
        # A fix may rightly refuse what a stand-in for the host gives it.
        return "broken" if _fails(new) and not mocked else "worked"
    if not _fails(old):
        return "unknown"
    if is_logged(snapshot, old) or not (old.fails_like(new) or mocked):
        return "failed"
    # Or both stumble over the sandbox, before they get to what failed in the host.
    return "failed-alike" if old.ok or str(old.message)[:80] in logged else "unknown"


def _answers(answer: Answer) -> bool:
    return answer.ok and not _returns_error(answer)


def _fails(answer: Answer) -> bool:
    """Whether the call failed by itself, and not for want of something in the sandbox."""
    return _returns_error(answer) or (answer.outcome == "raised" and not answer.lacks)


def _returns_error(answer: Answer) -> bool:
    return answer.ok and is_error_result(_value(answer))


def _value(answer: Answer) -> JsonValue:
    """None for a result that is no JSON."""
    try:
        value: JsonValue = json.loads(answer.result or "null")
    except ValueError:
        return None
    return value
