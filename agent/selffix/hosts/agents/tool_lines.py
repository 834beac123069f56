"""Log lines about a tool that failed. They hold a command's output, but not the command."""

import re

from pydantic_core import from_json

from selffix.core.records.signals import Signal
from selffix.hosts.agents import outputs
from selffix.hosts.agents.runs import Run

_HERMES = re.compile(r"Tool (?P<tool>\S+) returned error \([\d.]+s\): (?P<rest>.*)", re.DOTALL)
_OPENCLAW = re.compile(r"(?:\[tools\] )?(?P<tool>\w+) failed: (?P<rest>.*)", re.DOTALL)
_CODEX = re.compile(r"(?:\S+: )?error=(?P<rest>Exit code: .*)", re.DOTALL)


def runs_in(signal: Signal) -> list[Run] | None:
    """None unless the record is about a tool."""
    text = signal.text or outputs.text_of((signal.fields or {}).get("0"))
    if found := _HERMES.match(text):
        return _hermes(signal, found["rest"]) if found["tool"] == "terminal" else []
    if (found := _OPENCLAW.match(text)) and (text[0] == "[" or signal.logger == "tools"):
        return [Run(signal, None, "", found["rest"], None)] if found["tool"] == "exec" else []
    if (found := _CODEX.match(text)) and (outcome := outputs.of_codex(found["rest"])):
        return [Run(signal, None, "", outcome.output, outcome.status)]
    return None


def _hermes(signal: Signal, preview: str) -> list[Run]:
    """Hermes logs the first 200 characters of the tool's JSON."""
    if outcome := outputs.of_hermes(preview):
        return [Run(signal, None, "", outcome.output, outcome.status)]
    for partial in ("on", "trailing-strings"):
        try:
            fields = from_json(preview.partition("\n")[0], allow_partial=partial)
        except ValueError:
            return []
        if isinstance(fields, dict) and isinstance(output := fields.get("output"), str):
            return [Run(signal, None, "", output, None, cut=partial != "on")]
    return []
