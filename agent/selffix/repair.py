"""Draft and verify: from a case to an offer, away from the store and the live folder."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import get_args

from selffix.diff import unified_diff
from selffix.draft import OverBudgetError, Rung, Work, mechanical, memory, model, revert
from selffix.draft.allowance import Meter
from selffix.draft.client import on_fallback
from selffix.draft.work import one_line
from selffix.errors import RefusedError, SelffixError, UsageError
from selffix.gate import unchangeable
from selffix.records.drafts import Case, Draft, Offer, Outcome
from selffix.records.verdicts import Proof, Verdict, at_least
from selffix.sandboxes.base import Sandbox
from selffix.settings import Settings
from selffix.verify import still_fails, verify
from selffix.verify.reading import as_strict_as_the_log

LADDER: tuple[Rung, ...] = (memory, mechanical, model, revert)


def repair(
    case: Case,
    settings: Settings,
    sandbox: Sandbox,
    progress: Callable[[str], None],
    meter: Meter | None = None,
) -> Outcome:
    """Offer a draft from the lowest rung that has a sound one, within the case's allowance.

    A dead model or sandbox is an outcome. Only a wrong setting raises, as a UsageError, and
    only while nothing has been spent.
    """
    settings = on_fallback(settings) if case.use_fallback else settings
    work = Work(case, as_strict_as_the_log(case, settings), sandbox, progress, meter)
    try:
        outcome = _attempt(work)
    except SelffixError as error:
        if isinstance(error, UsageError) and not work.allowance.spent.calls:
            raise
        outcome = _stopped_by(error)
    reason, refused = work.masker.mask(outcome.reason), tuple(work.refused)
    return outcome.but(reason=reason, refused=refused, deeds=work.allowance.deeds)


def _attempt(work: Work) -> Outcome:
    case, settings = work.case, work.settings
    if not case.incident.repairable:
        reason = case.incident.advice or "no change to a skill would mend this failure"
        return Outcome(result="no-fix", reason=reason)
    if obstacle := unchangeable(case, settings):
        return Outcome(result="no-fix", reason=obstacle)
    fails = still_fails(case, work.sandbox, settings)
    if fails is False:
        return Outcome(result="gone", reason=f"{case.file} no longer has this failure")
    if fails is None and case.edited_since:
        return Outcome(result="gone", reason=f"{case.file} was edited after it last failed")
    if offer := _climb(work):
        return Outcome(result="offered", offer=offer)
    return Outcome(result="no-fix", reason=_why_no_fix(work))


def _climb(work: Work) -> Offer | None:
    """A rung that is out of budget or of room does not bar those above it."""
    stop = None
    for rung in LADDER:
        try:
            if offer := _best(rung(work), work):
                return offer
        except RefusedError as error:
            if isinstance(error, OverBudgetError) and error.shortfall.measure == "sandbox_s":
                raise  # No further draft could be checked.
            stop = error
    if stop:
        raise stop
    return None


def _best(drafts: Iterable[Draft], work: Work) -> Offer | None:
    """Of the first few sound drafts: a pass, then the best proof, then the smallest diff."""
    offers: list[Offer] = []
    try:
        for offer in islice(_sound(drafts, work), work.settings.drafting.candidates):
            offers.append(offer)
    except SelffixError:
        if not offers:  # With one in hand, running out of model or budget is no failure.
            raise
    return min(offers, key=lambda offer: _rank(offer, work.case), default=None)


def _sound(drafts: Iterable[Draft], work: Work) -> Iterator[Offer]:
    for draft in drafts:
        if work.was_refused(draft.content):
            continue
        work.progress(f"checking a {draft.source} draft of {draft.file}")
        verdict = verify(work.case, draft, work.sandbox, work.settings)
        if verdict.verdict == "reject":
            work.refuse(draft.content, _objections(verdict))
        else:
            yield Offer(draft=draft, verdict=verdict)


def _rank(offer: Offer, case: Case) -> tuple[bool, int, int]:
    proofs_met = sum(at_least(offer.verdict.proof, proof) for proof in get_args(Proof))
    diff = unified_diff(case.file, case.original, offer.draft.content)
    return offer.verdict.verdict != "pass", -proofs_met, len(diff)


def _objections(verdict: Verdict) -> str:
    return "\n".join(
        finding.rule + (f" (line {finding.line})" if finding.line else "") + f": {finding.message}"
        for finding in verdict.findings
        if finding.severity == "reject"
    )


def _why_no_fix(work: Work) -> str:
    if not work.settings.model:
        turned_down = any(refusal.by != "selffix" for refusal in work.case.refused)
        lack = "the fix was turned down," if turned_down else "no mechanical fix worked"
        return f"{lack} and no model is configured; name one with --model"
    return f"every draft was refused, the last because: {one_line(work.refused[-1].reason)}"


def _stopped_by(error: SelffixError) -> Outcome:
    if isinstance(error, OverBudgetError):
        return Outcome(result="over-budget", reason=error.message, shortfall=error.shortfall)
    if isinstance(error, RefusedError):
        return Outcome(result="no-fix", reason=error.message)
    return Outcome.unavailable(error)
