"""What can be told of a failure by reading the file, as `scan` does."""

from selffix.formats import format_of
from selffix.formats.outline import Problem
from selffix.records.incidents import Incident
from selffix.records.verdicts import Subject
from selffix.settings import Settings


def was_scanned(incident: Incident) -> bool:
    """No host has logged it."""
    return {tally.log for tally in incident.tallies} == {"scan"}


def problems_of(subject: Subject, text: str, settings: Settings) -> list[Problem]:
    """Of one version of the subject's file, without warnings."""
    file, format = subject.file, format_of(subject.file)
    problems = format.parse(file, text, settings) or [
        *format.dangling(file, text, list(subject.files)),
        *format.lint({file: text}, settings).get(file, ()),
    ]
    return [problem for problem in problems if problem.severity != "warning"]


def still_reported(subject: Subject, text: str, settings: Settings) -> Problem | None:
    """The problem in `text` that the incident is about."""
    incident = subject.incident
    if incident is None or incident.error_type:
        return None
    problems = problems_of(subject, text, settings)
    return next((problem for problem in problems if problem.message == incident.message), None)
