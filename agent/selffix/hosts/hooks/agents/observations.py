"""The things that an agent's records tell of its skills, whichever agent wrote them."""

from typing import NamedTuple

from selffix.core.logtext.jsonlines import Fields
from selffix.core.records.incidents import Call, Followed, Stale
from selffix.core.records.signals import Signal
from selffix.skills.command_lines import Command


class CommandRun(NamedTuple):
    """A shell command that has ended."""

    signal: Signal
    command: str | None
    """None where only the output was logged."""
    folder: str
    output: str
    status: int | None
    """None when it failed without a known exit code."""
    cut: bool = False
    """The host dropped the end of the output."""
    stale: tuple[tuple[Command, Stale], ...] = ()
    """Its parts that failed by the fault of a SKILL.md, and so by no script's."""


class SkillActivation(NamedTuple):
    """An agent's request for a skill by name."""

    signal: Signal
    name: str
    found: bool


class SkillLoad(NamedTuple):
    """A reading of a SKILL.md by a host or validator, and the fault that it found, if any."""

    signal: Signal
    path: str
    fault: str | None = None
    line: int | None = None


Observation = CommandRun | SkillActivation | SkillLoad


def told(
    observed: Observation, said: str | Fields = "", run: Call | Stale | Followed | None = None
) -> Signal:
    """Return a record, at an observation's time and position, of what it shows."""
    text, fields = (said, None) if isinstance(said, str) else ("", said)
    return observed.signal.but(text=text, fields=fields, level=None, run=run)
