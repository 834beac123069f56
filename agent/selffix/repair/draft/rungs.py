"""The four sources of drafts, cheapest first: `memory`, `mechanical`, `model` and `revert`."""

from collections.abc import Callable, Iterable

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import Case, Draft
from selffix.repair.draft.context import RepairContext
from selffix.repair.draft.failures import TooLongError
from selffix.repair.draft.investigator import Investigator
from selffix.repair.gate.capability_rules import prompting_to_refine
from selffix.skills.registry import format_in

Rung = Callable[[RepairContext], None]
"""Has the context check its drafts, and so leaves its candidates there."""


def memory(context: RepairContext) -> None:
    """Try the fixes that healed these very bytes before, and were then overwritten."""
    words = "This fix healed the same fault in the same file before."
    _try(context, (it.but(source="memory", explanation=words) for it in context.case.remembered))


def mechanical(context: RepairContext) -> None:
    """Try the minimal edits that the format's own fixers make."""
    if not context.case.report:  # They go by an error, and a wrong answer has none.
        _try(context, format_in(context.case).mend(context.case, context.settings))


def model(context: RepairContext) -> None:
    """Have a model investigate."""
    if not context.settings.model:
        return
    if (prompting := prompting_to_refine(context.case)) and not prompting.given:
        message = f"{context.case.file} has no prompt to refine, and a gate is never edited"
        raise RefusedError("no-prompt", message)
    try:
        Investigator(context).run()
    except TooLongError:
        message = f"{context.case.file} does not fit the model's context; use a larger model"
        raise RefusedError("too-long", message) from None


def revert(context: RepairContext) -> None:
    """Try the last version of the file that was not seen to fail."""
    case, earlier = context.case, context.case.last_healthy
    if case.report and not case.test:
        return  # Nothing could show that the earlier version answered any better.
    if earlier is not None and not _has_the_failing_line(case, earlier):
        words = "Go back to the last version that was not seen to fail."
        _try(context, [Draft(file=case.file, content=earlier, source="revert", explanation=words)])


def _try(context: RepairContext, drafts: Iterable[Draft]) -> None:
    """Check drafts until `drafting.candidates` of them are proven."""
    for draft in drafts:
        if not context.was_refused(draft):
            context.check(draft)
        proven = sum(not it.verdict.unproven for it in context.candidates)
        if proven >= context.settings.drafting.candidates:
            return


def _has_the_failing_line(case: Case, earlier: str) -> bool:
    """Whether the earlier version may only never have met the failing input.

    With the input at hand there is no need to guess: the sandbox tries it.
    """
    incident = case.incident
    can_tell = incident.stops_loading or incident.inputs
    return not can_tell and bool(incident.source_line and incident.source_line in earlier)
