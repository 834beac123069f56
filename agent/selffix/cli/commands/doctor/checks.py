"""The checks behind `selffix doctor`. Each uses the real thing, and leaves nothing behind."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from selffix.cli.commands.doctor.host import check_logs, check_reload, check_same_host
from selffix.cli.commands.doctor.result import DoctorResult, Remark
from selffix.cli.health import current_health
from selffix.core.errors import RefusedError, SelffixError, UsageError
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.core.wording import Json
from selffix.repair.draft.client import try_model
from selffix.repair.gate.file_rules import covers
from selffix.repair.sandboxes.base import Job, Sandbox
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_job
from selffix.repair.verify.protocol import ProbeStep
from selffix.skills.catalog import Catalog
from selffix.skills.registry import FORMATS
from selffix.views.notify.sending import check_urls

_FIND_MODULES = """\
import importlib.metadata, importlib.util, json, platform

with open("modules.json") as stream:
    modules, package = json.load(stream)
missing = ", ".join(name for name in modules if not importlib.util.find_spec(name))
found = importlib.metadata.distributions(name=package) if package else ()
host = next((it.version for it in found), None)
print(json.dumps({"python": platform.python_version(), "missing": missing, "host": host}))
"""

# The others, such as a `watch` that is yet to start or a failing skill, are why selffix is run.
_FAILURES = {"dead", "stalled", "store", "database"}


_Checks = dict[str, Callable[[Settings], Iterator[Remark]]]


def check_skills(settings: Settings) -> Iterator[Remark]:
    """Check that there are skills, and that their folders can be written."""
    catalog = Catalog(settings)
    if not catalog.skills:
        yield "failed", f"found none in {catalog.root}; name the host's folder with --skills"
        return
    yield "ok", f"{len(catalog.skills)} in {catalog.root}"
    for pattern in settings.gate.protect:
        if not any(covers(pattern, file) for file in catalog.files):
            cure = "give a glob for each, relative to the skills folder"
            yield "warning", f"{pattern!r} in gate.protect matches no file; {cure}"
    folders = set()
    for skill in catalog.skills:
        try:
            folders.add(catalog.locate(skill.file).parent)
        except RefusedError as error:
            yield "warning", error.message
    if locked := sorted(folder for folder in folders if not _writable(folder)):
        cure = "mount it read-write, or run selffix as its owner"
        yield "failed", f"cannot write in {locked[0]}, so no fix can be applied there; {cure}"


def check_state(settings: Settings) -> Iterator[Remark]:
    """Check that the state folder can be written, and is outside the skills folder."""
    state = settings.state_dir.resolve()
    nearest = next(path for path in (state, *state.parents) if os.path.lexists(path))
    cure = "choose another folder with --state"
    if state.is_relative_to(settings.skills.resolve()):
        yield "failed", f"{state} is in the skills folder, where the host may load from it; {cure}"
    elif not _writable(nearest):
        yield "failed", f"{nearest} is not a folder that selffix can write in; {cure}"
    else:
        yield "ok", str(state)


def _writable(folder: Path) -> bool:
    # Asked, not tried: a host that watches the folder would notice a trial file.
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)


def check_sandbox(settings: Settings) -> Iterator[Remark]:
    """Run a job in the sandbox, and check that it has what the skills import."""
    warnings: list[str] = []
    sandbox = open_sandbox(settings, warnings.append)
    for warning in warnings:
        yield "warning", warning
    if sandbox.runs_code:
        yield from _try_job(sandbox, settings)
        yield from _try_languages(sandbox, settings)
    elif not warnings:
        yield "warning", "none: drafts are parsed but never run; try --sandbox auto"


def _try_job(sandbox: Sandbox, settings: Settings) -> Iterator[Remark]:
    modules = _outside_imports(Catalog(settings)) if settings.skills.is_dir() else []
    wanted = json.dumps([modules, host_of(settings).package])
    files = {"find_modules.py": _FIND_MODULES, "modules.json": wanted}
    result = sandbox.run(Job(files=files, script="find_modules.py"))
    if result.record is None:
        cause = result.stderr.strip().rpartition("\n")[2] or "no message"
        cure = "check [limits], and that --image or --host-python has a working Python"
        yield "failed", f"a trial job in {sandbox.name} ended as {result.ended} ({cause}); {cure}"
        return
    yield "ok", f"{sandbox.name} ran a job with Python {result.record['python']}"
    yield from check_same_host(settings, result.record["python"], result.record["host"])
    if missing := result.record["missing"]:
        cure = "name the host's own with --image or --host-python"
        yield "warning", f"skills import {missing}, which the sandbox's Python lacks; {cure}"


def _try_languages(sandbox: Sandbox, settings: Settings) -> Iterator[Remark]:
    """Have the sandbox read one file in each language that the skills have code in."""
    if not settings.skills.is_dir():
        return
    catalog = Catalog(settings)
    owned = ((file, catalog.owner(file)) for skill in catalog.skills for file in skill.checked)
    samples = {
        it.fence(file): file for file, it in owned if it and it.tracer and catalog.text(file)
    }
    for language, file in sorted(samples.items()):
        snapshot = Snapshot(file=file, files={file: catalog.read(file)})
        run = ProbeRun(steps=(ProbeStep(action="parse", file=file),))
        with suppress(NoRecordError):  # The trial job has told of that.
            [[answer]] = run_job(snapshot, [run], sandbox, settings)
            if answer.outcome == "unavailable":
                yield "warning", f"no fix of {language}, as in {file}, can be run: {answer}"


def _outside_imports(catalog: Catalog) -> list[str]:
    packages: set[str] = set()
    for format in FORMATS:
        texts = {
            file: catalog.text(file) or ""
            for file in catalog.files
            if catalog.owner(file) is format
        }
        packages |= format.outside_imports(texts, catalog.root)
    return sorted(packages)


def check_database(settings: Settings) -> Iterator[Remark]:
    """Check that the fleet's database answers, and has a worker."""
    from selffix.sidecar.fleet import roster, shared
    from selffix.sidecar.fleet.job_queues import NO_WORKER

    with closing(shared.SharedStore(settings)) as store, store.write() as tx:
        nodes, workers = (len(roster.present(tx, role)) for role in ("node", "worker"))
    role = "a node" if settings.has_host else "no node, as it has no skills folder or log"
    yield "ok", f"it answers (nodes: {nodes}, workers: {workers}); this machine is {role}"
    if not workers:
        yield "warning", NO_WORKER


def check_health(settings: Settings) -> tuple[Json | None, DoctorResult]:
    """Return the health verdict, if the settings allow one, and `doctor`'s line for it."""
    try:
        verdict = current_health(settings)["health"]
    except (UsageError, OSError) as error:
        return None, DoctorResult(name="health", status="failed", detail=str(error))
    if not (reasons := verdict["reasons"]):
        return verdict, DoctorResult(name="health", status="ok", detail="nothing is wrong")
    failed = any(reason["code"] in _FAILURES for reason in reasons)
    detail = f"{verdict['state']}: " + ". ".join(reason["detail"] for reason in reasons)
    return verdict, DoctorResult(
        name="health", status="failed" if failed else "warning", detail=detail
    )


def check_model(settings: Settings) -> Iterator[Remark]:
    """Check that the model answers, and whether it takes tools."""
    if not settings.model:
        yield "warning", "none is set, so only rule-made fixes are offered; name one with --model"
        return
    match try_model(settings):
        case "called":
            yield "ok", f"{settings.model} answers, and calls tools"
        case "unused":
            yield "ok", f"{settings.model} answers, and takes tools but did not call the trial's"
        case "refused":
            loss = "it drafts without reading or running code; use a model and a server that do"
            yield "warning", f"{settings.model} answers, but takes no tools, so {loss}"


def check_notify(settings: Settings) -> Iterator[Remark]:
    """Check that apprise understands each URL. Nothing is sent."""
    if settings.notify.urls:
        check_urls(settings.notify)
        yield "ok", "every URL is well formed; `selffix notify` sends a test message"


_OF_WATCHING: _Checks = {
    "skills": check_skills,
    "state": check_state,
    "logs": check_logs,
    "reload": check_reload,
    "notify": check_notify,
}
_OF_REPAIRING: _Checks = {"sandbox": check_sandbox, "model": check_model}


def _checks_for(settings: Settings) -> _Checks:
    """In a fleet, nodes watch and workers repair."""
    if not settings.database:
        return _OF_WATCHING | _OF_REPAIRING
    return {"database": check_database} | (_OF_WATCHING if settings.has_host else _OF_REPAIRING)


def check_up(settings: Settings, report: Callable[[str], None]) -> Iterator[DoctorResult]:
    """Run every check, whichever fail. `report` hears when a slow one starts."""
    for name, check in _checks_for(settings).items():
        if name in _OF_REPAIRING:
            report(f"trying the {name}")
        try:
            for status, detail in check(settings):
                yield DoctorResult(name=name, status=status, detail=detail)
        except (SelffixError, OSError) as error:
            yield DoctorResult(name=name, status="failed", detail=str(error))
