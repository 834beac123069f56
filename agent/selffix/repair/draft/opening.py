"""The requests that start afresh: the first of an investigation, and each one without tools."""

from selffix.core.settings import Settings
from selffix.repair.draft import tools
from selffix.repair.draft.budget import OverBudgetError, estimate_tokens
from selffix.repair.draft.context import RepairContext
from selffix.repair.draft.conversation import Conversation
from selffix.repair.draft.failures import NoToolsError, TooLongError
from selffix.repair.draft.prompt import Prompt
from selffix.repair.draft.provider import Reply
from selffix.repair.draft.scope import Scope, scopes_of
from selffix.repair.gate.capability_rules import prompting_to_refine

_WHOLE_WITH_TOOLS = 4
"""A model with tools is shown a file whole up to this many times `whole_file_chars`."""
_TOOL_TOKENS, _TEST_TOKENS, _WORDS_TOKENS = 6000, 2000, 512


def with_tools_at_hand(scope: Scope, settings: Settings) -> Scope:
    """Return as much of the scope as a model is first shown when it can read the rest."""
    return scope.around_the_failure(settings.drafting.whole_file_chars * _WHOLE_WITH_TOOLS)


class Opening:
    """Asks with as much of the file as the model's context and the allowance have room for."""

    def __init__(self, context: RepairContext, chat: Conversation) -> None:
        self._context, self._chat = context, chat
        self._scopes = scopes_of(context.case)
        self.scope = self._scopes[0]
        """What the model was last shown."""
        self._attempt = 0
        self._asked_for_test = False
        # With a single call, only a whole draft can give a fix.
        self._offers_tools = chat.calls_left > 1 and not prompting_to_refine(context.case)

    def ask_for_fix(self) -> Reply:
        """Ask for a fix, saying why the earlier drafts were refused."""
        self._attempt += 1
        if self._offers_tools:
            try:
                return self._ask(self._choice(_WHOLE_WITH_TOOLS)[0], with_tools=True)
            except (NoToolsError, TooLongError, OverBudgetError):
                self._offers_tools = False
        *larger, smallest = self._choice(1)
        for scope in larger:
            try:
                return self._ask(scope, with_tools=False)
            except (TooLongError, OverBudgetError):
                self._scopes = [it for it in self._scopes if it is not scope]
        return self._ask(smallest, with_tools=False)

    @property
    def may_ask_for_test(self) -> bool:
        return not self._asked_for_test and self._chat.calls_left > 0

    def ask_for_test(self, changes: dict[str, str]) -> Reply:
        """Ask for a test, as code, that would prove these changes."""
        self._asked_for_test = True
        prompt = Prompt(self._context, self.scope).for_test(changes)
        return self._chat.start(prompt, "a test", (_TEST_TOKENS // 10, _TEST_TOKENS))

    def _choice(self, times: int) -> list[Scope]:
        """The scopes to try. The third attempt sees all, as the cause may lie elsewhere."""
        context = self._context
        most = context.settings.drafting.whole_file_chars * (times if self._attempt == 1 else 1)
        large = len(context.case.original) > most
        # A weak model often hands the file back. Shown one function, it is likelier to edit it.
        idle = any(it.code in ("unchanged", "real-change") for it in context.refused[-1:])
        focus = self._attempt < 3 and (large or (self._attempt > 1 and idle))
        return [it for it in self._scopes if it.definition and focus] or self._scopes

    def _ask(self, scope: Scope, *, with_tools: bool) -> Reply:
        self.scope, context = scope, self._context
        investigate = with_tools and self._attempt == 1
        shown = with_tools_at_hand(scope, context.settings) if investigate else scope
        code_tokens = estimate_tokens(shown.code)
        spare = _TOOL_TOKENS if with_tools else _WORDS_TOKENS // (2 if scope.lean else 1)
        return self._chat.start(
            Prompt(context, shown).for_fix(tools=with_tools, investigate=investigate),
            "a fix" if self._attempt == 1 else f"a fix (attempt {self._attempt})",
            (code_tokens, code_tokens * 3 // 2 + spare),
            tools.offered(runs_code=context.sandbox.runs_code) if with_tools else (),
            temperature=0 if self._attempt == 1 else 0.8,
        )
