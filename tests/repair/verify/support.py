"""Subjects to verify, made from a few lines of code or from the folders of cases."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Reproduction, Snapshot
from selffix.core.settings import Settings
from selffix.core.settings.repair import Limits
from selffix.detect.diagnose.failures import failure_in
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.verify import verify
from tests.support import ROOT
from tests.support.site import PATIENCE_S

CASES = ROOT / "tests/cases"
# A search ends when its inputs do, so more time costs nothing but on a loaded machine.
SEARCHING = Settings(sandbox="bubblewrap", limits=Limits(search_s=30, time_s=PATIENCE_S))
# The search costs a job, which most tests have no use for.
SETTINGS = Settings(sandbox="bubblewrap", limits=Limits(search_s=0, time_s=PATIENCE_S))
CRAMPED = Settings(sandbox="bubblewrap", limits=Limits(memory_mb=128, time_s=PATIENCE_S))
IMPATIENT = Settings(sandbox="bubblewrap", limits=Limits(time_s=12, memory_mb=128))
_SANDBOXES = {}


def sandbox_for(settings=SETTINGS):
    key = settings.model_dump_json()
    if key not in _SANDBOXES:
        _SANDBOXES[key] = open_sandbox(settings, print)
    return _SANDBOXES[key]


def verified(snapshot, content, settings=SETTINGS, source="model"):
    draft = Draft(file=snapshot.file, content=dedent(content), source=source)
    return verify(snapshot, draft, sandbox_for(settings), settings)


def with_test(snapshot, content, test, settings=SETTINGS, by="model"):
    given = Reproduction(text=test, by=by)
    draft = Draft(file=snapshot.file, content=content, source=by, test=given)
    return verify(snapshot, draft, sandbox_for(settings), settings)


def check(verdict, name):
    return next(check for check in verdict.checks if check.name == name)


def standing(verdict):
    return {invariant.name: invariant.status for invariant in verdict.invariants}


def call(*args, result=None, function="handle", file="skill.py"):
    return Call(file=file, function=function, args=args, result=result)


def snapshot_of(text, *calls, **others):
    """Each keyword is another module."""
    files = {f"{name}.py": dedent(code) for name, code in {"skill": text, **others}.items()}
    return Snapshot(file="skill.py", files=files, calls=calls)


def failing(snapshot, folder, *args, file="skill.py", env=None, python=sys.executable):
    """The subject, with the incident of really loading `file` and calling its `handle`."""
    for name, text in snapshot.files.items():
        (folder / name).write_text(text)
    host = f"import {Path(file).stem} as skill; skill.handle(*{args!r})"
    command = [python, "-B", "-c", f"import sys; sys.path[0] = {str(folder)!r}; {host}"]
    log = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stderr
    inputs = (Call(file=file, function="handle", args=args, error=log),) if args else ()
    incident = failure_in(log, list(snapshot.files)).model_copy(update={"inputs": inputs})
    return snapshot.model_copy(update={"incident": incident})


def case_subject(case, skills):
    file = json.loads((case / "expected.json").read_text())["file"]
    files = {path.name: path.read_text() for path in (case / skills).glob("*.py")}
    fields = ("function", "args", "kwargs", "result", "error")
    calls = [
        Call(file=f"{line['skill']}.py", **{name: line.get(name) for name in fields})
        for line in map(json.loads, (case / "calls.jsonl").read_text().splitlines())
    ]
    failed = tuple(call for call in calls if call.error)
    return Snapshot(
        file=file,
        files=files,
        dependents=tuple(sorted(files.keys() - {file})),
        incident=failure_in(failed[0].error, list(files)).model_copy(update={"inputs": failed}),
        calls=tuple(call for call in calls if not call.error),
    )


def rules(verdict):
    return [finding.rule for finding in verdict.findings]
