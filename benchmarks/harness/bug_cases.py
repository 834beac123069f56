"""The real bugs: a folder for each in benchmarks/bugs/HOST, and the half that it belongs to."""

import ast
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ValidationError

from selffix.core.errors import UsageError

BUGS = Path(__file__).resolve().parents[1] / "bugs"
Half = Literal["tuning", "held-out"]
HALVES: tuple[Half, ...] = get_args(Half)


class Bug(BaseModel, frozen=True, extra="forbid"):
    """A case.toml, whose keys benchmarks/bugs/README.md explains, and where it was found."""

    folder: Path
    half: Half = "tuning"
    distribution: str
    broken: str
    fixed: str
    companions: tuple[str, ...] = ()
    exclude_newer: str | None = None
    python: str = "3.11"
    profile: str = "python"
    skills: str | None = None
    file: str
    error: str
    source: str

    @property
    def id(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"


def find_bugs(half: str | None = None, only: str = "*", root: Path = BUGS) -> Iterator[Bug]:
    """The cases of this half, or of both, that match one of the globs; by host, then by name."""
    globs = only.split(",")
    for manifest in sorted(root.glob("*/*/case.toml")):
        host, name = manifest.parts[-3:-1]
        if any(fnmatch(it, glob) for it in (name, host, f"{host}/{name}") for glob in globs):
            bug = _read(manifest)
            if half in (bug.half, None):
                yield bug


def _read(manifest: Path) -> Bug:
    try:
        keys = tomllib.loads(manifest.read_text("utf-8-sig"))
        return Bug(folder=manifest.parent, **keys)
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise UsageError("bad-case", f"{manifest}: {error}") from None


def failing_line(bug: Bug, log: str) -> int | None:
    """The line of the bug's file that the log's tracebacks name last."""
    lines = re.findall(rf'/{re.escape(bug.file)}", line (\d+)', log)
    return int(lines[-1]) if lines else None


def sham_drafts(source: str, line: int) -> dict[str, str]:
    """Two drafts of the function around `line`: one changes nothing, the other serves no call."""
    around = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.body[0].lineno <= line <= (node.end_lineno or 0)
    ]
    if not around:
        return {"idle": f"{source}\n_seen = True\n", "refusing": '"""Does nothing."""\n'}
    function = max(around, key=lambda node: node.lineno)
    first = function.body[bool(ast.get_docstring(function))]
    start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
    lines = source.split("\n")
    indent = lines[start][: first.col_offset]
    # The condition is always true, but no rule can tell that by reading it.
    added = {"idle": ["_seen = True"], "refusing": ["if __name__:", "    return"]}
    return {
        kind: "\n".join([*lines[:start], *(indent + it for it in new), *lines[start:]])
        for kind, new in added.items()
    }
