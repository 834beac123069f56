"""Look into the host's installed packages, which only the sandbox sees."""

import json
from importlib.resources import files

from pydantic import ValidationError

from selffix.core.errors import RefusedError
from selffix.core.records.base import Record
from selffix.repair.sandboxes.base import Job, Sandbox


class Lines(Record):
    """Lines of installed source."""

    lines: list[str]
    total: int = 0
    """In the file that they are from."""


def look_up(sandbox: Sandbox, path: str, **request: object) -> Lines:
    """Put a request to sandbox/python_library.py. Raises RefusedError if there is no such path."""
    missing = f"{path} is neither a file of the skill nor source that is installed in the sandbox"
    if not sandbox.runs_code:
        raise RefusedError("no-file", missing)
    script = files("selffix.runners").joinpath("python_library.py").read_text("utf-8")
    given = {"library.py": script, "request.json": json.dumps({"path": path, **request})}
    result = sandbox.run(Job(files=given, script="library.py"))
    if result.ended != "finished":
        raise RefusedError("no-file", f"the job ended early ({result.ended}); ask for less")
    try:
        return Lines.model_validate(result.record)
    except ValidationError:
        raise RefusedError("no-file", missing) from None
