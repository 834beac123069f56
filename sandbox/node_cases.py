"""Run a JavaScript test, and note what the skill's Node scripts do under a test in any language.

Every Node loads the file in NODE_OPTIONS first. That hands a skill's script to `main`.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from . import node_script
from .node_script import Run
from .notes import SCRIPT, Notes, order, too_slow
from .probing import Json, clipped
from .python_values import short
from .scripts import MAIN, lack_in

_HOOK = """const {{ realpathSync, existsSync }} = require("fs");
const [, script, ...given] = process.argv;
const isSkills = script && existsSync(script) && {scripts}.includes(realpathSync(script));
const isTraced = process.execArgv.includes({tracer});
if (isSkills && !isTraced && require("worker_threads").isMainThread) {{
  const env = {{ ...process.env, PYTHONPATH: {folder} }};
  const command = ["-S", "-B", "-m", "selffix_runners.node_cases", realpathSync(script), ...given];
  const done = require("child_process").spawnSync({python}, command, {{ env, stdio: "inherit" }});
  process.exit(done.status ?? 1);
}}
"""
_ES_MODULE = re.compile(r"(?m)^(?:import|export)\b(?!\()|\bimport\.meta\b|^(?:\w.*= *)?await ")
_NAMED = ("file", "line", "function", "error_type", "message", "deliberate", "lacks")


def arrange(order: Json, hooks: Path) -> None:
    """Have every Node of the test hand over the skill's scripts."""
    root, files = Path(order["root"]), order["layouts"]
    if not (files and (node := node_script.installed())):
        return
    node_script.link_packages(root)
    values = {
        "scripts": [str(root / file) for file in files],
        "tracer": str(node_script.TRACER),
        "folder": str(hooks.parent),
        "python": sys.executable,
    }
    hook = hooks / "hook.cjs"
    hook.write_text(_HOOK.format(**{name: json.dumps(it) for name, it in values.items()}))
    os.environ["NODE_OPTIONS"] = f"{node.options} --require {hook}"
    for file in files.keys() & order["disguise"].keys():
        comments = "".join(f"\n// {line}" for line in order["disguise"][file].splitlines())
        (root / file).write_bytes((order["sources"][file] + comments).encode())


def run(test: Path, case_s: float) -> None:
    """Run a JavaScript or TypeScript test as one case."""
    given, node = order(), node_script.installed()
    notes = Notes(given["notes"])
    notes.add("case", name=SCRIPT)
    if not node:
        notes.add("end", outcome="crashed", message="the sandbox has no Node; see --host-node")
        return
    module = "m" if _ES_MODULE.search(test.read_text("utf-8")) else "c"
    typed = given["layouts"].get(given["file"], {}).get("typed")
    test = test.rename(test.with_suffix(f".{module}{'ts' if typed else 'js'}"))
    try:
        done = _watched([str(test)], given, seconds=case_s, test=str(test))
    except subprocess.TimeoutExpired:
        notes.add("end", outcome="crashed", message=too_slow(case_s))
        return
    failure = done.failure(Path(given["root"])) if done.status else None
    ids = _note_calls(done, notes, given)
    if failure is None:
        notes.add("end", outcome="passed")
        return
    if failure.get("unreadable") and failure.get("file"):
        ids[failure["message"]] = "unread"
        notes.add("failure", id="unread", escaped=True, **_placed(failure, given))
    ended_by = ids.get(failure["message"]) if failure.get("file") else None
    outcome = "crashed" if ended_by else "failed"
    told = {"message": failure["message"], "traceback": failure.get("traceback", "")}
    notes.add("end", outcome=outcome, ended_by=ended_by, **told)


def _note_calls(done: Run, notes: Notes, given: Json) -> dict[str, str]:
    """Note what the test asked of the modules that it imported. Return the errors' ids, by text."""
    ids, pristine = {}, True
    for number, call in enumerate(done.calls):
        id = f"call {number}"
        if "function" in call:
            entry = {name: call[name] for name in ("file", "function", "test_lines")}
            notes.add("entry", id=id, given=short(call["given"]), pristine=pristine, **entry)
        if "result" in call:
            result = short(call["result"] or "None")
            notes.add("effect", kind="result", name=call["function"], value=result, entry=id)
        for file, lines in call["lines"].items():
            notes.add("trace", file=file, entry=id, lines=lines)
            pristine &= set(lines["ran"]).isdisjoint(given["changed"].get(file, ()))
        for index, error in enumerate(call["errors"]):
            error["message"] = clipped(error["message"], 300)
            ids[error["message"]] = f"{id}.{index}"
            fields = {
                **error,
                **_placed(error, given),
                "lacks": lack_in(error["message"]),
            }
            notes.add("failure", id=ids[error["message"]], entry=id, **fields)
    return ids


def _placed(failure: Json, given: Json) -> Json:
    file, line = failure["file"], failure.get("line") or 0
    statements = given["layouts"].get(file, {}).get("statements", [])
    lines = min((it for it in statements if line in it), key=len, default=[line])
    text = Path(given["root"], file).read_bytes().decode().split("\n")[lines[0] - 1]
    known = {name: failure[name] for name in _NAMED if name in failure}
    return {"deliberate": "throw " in text, **known, "line": line, "span": [lines[0], lines[-1]]}


def _watched(
    arguments: list[str], given: Json, seconds: float | None = None, test: str = ""
) -> Run:
    watched = [*given["watched"].keys() & given["layouts"].keys()]
    watch = {"root": given["root"], "files": given["layouts"], "watched": watched, "test": test}
    done = node_script.run(arguments, watch=watch, seconds=seconds)
    os.write(1, done.printed.encode())
    os.write(2, done.said.encode())
    return done


def main() -> None:
    """Run the skill's script that the arguments name, and exit as it did."""
    given, id = order(), str(os.getpid())
    notes, file = Notes(given["notes"]), str(Path(sys.argv[1]).relative_to(given["root"]))
    os.environ["PYTHONPATH"] = str(Path(os.environ["BASH_ENV"]).parent)
    arguments = short(", ".join(map(repr, sys.argv[2:])))
    notes.add("entry", id=id, file=file, function=MAIN, given=arguments, pristine=True)
    done = _watched(sys.argv[1:], given)
    place = {"file": file, "line": 0}
    for call in done.calls:
        for name, lines in call["lines"].items():
            notes.add("trace", file=name, entry=id, lines=lines)
            if "stopped_at" in lines:
                place = {"file": name, "line": lines["stopped_at"]}
    if failure := done.failure(Path(given["root"])):
        notes.add("failure", id=id, entry=id, escaped=True, **_placed({**place, **failure}, given))
    else:
        notes.add("effect", kind="result", name=file, value=short(repr(done.printed)), entry=id)
    sys.exit(done.status)


if __name__ == "__main__":
    main()
