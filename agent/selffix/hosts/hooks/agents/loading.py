"""Read what agents and the reference validator say of a SKILL.md that they have loaded."""

import re
from collections.abc import Iterator

from selffix.core.records.signals import Signal
from selffix.hosts.hooks.agents.observations import SkillLoad

_PATH = r"(?P<path>[^\n]{0,500}?SKILL\.md)"
_REASON = r"(?P<reason>.+(?:\n[ \t]+[^\s⚠].*)*)"
_CODEX = re.compile(rf"(?:^\s*⚠\ufe0f? +|failed to load skill ){_PATH}:\s+{_REASON}", re.MULTILINE)
_OTHERS = re.compile(
    rf"(?:Skipping invalid skill: file=|(?:Failed to parse|Error parsing) skill file ){_PATH}"
    rf"(?:\s+error=|:\s+){_REASON}"
)
_WRAPPED_PATH = re.compile(r"⚠(?![ \ufe0f]+Skipped)(?:(?!SKILL\.md)[^⚠]){1,500}SKILL\.md:")
_VALIDATOR = re.compile(r"Validation failed for (?P<folder>.+):$(?P<rest>(?s:.*))", re.MULTILINE)
_VALID = re.compile(r"Valid skill: (.+)")
_LINE = re.compile(r"\bline (\d{1,9})\b")


class LoadReports:
    """Finds the loads of a SKILL.md, good and failed, in a log's records."""

    def __init__(self) -> None:
        self._refused: tuple[str, str] | None = None
        """The log and folder of a validation whose reasons may follow as records of their own."""

    def read(self, signal: Signal) -> Iterator[SkillLoad]:
        """Yield the loads that one record tells of."""
        yield from self._validator(signal)
        text = _WRAPPED_PATH.sub(lambda path: re.sub(r"\n *", "", path[0]), signal.text)
        for found in _CODEX.finditer(text):
            # Codex counts lines from below the opening `---`.
            yield _fault(signal, found["path"], found["reason"], lines_above=1)
        for found in _OTHERS.finditer(text):
            yield _fault(signal, found["path"], found["reason"])
        # OpenClaw's JSON has the logger's arguments under numbered keys.
        for fields in (signal.fields, *signal.fields.values()) if signal.fields else ():
            match fields:
                case {"filePath": str(path), "error": str(reason)} if path.endswith("SKILL.md"):
                    yield _fault(signal, path, reason)

    def _validator(self, signal: Signal) -> Iterator[SkillLoad]:
        refused, self._refused = self._refused, None
        if valid := _VALID.match(signal.text):
            yield SkillLoad(signal, f"{valid[1]}/SKILL.md")
            return
        if failed := _VALIDATOR.match(signal.text):
            folder, reasons = failed["folder"], failed["rest"]
        elif refused and refused[0] == signal.log and signal.text.startswith("- "):
            folder, reasons = refused[1], signal.text
        else:
            return
        self._refused = signal.log, folder
        for reason in re.split(r"(?m)^ {0,2}- ", reasons)[1:]:
            yield _fault(signal, f"{folder}/SKILL.md", reason, lines_above=0)


def _fault(signal: Signal, path: str, reason: str, lines_above: int | None = None) -> SkillLoad:
    """`lines_above` is None where a reason's line numbers cannot be trusted."""
    reason = " ".join(reason.split())
    at = _LINE.search(reason)
    line = int(at[1]) + lines_above if at and lines_above is not None else None
    return SkillLoad(signal, path.strip(), reason, line)
