"""Take a test into the sandbox, where sandbox/reproduction_probe.py runs it."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from pydantic import JsonValue

from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.text import BOM
from selffix.repair.gate.change import FileVersion
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox
from selffix.repair.sandboxes.exchange import pytest_parts
from selffix.repair.verify.job import ProbeRun, run_job
from selffix.repair.verify.protocol import Answer, ProbeStep
from selffix.skills.kinds_of_test import kind_of_test
from selffix.skills.registry import owner_in

PROBE = "reproduction_probe"
SERVED = "python_probe"
"""The probe whose steps that one answers too."""
CAPTURE_MODULE = "selffix_capture"
"""The module from which a test gets the captured calls."""
_MOST_SUCCESSES = 6
_CASE_SHARE = 0.7 / 6
_OUTPUT_CHARS = 6000
# Nine tenths of Pygments are languages that pytest never colours.
_NOT_LENT = regex(r"pygments/(?:lexers|styles)/(?!(?:__init__|_mapping|diff|python)\.py)")


@dataclass
class Harness(Sandbox):
    """A `Sandbox` whose jobs also hold a test, and pytest in case the host has none."""

    sandbox: Sandbox
    files: dict[str, str]
    name: str
    runs_code: bool

    def run(self, job: Job) -> JobResult:
        return self.sandbox.run(job.but(files=job.files | self.files))


def harness(
    snapshot: Snapshot, text: str, changed: Collection[str], sandbox: Sandbox, settings: Settings
) -> Harness:
    """Return the sandbox in which `run_of` runs this test. The `changed` files differ by run."""
    text = text.removeprefix(BOM).replace("\r\n", "\n")
    kind = kind_of_test(snapshot, text)
    test = {
        "text": text,
        "kind": kind,
        "file": snapshot.file,
        "original": snapshot.original,
        "files": [*snapshot.files],
        "on_trial": [snapshot.file, *changed],
        "case_s": round(settings.limits.time_s * _CASE_SHARE, 1),
        "output_chars": _OUTPUT_CHARS,
        "captures": [
            it.model_dump(include={"error", "capture"})
            for it in (captured_calls(snapshot) if CAPTURE_MODULE in text else ())
        ],
    }
    files = {"test.json": json.dumps(test)} | (_lent_pytest() if kind == "module" else {})
    return Harness(sandbox, files, sandbox.name, sandbox.runs_code)


def run_test(
    snapshot: Snapshot, text: str, runs: Sequence[ProbeRun], sandbox: Sandbox, settings: Settings
) -> list[Answer]:
    """Make these runs of a test in a job of their own. Raises NoRecordError if the job fails."""
    changed = dict.fromkeys(file for run in runs for file in run.changes)
    box = harness(snapshot, text, changed, sandbox, settings)
    return [answer for [answer] in run_job(snapshot, runs, box, settings)]


def captured_calls(snapshot: Snapshot) -> list[Call]:
    """Return the captured failures, and the latest successes, whose code the snapshot has."""

    def usable(calls: Iterable[Call]) -> list[Call]:
        captured = ((it, it.capture.frames) for it in calls if it.capture and it.capture.frames)
        return [it for it, frames in captured if all(f.file in snapshot.files for f in frames)]

    failures = usable(snapshot.incident.inputs if snapshot.incident else ())
    return failures + usable(it for it in snapshot.calls if not it.error)[-_MOST_SUCCESSES:]


def run_of(
    snapshot: Snapshot,
    changes: Mapping[str, str],
    settings: Settings,
    changed: Mapping[str, Collection[int]] | None = None,
    disguise: Mapping[str, str] | None = None,
) -> ProbeRun:
    """Return a run of the test on the files with these `changes`.

    `changed` holds the lines of that version which the other lacks. With a `disguise`, the files
    read as that text, while their own code runs.
    """
    texts, changed = snapshot.files | dict(changes), changed or {}
    versions = (
        FileVersion(file, texts[file], settings, snapshot.files[file])
        for file in (snapshot.file, *changed, *changes)
        if owner_in(snapshot, file)
    )
    watched: dict[str, JsonValue] = {
        it.file: [*_watched(snapshot, it, changed.get(it.file, ()))] for it in versions
    }
    order: dict[str, JsonValue] = {
        "watched": watched,
        "layouts": {
            file: layout
            for file, text in texts.items()
            if (format := owner_in(snapshot, file)) and (layout := format.layout(file, text))
        },
        "changed": {file: [*lines] for file, lines in changed.items()},
        "disguise": {file: text for file, text in (disguise or {}).items() if file in watched},
    }
    step = ProbeStep(action="reproduce", file=snapshot.file, order=order)
    return ProbeRun(steps=(step,), changes=dict(changes), probe=PROBE)


def _watched(snapshot: Snapshot, version: FileVersion, changed: Collection[int]) -> set[int]:
    """The changed lines, and the whole of each function that has one or may have failed."""
    incident = snapshot.incident if version.file == snapshot.file else None
    lines = {*changed, incident.line} if incident and incident.line else {*changed}
    for it in version.outline.definitions:
        failed = incident and (incident.report or it.short_name == incident.function)
        if it.kind == "function" and (failed or not lines.isdisjoint(it.lines)):
            lines.update(it.lines)
    return lines


@cache
def _lent_pytest() -> dict[str, str]:
    files = {}
    for part in pytest_parts():
        for path in part.rglob("*.py") if part.is_dir() else [part]:
            if not _NOT_LENT.match(name := path.relative_to(part.parent).as_posix()):
                files[f"lent/{name}"] = path.read_text("utf-8")
    return files
