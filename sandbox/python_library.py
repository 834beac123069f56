"""Read and search the source of the installed packages, without importing any of it.

Run as a job of its own, with request.json beside it. It prints the `lines`, or an `error`.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path


def locate(name: str) -> tuple[Path, Path] | None:
    """Return the import folder and the file or package that a path or a dotted name means."""
    inner = re.split(r"-packages/|/python3\.\d+/", name)[-1].strip("/")
    dotted = inner.replace(".", "/")
    for folder in map(Path, sys.path[1:]):
        for spelling in (inner, f"{dotted}.py", dotted) if inner and ".." not in inner else ():
            path = folder / spelling
            if path.is_dir() or (path.is_file() and path.suffix in (".py", ".pyi")):
                return folder, path
    return None


def matches(folder: Path, where: Path, words: list[str]) -> Iterator[str]:
    """Yield each line that holds one of the words, with its file and number."""
    for path in sorted(where.rglob("*.py"), key=_depth) if where.is_dir() else [where]:
        text = _text(path)
        if any(word in text for word in words):
            for number, line in enumerate(text.split("\n"), 1):
                if any(word in line for word in words):
                    yield f"{path.relative_to(folder)}:{number}: {line.strip()}"


def _depth(path: Path) -> tuple[int, Path]:
    return len(path.parts), path


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""


def main() -> dict[str, object]:
    """Answer the request: the `lines` of a `path` from one to another, or those with `words`."""
    request = json.loads(Path("request.json").read_bytes())
    found = locate(request["path"])
    if found is None:
        return {"error": "missing"}
    folder, path = found
    if "words" in request:
        return {"lines": list(islice(matches(folder, path, request["words"]), request["most"]))}
    lines = _text(path / "__init__.py" if path.is_dir() else path).splitlines()
    return {"lines": lines[request["first"] - 1 : request["last"]], "total": len(lines)}


if __name__ == "__main__":
    print(json.dumps(main()))
