"""Pack runs of a skill into one sandbox job, and read its record."""

import json
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from pydantic import Field, TypeAdapter, ValidationError

from selffix.core.records.base import Record
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.sandboxes.exchange import PACKAGE, WRITABLE, base_job
from selffix.repair.skill_data import why_not_copied
from selffix.repair.verify.protocol import Answer, Lack, ProbeStep
from selffix.skills.registry import FORMATS, format_in, owner_of

_STEP_SHARE = 1 / 6
# The rest of the job's time is for starting up and for writing the record.
_RUNS_SHARE = 0.85
_RECORD = TypeAdapter(list[list[Answer]])
_INSTALLED = regex(r"-packages/(.+)")
_ENDINGS = {
    "timeout": "ran out of time (setting limits.time_s)",
    "memory": "ran out of memory (setting limits.memory_mb)",
    "output": "wrote too much (setting limits.output_kb)",
    "crashed": "ended without a result",
}


class ProbeRun(Record):
    """Steps that share one fresh copy of the files."""

    steps: tuple[ProbeStep, ...]
    changes: dict[str, str] = Field(default_factory=dict)
    seed: int = 1
    """For whatever the language leaves to chance."""
    probe: str | None = None
    """In place of the format's."""
    step_s: float | None = None
    total_s: float | None = None
    """With `step_s`, a limit below the job's own."""


Sides = tuple[list[list[Answer]], list[list[Answer]]]
"""The answers of each run of the original, and of each run of the draft."""


class NoRecordError(Exception):
    """The job as a whole did not finish, so that no step can be blamed."""


def run_job(
    snapshot: Snapshot, runs: Sequence[ProbeRun], sandbox: Sandbox, settings: Settings
) -> list[list[Answer]]:
    """Run these in one sandbox job, and return for each run an answer to each step."""
    plan = json.dumps(_plan(snapshot, runs, settings))
    result = sandbox.run(base_job().but(files=base_job().files | {"plan.json": plan}))
    if result.ended != "finished":
        last_words = result.stderr.strip().splitlines()[-1:]
        raise NoRecordError(": ".join([f"the job {_ENDINGS[result.ended]}", *last_words]))
    try:
        record = _RECORD.validate_python((result.record or {}).get("runs"))
    except ValidationError as error:
        raise NoRecordError("the job's result was spoilt") from error
    return [
        [_explained(it, snapshot, run.changes, settings) for it in _marked(run, answers)]
        for run, answers in zip(runs, record, strict=False)
    ]


def run_in_turns(
    snapshot: Snapshot,
    changes: Mapping[str, str],
    run: ProbeRun,
    turns: int,
    sandbox: Sandbox,
    settings: Settings,
) -> Sides:
    """Repeat a run on the original and the draft in turn, with a new seed for each pair."""
    runs = [
        run.but(seed=run.seed + turn // 2, changes=dict(changes) if turn % 2 else {})
        for turn in range(turns)
    ]
    answers = run_job(snapshot, runs, sandbox, settings)
    return answers[::2], answers[1::2]


def _explained(
    answer: Answer, snapshot: Snapshot, changes: Mapping[str, str], settings: Settings
) -> Answer:
    """Mark a failure for want of data that was left out, or of a newer version of the language."""
    if answer.lacks and answer.lacks.kind == "file":
        parts = answer.lacks.name.split("/")
        wanted = {
            name: limit
            for name, limit in snapshot.left_out.items()
            if any(fnmatchcase(part, PurePosixPath(name).name) for part in parts)
        }
        return (
            answer.but(lacks=Lack(kind="data", name=why_not_copied(wanted))) if wanted else answer
        )
    text = changes.get(answer.file or "") or snapshot.files.get(answer.file or "")
    format = owner_of(answer.file or "", text)
    if answer.lacks or not (text and format):
        return answer
    version = format.needed_version(text, answer.line or 0, answer.error_type, settings)
    return answer.but(lacks=Lack(kind="version", name=version)) if version else answer


def _marked(run: ProbeRun, answers: list[Answer]) -> list[Answer]:
    """Whatever fails in a file that did not parse fails for that reason."""
    answered = [(s, a, a.outcome == "raised") for s, a in zip(run.steps, answers, strict=False)]
    unread = {step.file for step, _, raised in answered if raised and step.action == "parse"}
    return [
        answer.but(unreadable=True) if raised and step.file in unread else answer
        for step, answer, raised in answered
    ]


def _plan(snapshot: Snapshot, runs: Sequence[ProbeRun], settings: Settings) -> dict[str, object]:
    # Skills may import each other through the folder's name.
    root = settings.skills.name if settings.skills.name.isidentifier() else "skills"
    return {
        "files": _under(root, snapshot.files),
        "probe": f"{PACKAGE}.{format_in(snapshot).probe}",
        "request": {"root": root, "names": sorted(package_names(snapshot, settings))},
        "step_s": round(settings.limits.time_s * _STEP_SHARE, 2),
        "total_s": settings.limits.time_s * _RUNS_SHARE,
        "writable": WRITABLE,
        "runs": [
            run.model_dump()
            | {"probe": run.probe and f"{PACKAGE}.{run.probe}"}
            | {"changes": _under(root, run.changes) | _probe_input(snapshot, run, settings)}
            for run in runs
        ],
    }


def package_names(snapshot: Snapshot, settings: Settings) -> set[str]:
    """The names under which the skills folder is installed, going by its path and the log's."""
    evidence = "\n".join(snapshot.incident.evidence) if snapshot.incident else ""
    logged = re.findall(rf"-packages/([\w/]+)/{re.escape(snapshot.file)}\b", evidence)
    paths = [*_INSTALLED.findall(settings.skills.absolute().as_posix()), *logged]
    return {path.replace("/", ".") for path in paths}


def _probe_input(snapshot: Snapshot, run: ProbeRun, settings: Settings) -> dict[str, str]:
    if not run.steps:
        return {}
    format = next((it for it in FORMATS if it.probe == run.probe), format_in(snapshot))
    given = format.probe_input(snapshot, snapshot.files | run.changes, settings)
    return {"probe_input.json": json.dumps(given)}


def _under(folder: str, files: dict[str, str]) -> dict[str, str]:
    return {f"{folder}/{name}": text for name, text in files.items()}
