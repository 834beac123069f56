"""Join the calls in an agent's transcript to their results. Chat is never read."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from pydantic import JsonValue

from selffix.core.latest import keep_latest
from selffix.core.logtext.times import parse_time
from selffix.core.records.signals import Signal
from selffix.hosts.hooks.agents.layouts import (
    Activation,
    Answer,
    Bookkeeping,
    Call,
    Cell,
    Execution,
    Folder,
    Step,
    Stranger,
    steps_in,
)
from selffix.hosts.hooks.agents.observations import CommandRun, SkillActivation
from selffix.hosts.hooks.agents.outputs import NO_RUN, CommandResult, text_of
from selffix.hosts.hooks.agents.strangers import Strangers
from selffix.hosts.hooks.agents.tools import MAX_CHARS, command_text, commands_in_cell, request_of
from selffix.skills.command_lines import within

MOST_REMEMBERED = 512
_MOST_DIGESTS = 16 * 1024
_LONG_BEFORE = timedelta(minutes=1)
_FAR_BACK = 2**48
_NO_TIME = timedelta(microseconds=100)
_CUT_OBJECT = re.compile(r'\{\s*"|(?=.*\}$).*"[:,}]')
_FOUND = re.compile(
    r'(?:<untrusted\w*>\s*)?(?:<activated_skill|<skill_content|Launching skill: |\{"success": true)'
)
_NOT_FOUND = r"""Skill ["']{0}["'] not found|Unknown skill: {0}(?![\w-])|^params/name must be"""
_RUNS_ON = re.compile(r'^Script running|"session_id":')

Key = tuple[str, str, str]
"""A log, a session in it, and an id in that."""
T = TypeVar("T")


class _Started(NamedTuple):
    signal: Signal
    """Where and when it began. A run that began before a swap says nothing of the new file."""
    command: str
    folder: str = ""
    output: str = ""
    skill: str = ""
    """The name that was asked for, if this is no command."""


class _Cell(NamedTuple):
    signal: Signal
    code: str
    runs: int = 0


def is_transcript(signal: Signal) -> bool:
    """Whether a record is of an agent's transcript, in any layout, and not of its log."""
    if signal.fields is None:
        return not signal.level and bool(_CUT_OBJECT.match(signal.text))  # It may quote anything.
    is_a_call_record = "skill" in signal.fields and not {"type", "role"} & signal.fields.keys()
    return not (signal.level or is_a_call_record)


class Transcripts:
    """Remembers each tool call until its result comes."""

    def __init__(self, runs_a_skill: Callable[[str], bool]) -> None:
        self.strangers = Strangers(runs_a_skill)
        self._folders: dict[Key, str] = {}
        self._calls: dict[Key, _Started] = {}
        self._same_call: dict[Key, Key] = {}
        """The call behind a background job's name, or behind a later call that asks after it."""
        self._cells: dict[Key, _Cell] = {}
        self._began: dict[Key, datetime] = {}
        self._answered: dict[Key, bool] = {}
        self._read_already: dict[int, bool] = {}

    def read(self, signal: Signal) -> Iterator[CommandRun | SkillActivation]:
        """Yield the commands and skill activations that this record completes."""
        if (fields := signal.fields) is None:
            return
        session = signal.log, str(fields.get("session_id", ""))
        if signal.time and (*session, "") not in self._began:
            _remember(self._began, (*session, ""), signal.time)
        known: bool | None = True
        for index, step in enumerate(steps_in(fields)):
            if isinstance(step, Bookkeeping):
                known = None
            elif isinstance(step, Stranger):
                known = step.value is not fields
                self._stranger(session, step.value)
            elif isinstance(step, Folder):
                _remember(self._folders, (*session, ""), step.path)
            else:  # The calls of one record must not count as one that was read twice.
                at = signal.position + index
                yield from self._take(
                    Signal("", time=signal.time, log=signal.log, position=at), session, step
                )
        if known is not None:
            self.strangers.see_record(signal.log, known=known)

    def _take(
        self, here: Signal, session: tuple[str, str], step: Step
    ) -> Iterator[CommandRun | SkillActivation]:
        match step:
            case Call():
                self._start(here, (*session, step.id), step)
            case Cell():
                _remember(self._cells, (*session, step.id), _Cell(here, step.code[:MAX_CHARS]))
            case Answer():
                yield from self._answer(here, (*session, step.id), step)
            case Execution():
                yield from self._execution(here, (*session, step.id), step)
            case Activation():
                yield SkillActivation(here, step.name, found=True)

    def _start(self, here: Signal, key: Key, call: Call) -> None:
        request = request_of(call.tool, call.arguments)
        self._same_call.pop(key, None)
        self._answered.pop(key, None)
        if request.kind == "job":
            if original := self._same_call.get(_job(key, request.text)):
                _remember(self._same_call, key, original)
        elif request.kind == "command":
            folder = within(self._folders.get((*key[:2], ""), ""), request.folder)
            started = _Started(here, request.text, folder)
            # Gemini tells of a call at each of its stages.
            if key not in self._calls or self._calls[key][1:] != started[1:]:
                _remember(self._calls, key, started)
        elif request.kind == "skill":
            _remember(self._calls, key, _Started(here, "", skill=request.text))
        else:
            self._stranger(key[:2], request.given)

    def _answer(
        self, here: Signal, asked: Key, answer: Answer
    ) -> Iterator[CommandRun | SkillActivation]:
        if asked in self._cells:
            self._end_cell(asked, text_of(answer.content))
        key = self._same_call.pop(asked, asked)
        here = here.but(time=parse_time(answer.stamp) or here.time)
        if not (started := self._calls.pop(key, None)):
            return
        if started.skill:
            if self._is_new(here, key, started, ""):
                yield from _activation(self._placed(here, key, started), started.skill, answer)
            return
        result = (answer.parse if key == asked else answer.parse_job or answer.parse)(
            answer.content
        )
        if result is None:
            self.strangers.see_unread(here.log, started.command)
        elif result.session or (result is NO_RUN and key != asked):
            output = (started.output + result.output)[-MAX_CHARS:]
            _remember(self._calls, key, started._replace(output=output))
            _remember(self._same_call, _job(key, result.session or ""), key)
        elif result is not NO_RUN:
            _remember(self._answered, key, True)
            yield from self._run(here, key, started, result)

    def _execution(self, here: Signal, key: Key, step: Execution) -> Iterator[CommandRun]:
        """Codex may also tell of the run in a call and its answer. The first to end it counts."""
        here = here.but(time=parse_time(step.ended_ms) or here.time)
        called = self._calls.pop(key, None)
        if self._answered.pop(key, None):
            return
        began = called.signal if called else self._in_cell(key, parse_time(step.started_ms)) or here
        if step.result is not NO_RUN:
            started = _Started(began, command_text(step.command), step.folder)
            yield from self._run(here, key, started, step.result)

    def _in_cell(self, run: Key, started: datetime | None) -> Signal | None:
        """The place of the cell that started a command. Only its end has a record of its own."""
        for key, cell in reversed(self._cells.items()):
            later = started and cell.signal.time and cell.signal.time > started
            if key[:2] == run[:2] and not later:
                self._cells[key] = cell._replace(runs=cell.runs + 1)
                return cell.signal.but(position=cell.signal.position + cell.runs)
        return None

    def _end_cell(self, key: Key, output: str) -> None:
        if _RUNS_ON.search(output):
            return
        cell = self._cells.pop(key)
        if not cell.runs and '"exit_code":' in output:
            for command in commands_in_cell(cell.code):
                self.strangers.see_unread(key[0], command)

    def _run(
        self, here: Signal, key: Key, started: _Started, result: CommandResult
    ) -> Iterator[CommandRun]:
        self.strangers.see_run(here.log)
        if self._is_new(here, key, started, result.output):
            signal = self._placed(here, key, started)
            output = started.output + result.output
            yield CommandRun(
                signal, started.command, started.folder, output, result.status, result.cut
            )

    def _placed(self, ended: Signal, key: Key, started: _Started) -> Signal:
        """What ended long before its session began is history that a fork has brought along."""
        began = self._began.get((*key[:2], ""))
        is_history = began and ended.time and began - ended.time > _LONG_BEFORE
        return ended.but(position=started.signal.position - (_FAR_BACK if is_history else 0))

    def _is_new(self, here: Signal, key: Key, started: _Started, output: str) -> bool:
        """Agents write a message anew when it changes, and when they fork or compact a session.

        Another run may have the same id, but not the same time. Hermes gives its copies new times,
        a microsecond apart.
        """
        run = hash((key[2], started.command, started.skill, output))
        dated = hash((run, here.time or key[:2]))
        took = here.time - started.signal.time if here.time and started.signal.time else None
        new = (run if took and abs(took) < _NO_TIME else dated) not in self._read_already
        for digest in (run, dated):
            keep_latest(self._read_already, digest, True, _MOST_DIGESTS)
        return new

    def _stranger(self, session: tuple[str, str], value: JsonValue) -> None:
        def awaited(id: str) -> str:
            started = self._calls.get((*session, id))
            return started.command if started else ""

        self.strangers.see_stranger(session[0], value, awaited)


def _activation(signal: Signal, name: str, answer: Answer) -> Iterator[SkillActivation]:
    text = text_of(answer.content)[:500]
    if _FOUND.match(text):
        yield SkillActivation(signal, name, found=True)
    elif re.search(_NOT_FOUND.format(re.escape(name)), text):
        yield SkillActivation(signal, name, found=False)


def _job(call: Key, name: str) -> Key:
    return call[0], call[1], f"job {name}"


def _remember(memory: dict[Key, T], key: Key, value: T) -> None:
    keep_latest(memory, key, value, MOST_REMEMBERED)
