"""Read, load and run JavaScript and TypeScript under Node.

probe_input.json says of each such file whether it is `typed`, and which lines make a statement.
"""

from __future__ import annotations

import json
from pathlib import Path

from . import node_script
from .node_script import Run
from .probing import Json, comparable, serve, unavailable
from .scripts import MAIN, skill_folder
from .shell_script import is_shell_script, shell_of

# Node's own `--check` does not read TypeScript.
_STRIP = """const { readFileSync } = require("fs"), filename = process.argv[1];
require("module").stripTypeScriptTypes(readFileSync(filename, "utf8"), { sourceUrl: filename })"""
_IMPORT = """import(require("url").pathToFileURL(process.argv.pop())).then(() => process.exit())"""
_IN_LOADING = ("MODULE", "IMPORT", "PACKAGE", "REQUIRE", "TYPESCRIPT")
"""One of these is in the code of any error of Node's loaders."""


class NodeProbe:
    """Answers each step with a process of Node."""

    def __init__(self, request: Json) -> None:
        self._root = Path(request["root"]).resolve()
        self._files: Json = json.loads(Path("probe_input.json").read_bytes())
        node_script.link_packages(self._root)

    def __call__(self, step: Json) -> Json:
        script, node = self._root / step["file"], node_script.installed()
        wraps = step["action"] == "call" and self._shell_of(script)
        if not (step["file"] in self._files or wraps):
            return unavailable("it is not JavaScript or TypeScript")
        typed = not wraps and self._files[step["file"]]["typed"]
        cure = "see --host-node and --image"
        if not node:
            return unavailable(f"the sandbox has no Node; {cure}")
        if typed and not node.runs_typescript:
            return unavailable(f"TypeScript needs Node 22.13, and the sandbox has {node}; {cure}")
        if step["action"] == "lint":
            return unavailable("the sandbox has no linter for JavaScript")
        if step["action"] == "parse":
            reading = ["-e", _STRIP] if typed else ["--check"]
            done = node_script.run([*reading, str(script)])
            return self._failed(done) or {"outcome": "ok", "message": str(node)}
        if step["action"] == "load":
            return self._load(script)
        if step["function"] != MAIN:
            return unavailable("a script can only be run as a whole")
        done = self._run([str(script), *map(str, step["args"])], script)
        printed = comparable(json.dumps(done.printed))
        return {"outcome": "ok", "result": printed, **(self._failed(done) or {})}

    def _load(self, script: Path) -> Json:
        """It has loaded once its imports are there and it runs, though it then misses its input."""
        done = self._run(["-e", _IMPORT, str(script)], script)
        if done.thrown:
            thrown = done.thrown[0]
            if thrown.unread or any(word in thrown.code for word in _IN_LOADING):
                return self._failed(done) or {}
        return {"outcome": "ok"}

    def _run(self, arguments: list[str], script: Path, watch: Json | None = None) -> Run:
        folder = skill_folder(script, self._root) or self._root
        return node_script.run(arguments, folder, watch, shell=self._shell_of(script))

    def _shell_of(self, script: Path) -> str | None:
        """The agent may have run a shell script that starts Node."""
        return shell_of(script.read_bytes().decode()) if is_shell_script(script) else None

    def _failed(self, done: Run) -> Json | None:
        failure = done.failure(self._root)
        return failure and {"outcome": "raised", **failure}


if __name__ == "__main__":
    serve(NodeProbe)
