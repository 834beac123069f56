"""The rungs of the ladder."""

from collections.abc import Callable, Iterator

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import Call
from selffix.core.text import BOM, with_unix_endings
from selffix.repair.draft.allowance import OverBudgetError, estimate_tokens
from selffix.repair.draft.client import Client
from selffix.repair.draft.context import RepairContext, one_line
from selffix.repair.draft.prompt import Prompt
from selffix.repair.draft.provider import Reply, Request, TooLongError
from selffix.repair.draft.reply import remark_in
from selffix.repair.draft.reproduction import Target, calls_in, target_of
from selffix.repair.draft.responses import MAX_BODY_BYTES
from selffix.repair.draft.views import View, views_of
from selffix.repair.gate.capability_rules import prompting_to_refine
from selffix.repair.verify import reproduces
from selffix.skills.registry import format_of

Rung = Callable[[RepairContext], Iterator[Draft]]

_EXPLANATION = "Go back to the last version that was not seen to fail."


def memory(work: RepairContext) -> Iterator[Draft]:
    """A fix that healed these bytes before, and was then overwritten."""
    for content in work.case.remembered:
        explanation = "This fix healed the same fault in the same file before."
        yield Draft(file=work.case.file, content=content, source="memory", explanation=explanation)


def mechanical(work: RepairContext) -> Iterator[Draft]:
    """Minimal edits made by the format's rules."""
    return format_of(work.case.file).mend(work.case, work.settings)


def model(work: RepairContext) -> Iterator[Draft]:
    """A model's drafts. Each attempt hears why those before it were refused."""
    if not work.settings.model:
        return
    if (prompting := prompting_to_refine(work.case)) and not prompting.given:
        message = f"{work.case.file} has no prompt to refine, and a gate is never edited"
        raise RefusedError("no-prompt", message)
    try:
        for view, reply in _replies(work):
            try:
                draft = _draft(work, view, reply)
            except RefusedError as error:
                work.refuse(None, error.message, error.code)
            else:
                yield draft
    except TooLongError:
        message = f"{work.case.file} does not fit the model's context; use a larger model"
        raise RefusedError("too-long", message) from None


def _replies(work: RepairContext) -> Iterator[tuple[View, Reply]]:
    """One for each attempt. A reply that holds no call, though one was asked for, is an attempt."""
    client = Client(work.settings, work.allowance, work.masker, work.progress)
    views, drafting = views_of(work.case), work.settings.drafting
    large = len(work.case.original) > drafting.whole_file_chars
    target = _target(work)
    attempt = 1
    while attempt <= drafting.attempts:
        # The third attempt sees all of a large file, as the cause may lie outside the function.
        focus = attempt < 3 and (large or (attempt > 1 and _only_copied(work)))
        narrow = [view for view in views if view.definition] if focus else []
        view, reply = _ask(work, client, narrow or views, attempt, target)
        if not narrow:
            views = views[views.index(view) :]
        calls, target = calls_in(reply.text, target) if target else [], None
        if calls:
            _adopt(work, calls)
        else:
            attempt += 1
            yield view, reply


def _target(work: RepairContext) -> Target | None:
    can_run = work.sandbox.runs_code and work.case.allowance.calls > 1
    return target_of(work.case) if work.settings.drafting.reproduce and can_run else None


def _only_copied(work: RepairContext) -> bool:
    """A weak model often hands the file back. Shown one function, it is likelier to edit it."""
    return bool(work.refused) and work.refused[-1].code in ("unchanged", "real-change")


def _adopt(work: RepairContext, calls: list[Call]) -> None:
    if failing := reproduces(work.case, calls, work.sandbox, work.settings):
        incident = work.case.incident.but(inputs=tuple(failing))
        work.case = work.case.but(incident=incident, invented_inputs=True)
    else:
        work.progress("the model's input does not fail as the log did, and is dropped")


def _ask(
    work: RepairContext, client: Client, views: list[View], attempt: int, target: Target | None
) -> tuple[View, Reply]:
    """Ask with the first view that both the model's context and the allowance have room for."""
    view, *smaller = views
    code_tokens = estimate_tokens(view.code)
    spare = work.settings.drafting.spare_tokens // (8 if view.lean else 1)
    temperature, attempts = 0 if attempt == 1 else 0.8, work.settings.drafting.attempts
    wanted = "a failing input" if target else f"a draft ({attempt} of {attempts})"
    request = Request(*Prompt(work, view).render(target), code_tokens * 3 // 2 + spare, temperature)
    try:
        return view, client.ask(request, code_tokens, wanted)
    except (TooLongError, OverBudgetError):
        if not smaller:
            raise
    return _ask(work, client, smaller, attempt, target)


def _draft(work: RepairContext, view: View, reply: Reply) -> Draft:
    if reply.too_large:
        message = f"the reply was larger than {MAX_BODY_BYTES >> 20} MB, and was not read further"
        raise RefusedError("too-large", message)
    if reply.cut_off:
        raise RefusedError("cut-off", "the reply was cut off at the token limit")
    content = _without_harmful_habits(work, view.file_from(reply.text, work.masker))
    if work.was_refused(content):
        raise RefusedError("repeated", "it repeats a draft that was already refused")
    remark = one_line(work.masker.blank(remark_in(reply.text, view.source)))
    explanation = remark and f'In the model\'s own words: "{remark}"'
    return Draft(file=work.case.file, content=content, source="model", explanation=explanation)


def _without_harmful_habits(work: RepairContext, content: str) -> str:
    """A BOM or CRLF is kept, unless it is itself what the host cannot read."""
    file = work.case.file
    ways = dict.fromkeys((content, content.removeprefix(BOM), with_unix_endings(content)))
    return min(ways, key=lambda text: len(format_of(file).parse(file, text, work.settings)))


def revert(work: RepairContext) -> Iterator[Draft]:
    case, earlier = work.case, work.case.last_healthy
    if earlier is not None and not _merely_lucky(case, earlier):
        yield Draft(file=case.file, content=earlier, source="revert", explanation=_EXPLANATION)


def _merely_lucky(case: Case, earlier: str) -> bool:
    """It has the line that fails, and may just never have met the input.

    With the input at hand there is no need to guess: the sandbox tries it.
    """
    incident = case.incident
    can_tell = incident.stops_loading or incident.inputs
    return not can_tell and bool(incident.source_line and incident.source_line in earlier)
