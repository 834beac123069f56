"""The four sources of drafts, cheapest first: `memory`, `mechanical`, `model` and `revert`."""

from collections.abc import Callable, Iterator

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import Case, Draft
from selffix.core.records.incidents import Call
from selffix.core.text import BOM, with_unix_endings
from selffix.repair.draft.budget import OverBudgetError, estimate_tokens
from selffix.repair.draft.client import Client
from selffix.repair.draft.context import RepairContext, one_line
from selffix.repair.draft.prompt import Prompt
from selffix.repair.draft.provider import Reply, Request, TooLongError
from selffix.repair.draft.reply import explanation_in
from selffix.repair.draft.reproduction import FunctionToCall, calls_in, function_to_call
from selffix.repair.draft.responses import MAX_BODY_BYTES
from selffix.repair.draft.scope import Scope, scopes_of
from selffix.repair.gate.capability_rules import prompting_to_refine
from selffix.repair.verify import reproduces
from selffix.skills.registry import format_of

Rung = Callable[[RepairContext], Iterator[Draft]]

_EXPLANATION = "Go back to the last version that was not seen to fail."


def memory(context: RepairContext) -> Iterator[Draft]:
    """Yield the fixes that healed these very bytes before, and were then overwritten."""
    explanation = "This fix healed the same fault in the same file before."
    for draft in context.case.remembered:
        yield draft.but(source="memory", explanation=explanation)


def mechanical(context: RepairContext) -> Iterator[Draft]:
    """Yield the minimal edits that the format's own fixers make."""
    return format_of(context.case.file).mend(context.case, context.settings)


def model(context: RepairContext) -> Iterator[Draft]:
    """Yield a model's drafts. Each request says why the drafts before it were refused."""
    if not context.settings.model:
        return
    if (prompting := prompting_to_refine(context.case)) and not prompting.given:
        message = f"{context.case.file} has no prompt to refine, and a gate is never edited"
        raise RefusedError("no-prompt", message)
    try:
        for scope, reply in _replies(context):
            try:
                draft = _draft(context, scope, reply)
            except RefusedError as error:
                context.refuse(None, error.message, error.code)
            else:
                yield draft
    except TooLongError:
        message = f"{context.case.file} does not fit the model's context; use a larger model"
        raise RefusedError("too-long", message) from None


def _replies(context: RepairContext) -> Iterator[tuple[Scope, Reply]]:
    """One for each attempt. A reply that holds no call, though one was asked for, is an attempt."""
    client = Client(context.settings, context.budget, context.masker, context.progress)
    scopes, drafting = scopes_of(context.case), context.settings.drafting
    large = len(context.case.original) > drafting.whole_file_chars
    target = _target(context)
    attempt = 1
    while attempt <= drafting.attempts:
        # The third attempt sees all of a large file, as the cause may lie outside the function.
        focus = attempt < 3 and (large or (attempt > 1 and _changed_nothing(context)))
        narrow = [scope for scope in scopes if scope.definition] if focus else []
        scope, reply = _ask(context, client, narrow or scopes, attempt, target)
        if not narrow:
            scopes = scopes[scopes.index(scope) :]
        calls, target = calls_in(reply.text, target) if target else [], None
        if calls:
            _adopt(context, calls)
        else:
            attempt += 1
            yield scope, reply


def _target(context: RepairContext) -> FunctionToCall | None:
    can_run = context.sandbox.runs_code and context.case.allowance.calls > 1
    return (
        function_to_call(context.case) if context.settings.drafting.reproduce and can_run else None
    )


def _changed_nothing(context: RepairContext) -> bool:
    """A weak model often hands the file back. Shown one function, it is likelier to edit it."""
    return bool(context.refused) and context.refused[-1].code in ("unchanged", "real-change")


def _adopt(context: RepairContext, calls: list[Call]) -> None:
    if failing := reproduces(context.case, calls, context.sandbox, context.settings):
        incident = context.case.incident.but(inputs=tuple(failing))
        context.case = context.case.but(incident=incident, invented_inputs=True)
    else:
        context.progress("the model's input does not fail as the log did, and is dropped")


def _ask(
    context: RepairContext,
    client: Client,
    scopes: list[Scope],
    attempt: int,
    target: FunctionToCall | None,
) -> tuple[Scope, Reply]:
    """Ask with the first view that both the model's context and the allowance have room for."""
    scope, *smaller = scopes
    code_tokens = estimate_tokens(scope.code)
    spare = context.settings.drafting.spare_tokens // (8 if scope.lean else 1)
    temperature, attempts = 0 if attempt == 1 else 0.8, context.settings.drafting.attempts
    wanted = "a failing input" if target else f"a draft ({attempt} of {attempts})"
    request = Request.single(
        *Prompt(context, scope).render(target), code_tokens * 3 // 2 + spare, temperature
    )
    try:
        return scope, client.ask(request, code_tokens, wanted)
    except (TooLongError, OverBudgetError):
        if not smaller:
            raise
    return _ask(context, client, smaller, attempt, target)


def _draft(context: RepairContext, scope: Scope, reply: Reply) -> Draft:
    if reply.too_large:
        message = f"the reply was larger than {MAX_BODY_BYTES >> 20} MB, and was not read further"
        raise RefusedError("too-large", message)
    if reply.cut_off:
        raise RefusedError("cut-off", "the reply was cut off at the token limit")
    content = _with_readable_endings(context, scope.file_from(reply.text, context.masker))
    if context.was_refused(Draft(file=context.case.file, content=content, source="model")):
        raise RefusedError("repeated", "it repeats a draft that was already refused")
    words = one_line(context.masker.blank(explanation_in(reply.text, scope.source)))
    explanation = words and f'In the model\'s own words: "{words}"'
    return Draft(file=context.case.file, content=content, source="model", explanation=explanation)


def _with_readable_endings(context: RepairContext, content: str) -> str:
    """A BOM or CRLF is kept, unless it is itself what the host cannot read."""
    file = context.case.file
    ways = dict.fromkeys((content, content.removeprefix(BOM), with_unix_endings(content)))
    return min(ways, key=lambda text: len(format_of(file).parse(file, text, context.settings)))


def revert(context: RepairContext) -> Iterator[Draft]:
    """Yield the last version of the file that was not seen to fail."""
    case, earlier = context.case, context.case.last_healthy
    if earlier is not None and not _has_the_failing_line(case, earlier):
        yield Draft(file=case.file, content=earlier, source="revert", explanation=_EXPLANATION)


def _has_the_failing_line(case: Case, earlier: str) -> bool:
    """Whether the earlier version may only never have met the failing input.

    With the input at hand there is no need to guess: the sandbox tries it.
    """
    incident = case.incident
    can_tell = incident.stops_loading or incident.inputs
    return not can_tell and bool(incident.source_line and incident.source_line in earlier)
