"""The Node probe, noting which lines of the watched file each step runs."""

from __future__ import annotations

from pathlib import Path

from .node_probe import NodeProbe
from .node_script import Run
from .probing import Json, serve


class NodeTracer(NodeProbe):
    """A Node probe whose answers also hold the lines that ran."""

    def __call__(self, step: Json) -> Json:
        self._watched: str = step["watch"]
        self._lines: Json = {}
        answer = super().__call__(step)
        return {**answer, "lines": self._lines}

    def _run(self, arguments: list[str], script: Path, watch: Json | None = None) -> Run:
        order = {"root": str(self._root), "files": self._files, "watched": [self._watched]}
        done = super()._run(arguments, script, order)
        for call in done.calls:
            self._lines = call["lines"].get(self._watched, {})
        return done


if __name__ == "__main__":
    serve(NodeTracer)
