"""The results file: one JSON object a line, so that a stopped run loses only its last case."""

import contextlib
import json
from pathlib import Path

from .cases import Json

_IDENTITY = ("case", "arm", "model", "sandbox")


class Results:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self._path = path

    def earlier(self, trial: Json) -> Json | None:
        """The latest result of the same trial. One that ended in an error does not count."""
        for line in reversed(self._path.read_text("utf-8").splitlines()):
            with contextlib.suppress(ValueError):
                result: Json = json.loads(line)
                if "error" not in result and all(result[k] == trial[k] for k in _IDENTITY):
                    return result
        return None

    def add(self, result: Json) -> None:
        torn = self._path.read_bytes()[-1:] not in (b"", b"\n")
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" * torn + json.dumps(result) + "\n")
