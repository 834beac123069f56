"""Find out whether a file still has the failure that was logged, before any draft is made.

A passing replay shows that a failure is gone only if an edit accounts for it. Otherwise the failure
may depend on the time or on the host's state, and its incident stays.
"""

import re

from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify import logged_line
from selffix.repair.verify.checks.instructions import still_stale
from selffix.repair.verify.experiment import input_steps, load_steps
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_job
from selffix.repair.verify.match_failure import NAME_ERROR, is_logged, missing_names
from selffix.repair.verify.protocol import Answer
from selffix.repair.verify.static_problems import problems_of, still_reported
from selffix.repair.verify.trying import try_report
from selffix.skills.registry import format_in

_GAVE_UP = regex(r"\btim(?:ed|ing|e) ?out\b", re.IGNORECASE)


def still_fails(
    snapshot: Snapshot, sandbox: Sandbox, settings: Settings, *, reproduced: bool = False
) -> bool | None:
    """Whether the file still has the incident's fault.

    False only when the failing input passes, or the static fault is not found. None in doubt.

    `reproduced`: an earlier version of the file was seen to fail here, as it did in the host.
    """
    incident = snapshot.incident
    if incident is None:
        return None
    if incident.report:
        return try_report(snapshot, sandbox, settings).fails
    if incident.stale:
        return still_stale(snapshot, incident.stale, sandbox, settings)
    return _fails_as_logged(snapshot, incident, sandbox, settings, reproduced=reproduced)


def _fails_as_logged(
    snapshot: Snapshot,
    incident: Incident,
    sandbox: Sandbox,
    settings: Settings,
    *,
    reproduced: bool,
) -> bool | None:
    parses = not format_in(snapshot).parse(snapshot.file, snapshot.original, settings)
    unreadable = incident.kind == "syntax" and not parses
    if unreadable or still_reported(snapshot, snapshot.original, settings):
        return True
    if incident.only_scanned and parses:
        return False
    if _names_are_gone(snapshot, incident):
        return False
    undefined = _is_undefined(snapshot, incident, settings) if parses else None
    if undefined and incident.kind == "runtime":
        return True  # Whatever a replay would show, so it is not worth a job.
    loads, inputs = _replay(snapshot, sandbox, settings)
    if any(is_logged(snapshot, answer) for answer in loads + inputs):
        return True
    if incident.kind == "syntax" or _loads_as_in_the_host(snapshot, loads, settings):
        return False
    if undefined is not None:
        return undefined
    passes = _passes(incident, loads, inputs)
    return False if passes and (reproduced or _edit_matters(snapshot, sandbox, settings)) else None


def _replay(
    snapshot: Snapshot, sandbox: Sandbox, settings: Settings
) -> tuple[list[Answer], list[Answer]]:
    loads, inputs = load_steps(snapshot), input_steps(snapshot)
    worth_a_job = inputs or (snapshot.incident and snapshot.incident.stops_loading)
    if not (sandbox.runs_code and worth_a_job):
        return [], []
    try:
        [answers] = run_job(snapshot, [ProbeRun(steps=(*loads, *inputs))], sandbox, settings)
    except NoRecordError:
        return [], []
    return answers[: len(loads)], [it for it in answers[len(loads) :] if not it.absent]


def _loads_as_in_the_host(snapshot: Snapshot, loads: list[Answer], settings: Settings) -> bool:
    incident = snapshot.incident
    # A skill that the host gave up waiting for may have been waiting for the network.
    if not incident or incident.kind != "load" or _GAVE_UP.search(incident.message):
        return False
    shown = bool(loads) and loads[0].conclusive and not snapshot.left_out  # It may fail on that.
    return shown and not problems_of(snapshot, snapshot.original, settings)


def _names_are_gone(snapshot: Snapshot, incident: Incident) -> bool:
    words = set(re.findall(format_in(snapshot).tokens.word, snapshot.original.lower()))
    missing = missing_names(incident)
    return bool(missing) and not missing & words


def _passes(incident: Incident, loads: list[Answer], inputs: list[Answer]) -> bool:
    """Whether what failed was run again, and raised nothing."""
    if incident.line is None:
        return False  # The caller found the answer wrong, and a replay cannot judge an answer.
    if incident.stops_loading:
        return incident.function in (None, "<module>") and _all_ok(loads)
    return incident.kind == "runtime" and _all_ok(inputs)


def _edit_matters(snapshot: Snapshot, sandbox: Sandbox, settings: Settings) -> bool:
    """Code that passes here may always have, and fail on the host's state, clock or surroundings.

    So the failing line must have been rewritten, or the failure must come back without the edit.
    """
    incident = snapshot.incident
    assert incident is not None
    if logged_line.is_in(snapshot.original, incident) is False:
        return True
    steps = (*load_steps(snapshot), *input_steps(snapshot))
    texts = logged_line.earlier_versions(snapshot.original, incident)
    if not (runs := [ProbeRun(steps=steps, changes={snapshot.file: text}) for text in texts]):
        return False
    try:
        answers = run_job(snapshot, runs, sandbox, settings)
    except NoRecordError:
        return False
    return any(is_logged(snapshot, answer) for run in answers for answer in run)


def _all_ok(answers: list[Answer]) -> bool:
    return bool(answers) and all(answer.ok for answer in answers)


def _is_undefined(snapshot: Snapshot, incident: Incident, settings: Settings) -> bool | None:
    """For a NameError, whether the name is still used without being defined."""
    match = NAME_ERROR.search(incident.message) if incident.error_type == "NameError" else None
    if match is None or incident.line is None:
        return None
    name = rf"\b{match[1]}\b"
    if not re.search(name, snapshot.original):
        # Text that the file evaluates can name what the file itself never did.
        return None if logged_line.is_in(snapshot.original, incident) else False
    format = format_in(snapshot)
    problems = format.lint({snapshot.file: snapshot.original}, settings)
    faults = [it for it in problems.get(snapshot.file, []) if it.severity != "warning"]
    if any(re.search(name, fault.message) for fault in faults):
        return True
    # A linter is content with a name that is set under a condition; that is not enough here.
    return False if format.binds(snapshot.original, match[1], incident.function) else None
