"""Find a file's problems without running it, as `scan` does, and match them to an incident."""

import re

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.skills.outline import Problem
from selffix.skills.registry import format_in


def as_strict_as_the_log(snapshot: Snapshot, settings: Settings) -> Settings:
    """Return settings that refuse what the logged host refused.

    A host that refused what its profile tolerates is a stricter release than the profile's.
    """
    incident = snapshot.incident
    if incident is None or incident.only_scanned:
        return settings
    format = format_in(snapshot)
    settings = format.with_logged_version(snapshot, incident, settings)
    parse, strict = format.parse, settings.but(older_host=True)
    if not incident.stops_loading or parse(snapshot.file, snapshot.original, settings):
        return settings
    flaws = " ".join(problem.message for problem in parse(snapshot.file, snapshot.original, strict))
    names_a_flaw = any(name in incident.message.lower() for name in re.findall(r"`(\w+)`", flaws))
    return strict if incident.kind == "syntax" or names_a_flaw else settings


def problems_of(snapshot: Snapshot, text: str, settings: Settings) -> list[Problem]:
    """Return the problems of one version of the snapshot's file, without warnings."""
    file, format = snapshot.file, format_in(snapshot)
    # Some problems, such as a cycle, show only beside the files that depend on this one.
    texts = {name: snapshot.files[name] for name in snapshot.dependents} | {file: text}
    problems = format.parse(file, text, settings) or [
        *format.dangling(file, text, list(snapshot.files)),
        *format.lint(texts, settings).get(file, ()),
    ]
    return [problem for problem in problems if problem.severity != "warning"]


def still_reported(snapshot: Snapshot, text: str, settings: Settings) -> Problem | None:
    """Return the problem in `text` that the incident is about, if it is still there."""
    incident = snapshot.incident
    if incident is None or incident.error_type:
        return None
    problems = problems_of(snapshot, text, settings)
    return next((problem for problem in problems if problem.message == incident.message), None)
