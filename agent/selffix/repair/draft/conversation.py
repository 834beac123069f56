"""The one way to a model: all that is sent is masked here, and written to the transcript."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from selffix.core.records.drafts import Turn
from selffix.core.text import without_middle
from selffix.repair.draft.client import Client
from selffix.repair.draft.context import MOST_RESULT_CHARS, RepairContext
from selffix.repair.draft.dialect import Message
from selffix.repair.draft.failures import TooLongError
from selffix.repair.draft.prompt import as_data, fence
from selffix.repair.draft.provider import Reply, Request, ToolCall
from selffix.repair.draft.reply import without_thinking
from selffix.repair.draft.tools import spelt

_LEAST_TOKENS = 200
_FORGOTTEN = "(left out to make room)"


class Conversation:
    """The messages of one repair. Until the model uses a tool, each request starts afresh."""

    def __init__(self, context: RepairContext) -> None:
        self._context = context
        self._client = Client(context.settings, context.budget, context.masker, context.progress)
        self._request = Request([])
        self._messages: list[Message] = []
        self.uses_tools = False

    @property
    def calls_made(self) -> int:
        return self._context.budget.spent.calls

    @property
    def calls_left(self) -> int:
        """By `drafting.steps`, or by the allowance if that is less."""
        most = min(self._context.settings.drafting.steps, self._context.case.allowance.calls)
        return most - self.calls_made

    def start(
        self,
        prompt: tuple[str, str],
        wanted: str,
        tokens: tuple[int, int],
        tools: Sequence[dict[str, Any]] = (),
        temperature: float = 0,
    ) -> Reply:
        """Ask with a new system and user message. `tokens` are a reply's least and most."""
        system, user = self._context.mask(prompt[0]), self._context.tell(prompt[1])
        self._messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        self._request, self.uses_tools = Request([], tools, tokens[1], temperature), False
        return self._ask(tokens[0], wanted)

    def go_on(self, on_forgetting: Callable[[], None]) -> Reply:
        """Ask for the next reply. Old results make way if the model's context is full."""
        wanted = f"step {self.calls_made + 1}"
        while True:
            try:
                return self._ask(_LEAST_TOKENS, wanted)
            except TooLongError:
                if not self._forget_old_results():
                    raise
                on_forgetting()

    def answer(self, call: ToolCall, result: str) -> None:
        """Give a tool's result, fenced as data."""
        content = as_data(self._context.answer(result, call.name))
        self._messages.append({"role": "tool", "tool_call_id": call.id, "content": content})

    def say(self, words: str, data: str = "") -> None:
        """Add selffix's own words, and text from elsewhere that they are about."""
        data = without_middle(self._context.mask(data), MOST_RESULT_CHARS)
        text = self._context.mask(words) + (f"\n{fence(data)}" if data else "")
        self._context.record(Turn(by="selffix", text=text))
        self._messages.append({"role": "user", "content": text})

    def _ask(self, least_tokens: int, wanted: str) -> Reply:
        request = replace(self._request, messages=tuple(self._messages))
        reply = self._client.ask(request, least_tokens, wanted)
        if reply.text.strip() or reply.tool_calls:  # Providers refuse an empty message.
            self._messages.append(reply.message)
        self.uses_tools |= bool(reply.tool_calls)
        words = without_thinking(reply.text, self._context.case.original).strip()
        said = [("", words)] * bool(words)
        for tool, text in said + [(it.name, spelt(it.arguments)) for it in reply.tool_calls]:
            self._context.hear(text, tool)
        return reply

    def _forget_old_results(self) -> bool:
        kept = [it for it in self._messages if it["role"] == "tool" and it["content"] != _FORGOTTEN]
        for message in kept[: (len(kept) + 1) // 2]:
            message["content"] = _FORGOTTEN
        return bool(kept)
