"""What an agent's records tell of its skills, whichever agent wrote them."""

from typing import NamedTuple

from selffix.core.records.signals import Signal


class Run(NamedTuple):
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


class Activation(NamedTuple):
    """The agent asked for a skill by name."""

    signal: Signal
    name: str
    found: bool


class Load(NamedTuple):
    """A host or validator has read a SKILL.md."""

    signal: Signal
    path: str
    fault: str | None = None
    line: int | None = None
