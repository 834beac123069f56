"""The model's rung: a loop in which it reproduces the failure, edits, and hears each verdict.

A model without tools goes through the same loop, and answers each request with a whole draft.
"""

from contextlib import suppress

from selffix.core.errors import RefusedError, UnavailableError, UsageError
from selffix.repair.draft import tools
from selffix.repair.draft.budget import OverBudgetError
from selffix.repair.draft.context import RepairContext
from selffix.repair.draft.conversation import Conversation
from selffix.repair.draft.failures import NoToolsError, TooLongError
from selffix.repair.draft.opening import Opening
from selffix.repair.draft.provider import Reply
from selffix.repair.draft.reply import explanation_in, test_in
from selffix.repair.draft.responses import MAX_BODY_BYTES
from selffix.repair.draft.workbench import StoppedError, Workbench

_MOST_USELESS = 3
_LAST_CALLS = 2
_GO_ON = "That reply was of no use, for the reason below. Go on with the tools."
_SNIPPET = "the code in the reply is not the whole file, and nothing was changed"


class Investigator:
    """One model at work on one case. What it finds is left in the context."""

    def __init__(self, context: RepairContext) -> None:
        self._context = context
        self._chat = Conversation(context)
        self._opening = Opening(context, self._chat)
        self._bench = Workbench(context)

    def run(self) -> None:
        """Ask and act until the model is done, or out of steps, or three replies were useless."""
        useless, steps = 0, self._context.settings.drafting.steps
        try:
            while not self._bench.finished and useless < _MOST_USELESS:
                if self._chat.calls_made >= steps:
                    reason = f"it took all {steps} of drafting.steps"
                    self._context.refuse(None, reason, "steps", lead="stopped")
                    break
                reply = self._ask()
                useful = self._use_tools(reply) if reply.tool_calls else self._take_draft(reply)
                useless = 0 if useful else useless + 1
        except (OverBudgetError, TooLongError):
            self._submit_what_is_left()
            raise
        self._submit_what_is_left()

    def _ask(self) -> Reply:
        try:
            if self._chat.uses_tools:
                if self._chat.calls_left == _LAST_CALLS:
                    self._chat.say(f"You have {_LAST_CALLS} replies left. Edit and submit now.")
                with suppress(NoToolsError):  # A fallback model has taken over.
                    return self._chat.go_on(on_forgetting=self._bench.allow_repeats)
            return self._opening.ask_for_fix()
        except (UnavailableError, UsageError):
            self._submit_what_is_left()
            raise

    def _use_tools(self, reply: Reply) -> bool:
        """Answer each call, and return whether any was of use."""
        refusals: list[RefusedError] = []
        failed_edit = False
        for number, call in enumerate(reply.tool_calls, 1):
            try:
                tool = tools.parse(call)
                if isinstance(tool, tools.Submit) and (failed_edit or reply.cut_off):
                    raise RefusedError("incomplete", "not submitted, as an edit is missing")
                result = self._bench.use(tool, _certain(reply)[number:])
            except (OverBudgetError, StoppedError):
                raise
            except RefusedError as error:
                refusals.append(error)
                failed_edit |= call.name == "edit"
                cut = "the reply was cut off at the token limit: " * reply.cut_off
                result = f"Refused: {cut}{error.message}"
            self._chat.answer(call, result)
            if self._bench.finished:
                return True
        if useless := len(refusals) == len(reply.tool_calls):
            self._context.refuse(None, refusals[0].message, refusals[0].code, lead="call refused")
        return not useless

    def _take_draft(self, reply: Reply) -> bool:
        """Read a reply without tool calls as a draft, and return whether it was kept."""
        context, bench = self._context, self._bench
        earlier = bench.copy.real(context.case.file)
        try:
            bench.copy.put(context.case.file, self._file_in(reply))
            draft = bench.draft(explanation_in(reply.text, self._opening.scope.source))
        except RefusedError as error:
            context.refuse(None, error.message, error.code)
        else:
            verdict = bench.judge(draft)
            if verdict.unproven and not bench.test and self._ask_for_test():
                verdict = bench.judge(draft.but(test=bench.test))
            if verdict.verdict != "reject":
                bench.finished |= bench.has_enough or bench.out_of_attempts
                if not bench.finished and self._chat.uses_tools:
                    self._chat.say("That draft is kept. Give another way to fix it.")
                return True
        if self._chat.uses_tools:
            self._chat.say(_GO_ON, context.refused[-1].reason)
        bench.copy.put(
            context.case.file, earlier if self._chat.uses_tools else context.case.original
        )
        return False

    def _file_in(self, reply: Reply) -> str:
        if reply.too_large:
            size = f"{MAX_BODY_BYTES >> 20} MB"
            message = f"the reply was larger than {size}, and was not read further"
            raise RefusedError("too-large", message)
        if reply.cut_off:
            raise RefusedError("cut-off", "the reply was cut off at the token limit")
        text = self._opening.scope.file_from(reply.text, self._context.masker)
        if self._chat.uses_tools and self._opening.scope.is_snippet(text):
            raise RefusedError("snippet", _SNIPPET)
        return text

    def _ask_for_test(self) -> bool:
        """Ask once for a test, and return whether it gave one that may prove the draft."""
        if not (self._context.needs_test and self._opening.may_ask_for_test):
            return False
        file = self._context.case.file
        kept = self._bench.copy.real(file)
        with suppress(RefusedError, TooLongError):
            reply = self._opening.ask_for_test(self._bench.copy.changes)
            if test := test_in(reply.text, self._opening.scope.source):
                self._bench.try_test(test)
            else:  # A whole file is understood at any step.
                self._bench.copy.put(file, text := self._file_in(reply))
                if self._bench.judge(self._bench.draft("")).verdict != "reject":
                    kept = text
        self._bench.copy.put(file, kept)
        return bool(self._bench.test and not self._bench.finished)

    def _submit_what_is_left(self) -> None:
        """Edits that were paid for are judged, even if the model never submitted them."""
        if not self._bench.finished and self._bench.has_unsubmitted_edits:
            with suppress(RefusedError):
                self._context.check(self._bench.draft(""))


def _certain(reply: Reply) -> list[tools.Tool]:
    """The calls of a reply, if each is well-formed and none was cut off."""
    with suppress(RefusedError):
        return [] if reply.cut_off else [tools.parse(call) for call in reply.tool_calls]
    return []
