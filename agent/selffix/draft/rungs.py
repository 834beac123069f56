"""The rungs of the ladder."""

from collections.abc import Callable, Iterator

from selffix.draft.allowance import OverBudgetError, estimate_tokens
from selffix.draft.client import Client
from selffix.draft.prompt import Prompt
from selffix.draft.provider import Reply, Request, TooLongError
from selffix.draft.views import View, views_of
from selffix.draft.work import Work
from selffix.errors import RefusedError
from selffix.formats import format_of
from selffix.gate.prompt_only import prompting_to_refine
from selffix.records.drafts import Draft

Rung = Callable[[Work], Iterator[Draft]]


def mechanical(work: Work) -> Iterator[Draft]:
    """Minimal edits made by the format's rules."""
    return format_of(work.case.file).mend(work.case, work.settings)


def model(work: Work) -> Iterator[Draft]:
    """A model's drafts. Each attempt hears why those before it were refused."""
    if not work.settings.model:
        return
    if (prompting := prompting_to_refine(work.case)) and not prompting.given:
        message = f"{work.case.file} has no prompt to refine, and a gate is never edited"
        raise RefusedError("no-prompt", message)
    client = Client(work.settings, work.allowance, work.masker, work.progress)
    views, attempts = views_of(work.case), work.settings.drafting.attempts
    large = len(work.case.original) > work.settings.drafting.whole_file_chars
    for attempt in range(1, attempts + 1):
        work.progress(f"asking {work.settings.model} for a draft ({attempt} of {attempts})")
        # The third attempt sees all of a large file, as the cause may lie outside the function.
        narrow = [view for view in views if view.definition] if large and attempt < 3 else []
        try:
            view, reply = _ask(work, client, narrow or views, 0 if attempt == 1 else 0.8)
        except TooLongError:
            message = f"{work.case.file} does not fit the model's context; use a larger model"
            raise RefusedError("too-long", message) from None
        if not narrow:
            views = views[views.index(view) :]
        try:
            yield _draft(work, view, reply)
        except RefusedError as error:
            work.refuse(None, error.message)


def _ask(work: Work, client: Client, views: list[View], temperature: float) -> tuple[View, Reply]:
    """Ask with the first view that both the model's context and the allowance have room for."""
    view, *smaller = views
    code_tokens = estimate_tokens(view.code)
    spare = work.settings.drafting.spare_tokens // (8 if view.lean else 1)
    request = Request(*Prompt(work, view).render(), code_tokens * 3 // 2 + spare, temperature)
    try:
        return view, client.ask(request, code_tokens)
    except (TooLongError, OverBudgetError):
        if not smaller:
            raise
    return _ask(work, client, smaller, temperature)


def _draft(work: Work, view: View, reply: Reply) -> Draft:
    if reply.cut_off:
        raise RefusedError("cut-off", "the reply was cut off at the token limit")
    content = view.file_from(reply.text, work.masker)
    if work.was_refused(content):
        raise RefusedError("repeated", "it repeats a draft that was already refused")
    return Draft(file=work.case.file, content=content, source="model")
