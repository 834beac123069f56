"""Find the failed commands that an agent's own log tells of. It gives only their output."""

import re

from pydantic_core import from_json

from selffix.core.records.signals import Signal
from selffix.hosts.hooks.agents import outputs
from selffix.hosts.hooks.agents.observations import CommandRun

_HERMES = re.compile(r"Tool (?P<tool>\S+) returned error \([\d.]+s\): (?P<rest>.*)", re.DOTALL)
_OPENCLAW = re.compile(r"(?:\[tools\] )?(?P<tool>\w+) failed: (?P<rest>.*)", re.DOTALL)
_CODEX = re.compile(r"(?:\S+: )?error=(?P<rest>Exit code: .*)", re.DOTALL)


def runs_in(signal: Signal) -> list[CommandRun] | None:
    """Return the commands in a line of an agent's log, or None if it is not about a tool."""
    text = signal.text or outputs.text_of((signal.fields or {}).get("0"))
    if found := _HERMES.match(text):
        return _hermes(signal, found["rest"]) if found["tool"] == "terminal" else []
    if (found := _OPENCLAW.match(text)) and (text[0] == "[" or signal.logger == "tools"):
        return (
            [CommandRun(signal, None, "", found["rest"], None)] if found["tool"] == "exec" else []
        )
    if (found := _CODEX.match(text)) and (ended := outputs.of_codex(found["rest"])):
        return [CommandRun(signal, None, "", ended.output, ended.status)]
    return None


def _hermes(signal: Signal, preview: str) -> list[CommandRun]:
    """Hermes logs the first 200 characters of the tool's JSON."""
    if (ended := outputs.of_hermes(preview)) and ended.status is not None:
        return [CommandRun(signal, None, "", ended.output, ended.status)]
    for partial in ("on", "trailing-strings"):
        try:
            fields = from_json(preview.partition("\n")[0], allow_partial=partial)
        except ValueError:
            return []
        if isinstance(fields, dict) and isinstance(output := fields.get("output"), str):
            return [CommandRun(signal, None, "", output, None, cut=partial != "on")]
    return []
