"""The real bugs: a folder for each in benchmarks/bugs/HOST, and the half that it belongs to."""

import ast
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from pydantic import BaseModel, ValidationError

from selffix.core.errors import UsageError

BUGS = Path(__file__).resolve().parents[1] / "bugs"
HALVES = ("tuning", "held-out")


class Bug(BaseModel, frozen=True, extra="forbid"):
    """A case.toml, whose keys benchmarks/bugs/README.md explains, and where it was found."""

    folder: Path
    half: str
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
    """Within each host, sorted by name, the cases alternate between the halves."""
    for host in sorted(path for path in root.iterdir() if path.is_dir()):
        for number, manifest in enumerate(sorted(host.glob("*/case.toml"))):
            name, own_half = manifest.parent.name, HALVES[number % 2]
            names = (name, host.name, f"{host.name}/{name}")
            wanted = any(fnmatch(it, glob) for it in names for glob in only.split(","))
            if wanted and half in (own_half, None):
                yield _read(manifest, own_half)


def _read(manifest: Path, half: str) -> Bug:
    try:
        keys = tomllib.loads(manifest.read_text("utf-8-sig"))
        return Bug(folder=manifest.parent, half=half, **keys)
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
