"""Does the sandbox run a job, and does it hold the packages that the skills import?"""

import ast
import json
from collections.abc import Iterator
from pathlib import PurePosixPath

from selffix.cli.doctor.result import Remark
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Job, Sandbox
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.runners.python_packages import SHORT_NAMES  # type: ignore[import-not-found]
from selffix.skills.catalog import Catalog
from selffix.skills.python.source import tree_of

_FIND_MODULES = """\
import importlib.util, json, platform

with open("modules.json") as stream:
    missing = [name for name in json.load(stream) if not importlib.util.find_spec(name)]
print(json.dumps({"python": platform.python_version(), "missing": ", ".join(missing)}))
"""


def check_sandbox(settings: Settings) -> Iterator[Remark]:
    warnings: list[str] = []
    sandbox = open_sandbox(settings, warnings.append)
    for warning in warnings:
        yield "warning", warning
    if sandbox.runs_code:
        yield from _try_job(sandbox, settings)
    elif not warnings:
        yield "warning", "none: drafts are parsed but never run; try --sandbox auto"


def _try_job(sandbox: Sandbox, settings: Settings) -> Iterator[Remark]:
    modules = _outside_imports(Catalog(settings)) if settings.skills.is_dir() else []
    files = {"find_modules.py": _FIND_MODULES, "modules.json": json.dumps(modules)}
    result = sandbox.run(Job(files=files, script="find_modules.py"))
    if result.record is None:
        cause = result.stderr.strip().rpartition("\n")[2] or "no message"
        cure = "check [limits], and that --image or --host-python has a working Python"
        yield "failed", f"a trial job in {sandbox.name} ended as {result.ended} ({cause}); {cure}"
        return
    yield "ok", f"{sandbox.name} ran a job with Python {result.record['python']}"
    if missing := result.record["missing"]:
        cure = "name the host's own with --image or --host-python"
        yield "warning", f"skills import {missing}, which the sandbox's Python lacks; {cure}"


def _outside_imports(catalog: Catalog) -> list[str]:
    paths = [PurePosixPath(file) for file in catalog.files if file.endswith(".py")]
    own = {part for path in paths for part in path.with_suffix("").parts}
    own.update(catalog.root.resolve().parts[-2:], [catalog.root.name])  # `custom_components.lamp`
    imported = {name for path in paths for name in _imports(catalog.text(str(path)) or "")}
    packages = {SHORT_NAMES.get(name, name).partition(".")[0] for name in imported}
    return sorted(packages - own - {"__main__"})


def _imports(text: str) -> Iterator[str]:
    """Only those that loading is sure to reach: one under `try` or `if` may be optional."""
    tree = tree_of(text)
    for statement in tree.body if tree else ():
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module
