"""Does the file still have the failure that was logged?"""

import re

from selffix.formats import format_of
from selffix.records.incidents import Incident
from selffix.records.verdicts import Subject
from selffix.sandboxes.base import Sandbox
from selffix.settings import Settings
from selffix.verify.blame import is_logged
from selffix.verify.experiment import input_steps, load_steps
from selffix.verify.job import NoRecordError, Run, run_job
from selffix.verify.reading import problems_of, still_reported, was_scanned
from selffix.verify.steps import Answer
from selffix.verify.wording import LISP_NAME, missing_names

_UNDEFINED = re.compile(r"name '(\w+)' is not defined")
_GAVE_UP = re.compile(r"\btim(?:ed|ing|e) ?out\b", re.IGNORECASE)


def still_fails(subject: Subject, sandbox: Sandbox, settings: Settings) -> bool | None:
    """False only on good evidence that the failure is gone; None when it cannot be told."""
    incident = subject.incident
    if incident is None:
        return None
    parses = not format_of(subject.file).parse(subject.file, subject.original, settings)
    unreadable = incident.kind == "syntax" and not parses
    if unreadable or still_reported(subject, subject.original, settings):
        return True
    if was_scanned(incident) and parses:
        return False
    if _line_is_gone(subject, incident) or _names_are_gone(subject, incident):
        return False
    undefined = _is_undefined(subject, incident, settings) if parses else None
    if undefined and incident.kind == "runtime":
        return True  # Whatever a replay would show, so it is not worth a job.
    loads, inputs = _replay(subject, sandbox, settings)
    if any(is_logged(subject, answer) for answer in loads + inputs):
        return True
    if incident.kind == "syntax" or _loads_as_in_the_host(subject, loads, settings):
        return False
    if undefined is not None:
        return undefined
    return False if _now_works(subject, incident, loads, inputs) else None


def _replay(
    subject: Subject, sandbox: Sandbox, settings: Settings
) -> tuple[list[Answer], list[Answer]]:
    loads, inputs = load_steps(subject), input_steps(subject)
    worth_a_job = inputs or (subject.incident and subject.incident.stops_loading)
    if not (sandbox.runs_code and worth_a_job):
        return [], []
    try:
        [answers] = run_job(subject, [Run(steps=(*loads, *inputs))], sandbox, settings)
    except NoRecordError:
        return [], []
    return answers[: len(loads)], answers[len(loads) :]


def _loads_as_in_the_host(subject: Subject, loads: list[Answer], settings: Settings) -> bool:
    incident = subject.incident
    # A skill that the host gave up waiting for may have been waiting for the network.
    if not incident or incident.kind != "load" or _GAVE_UP.search(incident.message):
        return False
    shown = bool(loads) and loads[0].conclusive
    return shown and not problems_of(subject, subject.original, settings)


def _names_are_gone(subject: Subject, incident: Incident) -> bool:
    words = set(re.findall(LISP_NAME, subject.original.lower()))
    missing = missing_names(incident)
    return bool(missing) and not missing & words


def _now_works(
    subject: Subject, incident: Incident, loads: list[Answer], inputs: list[Answer]
) -> bool:
    in_place = _line_is_in_place(subject, incident)
    if incident.stops_loading:
        at_import = incident.line is not None and incident.function in (None, "<module>")
        # The sandbox may have a package that the host lacks.
        doubtful = in_place and incident.error_type == "ModuleNotFoundError"
        return at_import and not doubtful and _all_ok(loads)
    # An untouched line that passes here may still fail on the host's state, clock or surroundings.
    return incident.kind == "runtime" and not in_place and _all_ok(inputs)


def _all_ok(answers: list[Answer]) -> bool:
    return bool(answers) and all(answer.ok for answer in answers)


def _is_undefined(subject: Subject, incident: Incident, settings: Settings) -> bool | None:
    """For a NameError, whether the name is still used without being defined."""
    match = _UNDEFINED.search(incident.message) if incident.error_type == "NameError" else None
    if match is None or incident.line is None:
        return None
    name = rf"\b{match[1]}\b"
    if not re.search(name, subject.original):
        # Text that the file evaluates can name what the file itself never did.
        return None if _line_is_in_place(subject, incident) else False
    problems = format_of(subject.file).lint({subject.file: subject.original}, settings)
    faults = [it for it in problems.get(subject.file, []) if it.severity != "warning"]
    if any(re.search(name, fault.message) for fault in faults):
        return True
    return False if _binds(subject, incident, name) else None


def _binds(subject: Subject, incident: Incident, name: str) -> bool:
    """A linter is content with a name that is set under a condition; that is not enough here."""
    assigned = rf"{name}[\w ,]*(?::[^=\n]+)?=(?!=)"
    imported = rf"(?:from \S+ )?import (?:\([^)]*|.*){name}"
    at_top = rf"^\ufeff?(?:{imported}|(?:async def|def|class) {name}|(?:\w+, *)*{assigned})"
    if re.search(at_top, subject.original, re.MULTILINE):
        return True
    lines = subject.original.splitlines()
    inside = "\n".join(
        line
        for it in format_of(subject.file).outline(subject.file, subject.original).definitions
        if it.short_name == (incident.function or "").rpartition(".")[2]
        for line in lines[it.span]
    )
    is_global = re.search(rf"\bglobal .*{name}", inside)
    return not is_global and bool(re.search(rf"{assigned}|{imported}|for {name}", inside))


def _line_is_gone(subject: Subject, incident: Incident) -> bool:
    return _logged_line(incident) not in _squeezed(subject.original)


def _line_is_in_place(subject: Subject, incident: Incident) -> bool:
    """A log that gave no text for the line leaves only its number to go by."""
    lines = subject.original.split("\n")
    if incident.line is None or not 0 < incident.line <= len(lines):
        return False
    return _logged_line(incident) in _squeezed(lines[incident.line - 1])


def _logged_line(incident: Incident) -> str:
    # Some logs cut long lines short.
    return _squeezed((incident.source_line or "").partition("\n")[0].rstrip(".…"))


def _squeezed(text: str) -> str:
    return "".join(text.split())
