"""Repair a case: climb the ladder of draft sources, cheapest first, and verify each draft.

Nothing here touches the store or the live skills folder.
"""

from collections.abc import Callable
from typing import get_args

from selffix.core.errors import RefusedError, SelffixError, UsageError
from selffix.core.records.drafts import Candidate, Case, Outcome
from selffix.core.records.verdicts import Proof, at_least
from selffix.core.settings import Settings
from selffix.core.text import unified_diff
from selffix.core.wording import clauses, without_a_model
from selffix.repair.draft.budget import Meter, OverBudgetError
from selffix.repair.draft.client import on_fallback
from selffix.repair.draft.context import RepairContext, one_line
from selffix.repair.draft.rungs import Rung, mechanical, memory, model, revert
from selffix.repair.draft.workbench import StoppedError
from selffix.repair.gate.rules import unchangeable
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.skill_data import why_not_copied
from selffix.repair.verify import logged_line
from selffix.repair.verify.static_problems import as_strict_as_the_log
from selffix.skills.gutting import is_gutted

LADDER: tuple[Rung, ...] = (memory, mechanical, model, revert)


def repair(
    case: Case,
    settings: Settings,
    sandbox: Sandbox,
    progress: Callable[[str], None],
    meter: Meter | None = None,
) -> Outcome:
    """Return the best draft of the lowest rung that has a good one, within the case's allowance.

    A dead model or sandbox is an outcome. Only a wrong setting raises, as a UsageError, and only
    while nothing has been spent.
    """
    settings = on_fallback(settings) if case.use_fallback else settings
    context = RepairContext(case, as_strict_as_the_log(case, settings), sandbox, progress, meter)
    try:
        outcome = _repair(context)
    except SelffixError as error:
        if isinstance(error, UsageError) and not context.budget.spent.calls:
            raise
        outcome = _stopped_by(error)
    reason = outcome.reason and context.masker.mask(outcome.reason)
    outcome = outcome.but(reason=reason, refused=(*context.refused,), deeds=context.budget.events)
    return outcome.but(transcript=context.transcript)


def _repair(context: RepairContext) -> Outcome:
    case, settings = context.case, context.settings
    if not case.incident.repairable:
        reason = case.incident.advice or "no change to a skill would mend this failure"
        return Outcome(result="no-fix", reason=reason)
    if obstacle := unchangeable(case, settings):
        return Outcome(result="no-fix", reason=obstacle)
    if case.incident.gutted:
        return _restore(context)
    fails = context.look_for_fault()
    if fails is False and not (case.insisted and case.hint):
        return Outcome(result="gone", reason=f"{case.file} no longer has this failure")
    if wait := _why_wait(case, fails):
        return Outcome(result="edited", reason=wait, reproduced=bool(fails))
    try:
        candidate = _climb(context)
    except RefusedError as error:
        return _stopped_by(error).but(reproduced=bool(fails))
    if candidate:
        return Outcome(result="offered", offer=candidate, reproduced=bool(fails))
    lack = case.too_large and f"the checks ran without data: {why_not_copied(case.too_large)}"
    reason = clauses(_why_no_fix(context), lack or "")
    return Outcome(result="no-fix", reason=reason, reproduced=bool(fails))


def _restore(context: RepairContext) -> Outcome:
    """Offer a gutted file's last healthy version. Any other draft would make its text up."""
    case = context.case
    if case.last_healthy is None:
        return Outcome(result="no-fix", reason=f"no earlier version of {case.file} is kept")
    if not is_gutted(case.file, case.last_healthy, case.original, context.settings):
        return Outcome(result="gone", reason=f"{case.file} is no longer a note or a stub")
    revert(context)
    if context.candidates:
        return Outcome(result="offered", offer=context.candidates[0])
    return Outcome(result="no-fix", reason=f"going back to the earlier {case.file} was turned down")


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


def _climb(context: RepairContext) -> Candidate | None:
    """Try the rungs in turn, and return the best candidate.

    If a rung runs out of budget, or of the model's context, the later rungs are still tried. An
    unproven draft is kept while a later rung may have one that can be proven. A reviewer's hint
    puts the model first, as no other rung reads it.
    """
    stop = None
    for rung in sorted(LADDER, key=lambda rung: not (context.case.hint and rung is model)):
        if context.candidates and not _may_do_better(context, rung):
            break
        try:
            rung(context)
        except SelffixError as error:
            if context.candidates:  # With one in hand, a lack of model or budget is no failure.
                break
            if _ends_the_climb(error, context):
                raise
            stop = error
    if stop and not context.candidates:
        raise stop
    return min(context.candidates, key=lambda it: _rank(it, context.case), default=None)


def _ends_the_climb(error: SelffixError, context: RepairContext) -> bool:
    if isinstance(error, OverBudgetError) and error.shortfall.measure == "sandbox_s":
        return True  # No further draft could be checked.
    case = context.case
    hint_unread = case.insisted and bool(case.hint) and not context.budget.spent.calls
    return hint_unread or isinstance(error, StoppedError) or not isinstance(error, RefusedError)


def _may_do_better(context: RepairContext, rung: Rung) -> bool:
    """Whether every candidate so far is unproven, and this rung could give a proven one."""
    verdicts = [it.verdict for it in context.candidates]
    model_was_first = any(it.draft.source == "model" for it in context.candidates)
    if rung is revert or model_was_first or not all(it.unproven for it in verdicts):
        return False
    return rung is not model or context.needs_test or any(it.fault_shown for it in verdicts)


def _rank(candidate: Candidate, case: Case) -> tuple[bool, bool, int, int]:
    """A pass first, then a proven draft, then the best proof, then the smallest diff."""
    verdict = candidate.verdict
    proofs_met = sum(at_least(verdict.proof, proof) for proof in get_args(Proof))
    changes = candidate.draft.against(case.files).changes
    diff = "".join(unified_diff(file, case.files[file], text) for file, text in changes.items())
    return verdict.verdict != "pass", verdict.lacks_proof, -proofs_met, len(diff)


def _why_no_fix(context: RepairContext) -> str:
    if not context.settings.model and context.case.report:
        return without_a_model(context.case.incident.id)
    if not context.settings.model:
        turned_down = any(refusal.by != "selffix" for refusal in context.case.refused)
        lack = "the fix was turned down," if turned_down else "no mechanical fix worked"
        return f"{lack} and no model is configured; name one with --model"
    if not context.refused or context.refused[-1].code in ("gave-up", "steps"):
        return context.refused[-1].reason if context.refused else "the model gave up"
    return f"every draft was refused, the last because: {one_line(context.refused[-1].reason)}"


def _stopped_by(error: SelffixError) -> Outcome:
    if isinstance(error, OverBudgetError):
        return Outcome(result="over-budget", reason=error.message, shortfall=error.shortfall)
    if isinstance(error, StoppedError):
        return Outcome(result="no-fix", reason=error.message, stop=error.stop)
    if isinstance(error, RefusedError):
        return Outcome(result="no-fix", reason=error.message)
    return Outcome.unavailable(error)
