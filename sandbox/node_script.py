"""Run a JavaScript or TypeScript file under Node, and say how it ended and which lines ran."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .node_errors import Thrown, thrown_in
from .probing import Json, clipped
from .scripts import lack_in, last_line, variable_in

TRACER = Path(__file__).with_name("node_tracer.cjs")
PACKAGES = Path("/selffix/packages")
"""Where a sandbox may show the `node_modules` folders of the skills, each under its own path."""
# Threads count against the sandbox's limit on processes.
OPTIONS = "--no-warnings --v8-pool-size=1"
_OUTPUT_CHARS = 6000


class Node(NamedTuple):
    """The sandbox's Node."""

    version: tuple[int, ...]

    def __str__(self) -> str:
        return f"Node {'.'.join(map(str, self.version))}"

    @property
    def runs_typescript(self) -> bool:
        """Before this release, Node cannot be asked to read TypeScript without running it."""
        return self.version >= (22, 13)

    @property
    def options(self) -> str:
        """For NODE_OPTIONS."""
        needs_flag = self.runs_typescript and self.version < (23, 6)
        return OPTIONS + " --experimental-strip-types" * needs_flag


@lru_cache(maxsize=None)
def installed() -> Node | None:
    """Return the Node on the PATH, if there is one that works."""
    if not shutil.which("node"):
        return None
    said = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    found = re.match(r"v(\d+)\.(\d+)\.(\d+)", said)
    return Node(tuple(map(int, found.groups()))) if found else None


def link_packages(root: Path) -> None:
    """Give the copy of each skill the packages that are installed in the real one."""
    for folder, inner, _ in os.walk(PACKAGES):
        if "node_modules" in inner:
            inner.remove("node_modules")
            link = root / Path(folder).relative_to(PACKAGES) / "node_modules"
            if link.parent.is_dir() and not link.exists():
                link.symlink_to(Path(folder, "node_modules"))


class Run(NamedTuple):
    """How a process of Node ended."""

    status: int
    printed: str
    said: str
    """On standard error."""
    calls: list[Json]
    """What node_tracer.cjs noted."""

    @property
    def thrown(self) -> tuple[Thrown, str] | None:
        """The error that ended its work, even if it caught that, and the output about it."""
        for output in (self.said, self.printed):
            thrown = thrown_in(output)
            if thrown and (self.status or thrown.is_fatal):
                return thrown, "\n".join(output.split("\n")[thrown.start :])
        return None

    def failure(self, root: Path) -> Json | None:
        """Return the fields that an `Answer` and a `Failure` share; None if all went well."""
        if not (self.thrown or self.status):
            return None
        if not self.thrown:
            words = last_line(self.said) or last_line(self.printed)
            message = clipped(words or f"exit status {self.status}", 300)
            lacks = lack_in(self.said or words) or variable_in(words)
            return {"message": message, "deliberate": bool(words), "lacks": lacks}
        thrown, text = self.thrown
        failure: Json = {
            "error_type": thrown.type or "Uncaught",
            "message": clipped(thrown.message.partition("\n")[0], 300),
            "traceback": clipped(text, _OUTPUT_CHARS),
            "unreadable": thrown.unread,
            "lacks": lack_in(_messages(thrown)),
        }
        for path, line, _ in thrown.places:
            if (file := Path(path)).is_relative_to(root) and file.is_file():
                source = "".join(file.read_bytes().decode().split("\n")[line - 1 : line]).strip()
                meant = thrown.by_itself and bool(
                    re.search(r"\b(?:throw|reject\(|new \w*Error)", source)
                )
                lacks = failure["lacks"] or variable_in(thrown.message if meant else "")
                place = {"file": str(file.relative_to(root)), "line": line or None}
                more = {"source_line": clipped(source, 300), "deliberate": meant, "lacks": lacks}
                return {**failure, **place, **more}
        return failure


def run(
    arguments: list[str],
    folder: Path | None = None,
    watch: Json | None = None,
    seconds: float | None = None,
    shell: str | None = None,
) -> Run:
    """Run Node, or a `shell` that starts it. `watch` is the order for node_tracer.cjs."""
    node = installed()
    assert node
    env = {"NODE_OPTIONS": node.options, "UV_THREADPOOL_SIZE": "2", **os.environ}
    with tempfile.TemporaryDirectory() as own:
        order, noted = Path(own, "order.json"), Path(own, "calls.json")
        if watch:
            order.write_text(json.dumps({**watch, "output": str(noted)}))
            env["SELFFIX_TRACE_NODE"] = str(order)
            if shell:
                env["NODE_OPTIONS"] += f" --require {TRACER}"
            else:
                arguments = ["--require", str(TRACER), *arguments]
        done = subprocess.run(
            [shell or "node", *arguments], cwd=folder, env=env, capture_output=True, timeout=seconds
        )
        calls = json.loads(noted.read_bytes()) if noted.exists() else []
    printed, said = (it.decode(errors="replace") for it in (done.stdout, done.stderr))
    return Run(done.returncode, printed, said, calls)


def _messages(thrown: Thrown) -> str:
    return thrown.message + (f"\n{_messages(thrown.cause)}" if thrown.cause else "")
