"""The files of `sandbox/` that travel with every job."""

import json
from functools import cache
from importlib import resources

from selffix.repair.sandboxes.base import Job

PACKAGE = "selffix_runners"


@cache
def opening() -> Job:
    """What every job holds besides its plan, so that a sandbox can start on it early."""
    files = resources.files("selffix.runners").iterdir()
    texts = {f.name: f.read_text("utf-8") for f in files if f.name.endswith((".py", ".lisp"))}
    shared = {
        "supervisor.py": texts["supervisor.py"],
        "runners.json": json.dumps({f"{PACKAGE}/{name}": text for name, text in texts.items()}),
    }
    return Job(files=shared, script="supervisor.py")
