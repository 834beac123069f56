"""The things that an agent's records tell of its skills, whichever agent wrote them."""

from typing import NamedTuple

from selffix.core.records.incidents import Followed, Stale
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

    def telling(self, seen: Stale | Followed) -> Signal:
        """Return a record, at this run's position, of what it shows of a documented command."""
        return self.signal.but(text="", level=None, fields=None, run=seen)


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
