"""What can be told of a failure by reading the file, as `scan` does."""

import re

from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.skills.outline import Problem
from selffix.skills.registry import format_of


def was_scanned(incident: Incident) -> bool:
    """No host has logged it."""
    return {tally.log for tally in incident.tallies} == {"scan"}


def as_strict_as_the_log(snapshot: Snapshot, settings: Settings) -> Settings:
    """A host that refused what its profile tolerates is a stricter release than the profile's."""
    incident = snapshot.incident
    if incident is None or was_scanned(incident):
        return settings
    format = format_of(snapshot.file)
    settings = format.with_logged_version(snapshot, incident, settings)
    parse, strict = format.parse, settings.but(older_host=True)
    if not incident.stops_loading or parse(snapshot.file, snapshot.original, settings):
        return settings
    flaws = " ".join(problem.message for problem in parse(snapshot.file, snapshot.original, strict))
    names_a_flaw = any(name in incident.message for name in re.findall(r"`(\w+)`", flaws))
    return strict if incident.kind == "syntax" or names_a_flaw else settings


def problems_of(snapshot: Snapshot, text: str, settings: Settings) -> list[Problem]:
    """Of one version of the subject's file, without warnings."""
    file, format = snapshot.file, format_of(snapshot.file)
    # Some problems, such as a cycle, show only beside the files that depend on this one.
    texts = {name: snapshot.files[name] for name in snapshot.dependents} | {file: text}
    problems = format.parse(file, text, settings) or [
        *format.dangling(file, text, list(snapshot.files)),
        *format.lint(texts, settings).get(file, ()),
    ]
    return [problem for problem in problems if problem.severity != "warning"]


def still_reported(snapshot: Snapshot, text: str, settings: Settings) -> Problem | None:
    """The problem in `text` that the incident is about."""
    incident = snapshot.incident
    if incident is None or incident.error_type:
        return None
    problems = problems_of(snapshot, text, settings)
    return next((problem for problem in problems if problem.message == incident.message), None)
