"""Draft and verify: from a case to an offer, away from the store and the live folder."""

from collections.abc import Callable, Iterable

from selffix.draft import OverBudgetError, Rung, Work, mechanical, model
from selffix.draft.revert import revert
from selffix.draft.work import one_line
from selffix.errors import RefusedError, SelffixError, UsageError
from selffix.gate import unchangeable
from selffix.records.drafts import Case, Draft, Offer, Outcome
from selffix.records.verdicts import Verdict
from selffix.sandboxes.base import Sandbox
from selffix.settings import Settings
from selffix.verify import still_fails, verify

LADDER: tuple[Rung, ...] = (mechanical, model, revert)


def repair(
    case: Case, settings: Settings, sandbox: Sandbox, progress: Callable[[str], None]
) -> Outcome:
    """Offer the first draft that is not rejected, spending no more than the case allows.

    A dead model or sandbox is an outcome. Only a wrong setting raises, as a UsageError, and
    only while nothing has been spent.
    """
    work = Work(case, settings, progress)
    try:
        outcome = _attempt(work, sandbox)
    except SelffixError as error:
        if isinstance(error, UsageError) and not work.allowance.spent.calls:
            raise
        outcome = _stopped_by(error)
    reason, refused = work.masker.mask(outcome.reason), tuple(work.refused)
    record = {"reason": reason, "refused": refused, "spent": work.allowance.spent}
    return outcome.model_copy(update=record)


def _attempt(work: Work, sandbox: Sandbox) -> Outcome:
    case, settings = work.case, work.settings
    if not case.incident.repairable:
        reason = case.incident.advice or "no change to a skill would mend this failure"
        return Outcome(result="no-fix", reason=reason)
    if obstacle := unchangeable(case, settings):
        return Outcome(result="no-fix", reason=obstacle)
    fails = still_fails(case, sandbox, settings)
    if fails is False:
        return Outcome(result="gone", reason=f"{case.file} no longer has this failure")
    if fails is None and case.edited_since:
        return Outcome(result="gone", reason=f"{case.file} was edited after it last failed")
    if offer := _climb(work, sandbox):
        return Outcome(result="offered", offer=offer)
    return Outcome(result="no-fix", reason=_why_no_fix(work))


def _climb(work: Work, sandbox: Sandbox) -> Offer | None:
    """A rung that is out of budget or of room does not bar those above it."""
    stop = None
    for rung in LADDER:
        try:
            if offer := _first_sound(rung(work), work, sandbox):
                return offer
        except (OverBudgetError, RefusedError) as error:
            stop = error
    if stop:
        raise stop
    return None


def _first_sound(drafts: Iterable[Draft], work: Work, sandbox: Sandbox) -> Offer | None:
    for draft in drafts:
        if work.was_refused(draft.content):
            continue
        work.progress(f"checking a {draft.source} draft of {draft.file}")
        verdict = verify(work.case, draft, sandbox, work.settings)
        if verdict.verdict != "reject":
            return Offer(draft=draft, verdict=verdict)
        work.refuse(draft.content, _objections(verdict))
    return None


def _objections(verdict: Verdict) -> str:
    return "\n".join(
        finding.rule + (f" (line {finding.line})" if finding.line else "") + f": {finding.message}"
        for finding in verdict.findings
        if finding.severity == "reject"
    )


def _why_no_fix(work: Work) -> str:
    if not work.settings.model:
        return "no mechanical fix worked and no model is configured; name one with --model"
    return f"every draft was refused, the last because: {one_line(work.refused[-1].reason)}"


def _stopped_by(error: SelffixError) -> Outcome:
    if isinstance(error, OverBudgetError):
        return Outcome(result="over-budget", reason=error.message)
    if isinstance(error, RefusedError):
        return Outcome(result="no-fix", reason=error.message)
    return Outcome(result="unavailable", reason=error.message, error_code=error.code)
