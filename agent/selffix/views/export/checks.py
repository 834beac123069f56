"""The regression tests that might show a fix, the most telling first."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selffix.core.records.incidents import Call
from selffix.core.records.proposals import Fix
from selffix.skills.registry import format_of

_MOST_INPUTS = 3
_SCRIPT = "__main__"
_UNDEFINED = re.compile(r"(?i)name [`'](\w+)[`'](?: is not defined|$)")
_READING = {
    "python": ("compiles", "compiles the file"),
    "shell": ("shell_reads", "has the shell read the script"),
    "lisp": ("lisp_reads", "has SBCL read each form"),
    "agent-skills": ("frontmatter", "checks the frontmatter"),
}


class Check(NamedTuple):
    template: str
    does: str
    """What the test does, to follow "it"."""
    file: str
    call: Call | None = None
    name: str = ""


def failing_inputs(fix: Fix) -> list[Call]:
    """Those from the log, or else the one that a model wrote and the sandbox confirmed."""
    logged = [call.but(error=None) for call in fix.incident.inputs if call.function]
    confirmed = [fix.verdict.failing_call] if fix.verdict.failing_call else []
    return logged[:_MOST_INPUTS] or confirmed


def checks_for(fix: Fix, inputs: Sequence[Call]) -> Iterator[Check]:
    format = format_of(fix.file).name
    origin = "recorded" if fix.incident.inputs else "model-written"
    for call in inputs:
        if call.function == _SCRIPT:
            yield Check("script", f"runs the script with the {origin} arguments", call.file, call)
        elif call.file.endswith(".py"):
            yield Check("call", f"calls the skill with the {origin} input", call.file, call)
    if format == "python" and fix.incident.stops_loading:
        yield Check("loads", "imports the file", fix.file)
    if format == "python" and (found := _UNDEFINED.search(fix.incident.message)):
        does = f"checks, without running the file, that it reads no undefined `{found[1]}`"
        yield Check("defined", does, fix.file, name=found[1])
    if format in _READING:
        yield Check(*_READING[format], fix.file)
