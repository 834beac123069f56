"""Pick the few records of a transcript that may concern a skill, without building the others.

A record is let go only if it is in a known layout, and `Transcripts` would make nothing of it:
chat, bookkeeping, and calls that concern no skill, with their answers. All else is kept.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse

import msgspec
from pydantic import JsonValue

from selffix.core.latest import keep_latest
from selffix.core.records.signals import LAST_RECORDS
from selffix.hosts.hooks.agents import outlines
from selffix.hosts.hooks.agents.concerns import Concerns
from selffix.hosts.hooks.agents.layouts import (
    BOOKKEEPING,
    CODEX_ANSWERS,
    CODEX_CHAT,
    CODEX_ECHOES,
    PLAIN_PARTS,
)
from selffix.hosts.hooks.agents.strangers import holds_a_command, texts_in
from selffix.hosts.hooks.agents.tools import command_text, commands_in_cell, request_of
from selffix.hosts.hooks.agents.transcripts import MOST_REMEMBERED
from selffix.skills.catalog import Catalog

_LONGEST_ID = 200


class TranscriptSieve:
    """Takes consecutive records of one log, and returns the indexes of those to read."""

    def __init__(self, catalog: Catalog) -> None:
        self._concerns = Concerns(catalog)
        self._awaited: dict[str, bool] = {}
        """The ids of the latest calls that were kept."""

    def __call__(self, records: Sequence[bytes]) -> set[int]:
        sessions = defaultdict[object, _Session](lambda: _Session(self._concerns, self._awaited))
        kept = set(range(len(records))[-LAST_RECORDS:])
        decode = outlines.RECORD.decode
        for index, text in enumerate(records):
            try:
                record = decode(text if text[:1] == b"{" else b"")  # Indented, it is a text's.
                session = sessions[record.session_id]
                session.index = index
                if not session.can_spare(record, text):
                    kept.add(index)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                kept |= {index, index + 1}  # The next record is what ends a text.
                for session in sessions.values():
                    session.folder = None
        for session in sessions.values():
            kept = session.added_to(kept)
        return kept - {len(records)}


class _Session:
    """Follows one session through a batch of records."""

    def __init__(self, concerns: Concerns, awaited: dict[str, bool]) -> None:
        self.index = 0
        """That of the record at hand."""
        self.folder: str | None = None
        self._concerns, self._awaited = concerns, awaited
        self._first: int | None = None
        self._first_dated: int | None = None
        self._unanswered: dict[str, list[int]] = defaultdict(list)
        """The records so far of each call that concerns no skill."""
        self._cells: list[str] = []
        self._answered: list[list[int]] = []
        self._shell_id: str | None = None
        self._last_run: int | None = None
        self._last_known: int | None = None

    def added_to(self, kept: set[int]) -> set[int]:
        """Add what tells when it began and whether its layout is understood, the calls that
        are still open, and the rest of each call of which a part is read.
        """
        marks = (self._first, self._first_dated, self._last_run, self._last_known)
        needed = kept.union((it for it in marks if it is not None), *self._unanswered.values())
        return needed.union(*filterfalse(needed.isdisjoint, self._answered))

    def can_spare(self, record: outlines.Record, text: bytes) -> bool:
        """Take in a record, and tell whether it is of no use. The cases are those of `layouts`."""
        if self._first_dated is None:
            self._first = self.index if self._first is None else self._first
            self._first_dated = self.index if record.timestamp else None
        stays = not record.cwd or self._stays_in(record.cwd)
        idle = self._codex(record.type, it) if (it := record.payload) else self._other(record, text)
        if idle:
            self._last_known = self.index
        return stays and idle is not False

    def _stays_in(self, folder: str) -> bool:
        before, self.folder = self.folder, folder
        return before == folder

    # Each agent's layout: True for an idle record, None for bookkeeping, and False for all others.
    # Every call and answer of a record is noted, whatever its others are.

    def _other(self, record: outlines.Record, text: bytes) -> bool | None:
        kind, message = record.type, record.message
        if message and kind in ("user", "assistant"):
            return self._parts(message.content, "tool_use")
        if message and kind == "message":
            return self._openclaw(message)
        if record.gemini_calls is not None:
            return False not in [*map(self._gemini_call, record.gemini_calls)]
        if kind in ("user", "gemini"):
            return self._gemini_chat(outlines.GEMINI_CHAT.decode(text))
        if kind == "tool":
            return self._opencode(record)
        if record.role:
            return self._hermes(record)
        return None if _is_bookkeeping(record) else kind in PLAIN_PARTS

    def _codex(self, kind: str | None, payload: outlines.Payload) -> bool | None:
        if kind == "response_item":
            return self._codex_item(payload)
        if kind == "event_msg":
            return self._codex_event(payload)
        is_usual = kind in BOOKKEEPING or kind in ("session_meta", "turn_context")
        return None if is_usual and (not payload.cwd or self._stays_in(payload.cwd)) else False

    def _parts(self, content: str | list[outlines.Part] | None, call: str) -> bool:
        idle = content is not None
        for part in content if isinstance(content, list) else ():
            if part.type == call:
                given = part.input if call == "tool_use" else part.arguments
                idle &= given is not None and self._call(part.id, part.name, given)
            elif part.type == "tool_result" and call == "tool_use":
                idle &= self._answer(part.tool_use_id)
            else:
                idle &= part.type in PLAIN_PARTS
        return idle

    def _openclaw(self, message: outlines.Message) -> bool:
        if message.role == "assistant":
            return self._parts(message.content, "toolCall")
        if message.role == "toolResult":
            return self._answer(message.tool_call_id)
        return message.role == "user"

    def _codex_item(self, item: outlines.Payload) -> bool:
        if item.type == "function_call":
            return item.arguments is not None and self._call(
                item.call_id, item.name, item.arguments
            )
        if item.type in CODEX_ANSWERS:
            if item.call_id in self._cells:
                self._cells.remove(item.call_id)
                if b"Script running" in (said := bytes(item.output)) or b"session_id" in said:
                    return False
            return self._answer(item.call_id)
        if item.type == "custom_tool_call":
            commands = commands_in_cell(item.input) if item.name == "exec" else ()
            idle = self._begin(item.call_id, not any(map(self._concerns.may_include, commands)))
            self._cells += [item.call_id] * (item.name == "exec")
            return idle
        return item.type in CODEX_CHAT and not outlines.opens_with("<skill>", item.content)

    def _codex_event(self, event: outlines.Payload) -> bool | None:
        if event.type in CODEX_ECHOES:
            return True
        if not (item := event.item) or event.type != "item_completed":
            return False if item is not None or event.command else None
        if item.get("type") != "CommandExecution":
            return not self._hides_a_run(item)
        id = str(item.get("id"))
        if self._concerns.may_include(command_text(item.get("command"))):
            for call in (id, *self._cells):
                self._begin(call, idle=False)
            return False
        self._shell_id = id if id in self._unanswered or not self._cells else self._cells[-1]
        if records := self._unanswered.get(self._shell_id):
            records.append(self.index)
        return bool(records)

    def _gemini_call(self, call: outlines.GeminiCall) -> bool:
        idle = self._call(call.id, call.name, call.args)
        return self._answer(call.id) and idle if call.result else idle and call.status != "success"

    def _gemini_chat(self, chat: outlines.GeminiChat) -> bool:
        names_folder = outlines.opens_with("<session_context>", chat.content)
        return not (names_folder or (chat.thoughts and self._hides_a_run(chat.thoughts)))

    def _opencode(self, part: outlines.Record) -> bool:
        if not (state := part.state) or state.status in ("pending", "running"):
            return False
        return self._call(part.call_id, part.tool, state.input) and self._answer(part.call_id)

    def _hermes(self, message: outlines.Record) -> bool:
        if message.role == "tool":
            return self._answer(message.tool_call_id or "")
        if message.role != "assistant":
            return message.role in ("user", "system")
        idle = True
        for call in message.tool_calls or ():
            idle &= self._call(call.id, call.function.name, call.function.arguments)
        return idle

    # Calls and answers

    def _call(self, id: str, tool: str, arguments: JsonValue) -> bool:
        if isinstance(arguments, str) and arguments.startswith("{"):
            arguments = msgspec.json.decode(arguments)
        kind, text, given = request_of(tool, arguments)
        if kind == "command":
            self._shell_id = id
            return self._begin(id, not self._concerns.may_include(text))
        return self._begin(id, kind == "other" and not self._hides_a_run(given))

    def _begin(self, id: str, idle: bool) -> bool:
        if idle and id and id not in self._awaited:
            self._unanswered[id].append(self.index)
            return True
        keep_latest(self._awaited, id, True, MOST_REMEMBERED)
        return False

    def _answer(self, id: str) -> bool:
        if id in self._awaited or not (records := self._unanswered.pop(id, None)):
            return False
        self._answered.append([*records, self.index])
        if id == self._shell_id:
            self._last_run = self.index
        return True

    def _hides_a_run(self, value: JsonValue) -> bool:
        """Whether `Strangers` might find a run of a skill's script in it."""
        for key, text in texts_in(value):
            if holds_a_command(key):
                if self._concerns.may_include(text):
                    return True
            elif len(text) <= _LONGEST_ID and text in self._awaited:
                return True
        return False


def _is_bookkeeping(record: outlines.Record) -> bool:
    if record.type is None:
        return bool(record.gemini_set)
    if record.type in PLAIN_PARTS or record.type == "queue-operation":  # It may end a job.
        return False
    return record.type in BOOKKEEPING or bool(record.claude_session and not record.uuid)
