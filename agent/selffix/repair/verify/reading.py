"""What can be told of a failure by reading the file, as `scan` does."""

import re

from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Subject
from selffix.core.settings import Settings
from selffix.repair.verify.python_version import with_logged_version
from selffix.skills.outline import Problem
from selffix.skills.registry import format_of


def was_scanned(incident: Incident) -> bool:
    """No host has logged it."""
    return {tally.log for tally in incident.tallies} == {"scan"}


def as_strict_as_the_log(subject: Subject, settings: Settings) -> Settings:
    """A host that refused what its profile tolerates is a stricter release than the profile's."""
    incident = subject.incident
    if incident is None or was_scanned(incident):
        return settings
    settings = with_logged_version(subject, incident, settings)
    parse, strict = format_of(subject.file).parse, settings.but(older_host=True)
    if not incident.stops_loading or parse(subject.file, subject.original, settings):
        return settings
    flaws = " ".join(problem.message for problem in parse(subject.file, subject.original, strict))
    names_a_flaw = any(name in incident.message for name in re.findall(r"`(\w+)`", flaws))
    return strict if incident.kind == "syntax" or names_a_flaw else settings


def problems_of(subject: Subject, text: str, settings: Settings) -> list[Problem]:
    """Of one version of the subject's file, without warnings."""
    file, format = subject.file, format_of(subject.file)
    # Some problems, such as a cycle, show only beside the files that depend on this one.
    texts = {name: subject.files[name] for name in subject.dependents} | {file: text}
    problems = format.parse(file, text, settings) or [
        *format.dangling(file, text, list(subject.files)),
        *format.lint(texts, settings).get(file, ()),
    ]
    return [problem for problem in problems if problem.severity != "warning"]


def still_reported(subject: Subject, text: str, settings: Settings) -> Problem | None:
    """The problem in `text` that the incident is about."""
    incident = subject.incident
    if incident is None or incident.error_type:
        return None
    problems = problems_of(subject, text, settings)
    return next((problem for problem in problems if problem.message == incident.message), None)
