"""Draft and verify: from a case to an offer, away from the store and the live folder."""

from collections.abc import Callable, Iterable, Iterator
from typing import get_args

from selffix.core.errors import RefusedError, SelffixError, UsageError
from selffix.core.records.drafts import Candidate, Case, Draft, Outcome
from selffix.core.records.verdicts import Finding, Proof, at_least
from selffix.core.settings import Settings
from selffix.core.text import unified_diff
from selffix.repair.draft import OverBudgetError, RepairContext, Rung, mechanical, memory, model
from selffix.repair.draft.allowance import Meter
from selffix.repair.draft.client import on_fallback
from selffix.repair.draft.context import one_line
from selffix.repair.draft.rungs import revert
from selffix.repair.gate.rules import unchangeable
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify import logged_line, verify
from selffix.repair.verify.reading import as_strict_as_the_log
from selffix.repair.verify.still_failing import still_fails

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
    work = RepairContext(case, as_strict_as_the_log(case, settings), sandbox, progress, meter)
    try:
        outcome = _attempt(work)
    except SelffixError as error:
        if isinstance(error, UsageError) and not work.allowance.spent.calls:
            raise
        outcome = _stopped_by(error)
    reason, refused = work.masker.mask(outcome.reason), tuple(work.refused)
    return outcome.but(reason=reason, refused=refused, deeds=work.allowance.deeds)


def _attempt(work: RepairContext) -> Outcome:
    case, settings = work.case, work.settings
    if not case.incident.repairable:
        reason = case.incident.advice or "no change to a skill would mend this failure"
        return Outcome(result="no-fix", reason=reason)
    if obstacle := unchangeable(case, settings):
        return Outcome(result="no-fix", reason=obstacle)
    fails = still_fails(case, work.sandbox, settings, reproduced=case.reproduced)
    if fails is False and not (case.insisted and case.hint):
        return Outcome(result="gone", reason=f"{case.file} no longer has this failure")
    if wait := _why_wait(case, fails):
        return Outcome(result="edited", reason=wait, reproduced=bool(fails))
    try:
        offer = _climb(work)
    except RefusedError as error:
        return _stopped_by(error).but(reproduced=bool(fails))
    if offer:
        return Outcome(result="offered", offer=offer, reproduced=bool(fails))
    return Outcome(result="no-fix", reason=_why_no_fix(work), reproduced=bool(fails))


def _why_wait(case: Case, fails: bool | None) -> str | None:
    """Why a file that someone may have mended gets no draft until it fails again."""
    if fails and case.check_only:
        return f"{case.file} was edited and still fails; `selffix retry` allows more proposals"
    if fails or case.insisted:
        return None
    if logged_line.is_in(case.original, case.incident) is False:
        change = f"the line that failed is not in {case.file} as it was logged"
    elif case.edited_since and (case.check_only or (case.refused and not case.hint)):
        change = f"{case.file} was edited after it last failed"
    else:
        return None
    return f"{change}, and nothing shows whether the failure is mended"


def _climb(work: RepairContext) -> Candidate | None:
    """A rung that is out of budget or of room does not bar those above it.

    An unproven draft is kept in hand while a higher rung may have one that can be proven.
    A reviewer's words put the model first, as no other rung reads them.
    """
    stop, offers = None, list[Candidate]()
    for rung in sorted(LADDER, key=lambda rung: not (work.case.hint and rung is model)):
        try:
            if offers and not _can_be_bettered(offers, rung):
                break
            offers += _offers(rung, work)
        except SelffixError as error:
            if offers:  # With one in hand, running out of model or budget is no failure.
                break
            if _ends_the_climb(error, work):
                raise
            stop = error
    if stop and not offers:
        raise stop
    return min(offers, key=lambda offer: _rank(offer, work.case), default=None)


def _ends_the_climb(error: SelffixError, work: RepairContext) -> bool:
    if isinstance(error, OverBudgetError) and error.shortfall.measure == "sandbox_s":
        return True  # No further draft could be checked.
    hint_unread = work.case.insisted and bool(work.case.hint) and not work.allowance.spent.calls
    return hint_unread or not isinstance(error, RefusedError)


def _can_be_bettered(offers: list[Candidate], rung: Rung) -> bool:
    """The model is not paid for a draft that could no more be proven than those in hand."""
    model_was_first = any(offer.draft.source == "model" for offer in offers)
    if rung is revert or model_was_first or not all(offer.verdict.unproven for offer in offers):
        return False
    return rung is not model or any(offer.verdict.fault_shown for offer in offers)


def _offers(rung: Rung, work: RepairContext) -> list[Candidate]:
    """The first few sound drafts. Where drafts cost nothing, unproven ones do not count."""
    offers: list[Candidate] = []
    try:
        for offer in _sound(rung(work), work):
            offers.append(offer)
            counted = [it for it in offers if rung is model or not it.verdict.unproven]
            if len(counted) == work.settings.drafting.candidates:
                break
    except SelffixError:
        if not offers:
            raise
    return offers


def _sound(drafts: Iterable[Draft], work: RepairContext) -> Iterator[Candidate]:
    for draft in drafts:
        if work.was_refused(draft.content):
            continue
        work.progress(f"checking a {draft.source} draft of {draft.file}")
        verdict = verify(work.case, draft, work.sandbox, work.settings)
        if verdict.verdict == "reject":
            grounds = [it for it in verdict.findings if it.severity == "reject"]
            work.refuse(draft.content, _objections(grounds), grounds[0].rule)
        else:
            yield Candidate(draft=draft, verdict=verdict)


def _rank(offer: Candidate, case: Case) -> tuple[bool, bool, int, int]:
    """A pass first, then a proven draft, then the best proof, then the smallest diff."""
    proofs_met = sum(at_least(offer.verdict.proof, proof) for proof in get_args(Proof))
    diff = unified_diff(case.file, case.original, offer.draft.content)
    return offer.verdict.verdict != "pass", bool(offer.verdict.unproven), -proofs_met, len(diff)


def _objections(findings: list[Finding]) -> str:
    return "\n".join(
        finding.rule + (f" (line {finding.line})" if finding.line else "") + f": {finding.message}"
        for finding in findings
    )


def _why_no_fix(work: RepairContext) -> str:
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
