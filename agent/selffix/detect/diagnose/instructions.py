"""Make incidents of the records in which a host's hook tells of a stale documented command."""

import shlex
from posixpath import dirname

from selffix.core.records.incidents import Call, EntryPoint, Incident, Stale
from selffix.core.text import source_line
from selffix.core.wording import shortened
from selffix.detect.diagnose import fingerprint
from selffix.detect.diagnose.failures import MAX_SUMMARY
from selffix.detect.diagnose.grouping import repairable_if_recurred
from selffix.skills.catalog import Catalog

_TIMES = 2
_NOT_YET = (
    "The command failed as SKILL.md gives it. It is mended if it fails again, or if the agent"
    " finds a command that works."
)
_MOST_LISTED = 40


def incident_of(stale: Stale, catalog: Catalog) -> Incident:
    """Return the incident that blames the line of a stale command."""
    skill, objection = catalog.skill_of(stale.file), stale.objection
    message = objection.said
    if objection.to == "file":
        message = f"{objection.words[0]} is not in the skill"
    incident = Incident(
        id=fingerprint.of_instruction(stale),
        skill=skill and skill.name,
        file=stale.file,
        kind="runtime",
        summary=shortened(f"`{stale.command}` fails as documented: {message}", MAX_SUMMARY),
        message=message,
        count=1,
        repairable=False,
        advice=_NOT_YET,
        repairable_at=1 if stale.worked else _TIMES,
        line=stale.line,
        source_line=source_line(catalog.text(stale.file) or "", stale.line),
        entries=(EntryPoint(file=stale.file),),
        evidence=(_evidence(stale, skill.files if skill else ()),),
        stale=stale,
    )
    return repairable_if_recurred(incident)


def _evidence(stale: Stale, files: tuple[str, ...]) -> str:
    """Return the failed run, and what there is to tell a drafter what the command should be."""
    parts = [_typed(stale.ran), stale.output]
    if stale.worked:
        parts += ["", "The agent then ran this, which worked:", _typed(stale.worked)]
    elif stale.objection.to == "file":
        names = [it.removeprefix(f"{dirname(stale.file)}/") for it in files[:_MOST_LISTED]]
        parts += ["", f"The skill's files are: {', '.join(names)}"]
    return "\n".join(parts)


def _typed(run: Call) -> str:
    return f"$ {shlex.join(map(str, run.args))}" + (f" < {run.stdin}" if run.stdin else "")
