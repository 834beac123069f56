"""Ask the sandbox what the original does with the inputs that a fix on trial was given."""

import json
import logging
from collections.abc import Sequence

from selffix.cases import subject_of
from selffix.catalog import Catalog
from selffix.errors import SelffixError
from selffix.records.incidents import Call, is_error_result
from selffix.records.proposals import Fix, Replay
from selffix.records.verdicts import Subject
from selffix.sandboxes import open_sandbox
from selffix.settings import Settings
from selffix.verify.blame import is_logged
from selffix.verify.experiment import callable_of, load_steps
from selffix.verify.job import NoRecordError, Run, run_in_turns
from selffix.verify.steps import Answer, Step

log = logging.getLogger("selffix")


def replay(settings: Settings, fix: Fix, calls: Sequence[Call]) -> dict[str, Replay]:
    """By the digest of each call. With no sandbox that works, every one is `unknown`."""
    unknown: dict[str, Replay] = {call.digest: "unknown" for call in calls}
    try:
        return unknown | _run(settings, fix, calls)
    except (SelffixError, NoRecordError) as error:
        log.warning("the fix of %s is judged without a replay: %s", fix.file, error)
        return unknown


def _run(settings: Settings, fix: Fix, calls: Sequence[Call]) -> dict[str, Replay]:
    live = subject_of(Catalog(settings), fix.file, fix.incident)
    subject = live.but(files=live.files | {fix.file: fix.original})
    calls, sandbox = callable_of(calls, subject), open_sandbox(settings, log.debug)
    if not (calls and sandbox.runs_code):
        return {}
    loads = load_steps(subject)
    run = Run(steps=(*loads, *(Step.calling(call, trace=True) for call in calls)))
    [before], [after] = run_in_turns(subject, fix.content, run, 2, sandbox, settings)
    mocked = any(answer.stood_in for answer in before)
    answers = zip(calls, before[len(loads) :], after[len(loads) :], strict=True)
    return {call.digest: _compare(subject, call, old, new, mocked) for call, old, new in answers}


def _compare(subject: Subject, call: Call, old: Answer, new: Answer, mocked: bool) -> Replay:
    if _answers(old):
        # A fix may rightly refuse what a stand-in for the host gives it.
        return "broken" if _fails(new) and not mocked else "worked"
    if not _fails(old):
        return "unknown"
    if call.error is None:
        return "mended" if is_logged(subject, old) else "unknown"
    if is_logged(subject, old) or not (old.fails_like(new) or mocked):
        return "failed"
    # Or both stumble over the sandbox, before they get to what failed in the host.
    return "failed-alike" if old.ok or str(old.message)[:80] in call.error else "unknown"


def _answers(answer: Answer) -> bool:
    return answer.ok and not _returns_error(answer)


def _fails(answer: Answer) -> bool:
    """By itself, and not for want of something in the sandbox."""
    return _returns_error(answer) or (answer.outcome == "raised" and not answer.lacks)


def _returns_error(answer: Answer) -> bool:
    try:
        return answer.ok and is_error_result(json.loads(answer.result or "null"))
    except ValueError:
        return False
