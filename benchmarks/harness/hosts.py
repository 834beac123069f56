"""Run skills under a small host, always inside a selffix sandbox."""

import json
from pathlib import Path

from selffix.core.errors import UnavailableError
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Job, Sandbox
from selffix.repair.sandboxes.choose import open_sandbox

from .cases import Case, Json

_INSIDE = Path(__file__).parent / "inside"
_PROGRAMS = {
    "python": {"host.py": "python_host.py"},
    "org-agent": {"host.py": "lisp_host.py", "host.lisp": "host.lisp"},
}


def working_sandbox(name: str) -> Sandbox:
    """One that runs code, even when selffix is being measured with `none`."""
    settings = Settings.model_validate({"sandbox": "auto" if name == "none" else name})
    warnings: list[str] = []
    sandbox = open_sandbox(settings, warnings.append)
    if not sandbox.runs_code:
        raise UnavailableError("no-sandbox", f"fixes cannot be judged. {' '.join(warnings)}")
    return sandbox


def serve(sandbox: Sandbox, case: Case, skills: dict[str, str], requests: list[Json]) -> Json:
    """How the host `ended`, and if it finished, its `log` and a record of each of the `calls`."""
    files = {name: (_INSIDE / own).read_text("utf-8") for name, own in _PROGRAMS[case.host].items()}
    files |= {f"skills/{name}": text for name, text in skills.items()}
    # A skill must not be able to read the answers.
    asked = [{k: v for k, v in r.items() if k not in ("result", "raises")} for r in requests]
    files["requests.json"] = json.dumps([{"skill": _skill_of(case)} | r for r in asked])
    result = sandbox.run(Job(files=files, script="host.py"))
    record = result.record or {}
    if missing := record.get("missing"):
        message = f"the {sandbox.name} sandbox has no {missing}; install it, or try --sandbox"
        raise UnavailableError("no-program", message)
    return {"ended": result.ended, **record}


def _skill_of(case: Case) -> str:
    """When the fault is in a shared helper, the case is named for the skill that is called."""
    stem = Path(case.file).stem
    return case.folder.name if stem.startswith("_") else stem
