"""`selffix replay` for a skill with much data beside it, against the same skill alone.

The skill has a NameError, with three good calls and the failing one in its log. It is a single
file, a package, or a SKILL.md with a script. The data is 75 MB in one file or in some hundred, or
20,000 images; `_heaps` makes each once, and a skill gets hard links to it. With the model, which is
scripted and answers at once, the fault is a division by zero instead.

The clock runs over the whole command, from a new state folder, with the files in the page cache.
Runs with the data and without take turns, and a figure is the best of three. Every run must give
`pass`, and `reproduced` unless the skill needs data that is too large for a check. Then the
proposal must name the limit.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NamedTuple

from speeds import Row, _heaps
from speeds._mending import SELFFIX

_TIMES, _TARGET = 3, 1.5
_HEAPS: dict[str, Callable[[Path], None]] = {
    "one 75 MB JSON file": _heaps.one_file("rates.json"),
    "75 MB of JSON, YAML, CSV and Markdown files": _heaps.texts("json", "yaml", "csv", "md"),
    "20,000 images in one folder": _heaps.images(1),
    "20,000 images in 400 folders": _heaps.images(400),
    "node_modules, .venv and .git": _heaps.installed,
}
_ONE, _TEXTS, _IMAGES, _TREE, _INSTALLED = _HEAPS
_FILES = {"file": "half.py", "package": "half/__init__.py", "SKILL.md": "half/scripts/half.py"}
_CODE = """import sys
from pathlib import Path

HERE = Path(__file__).parent
{top}


def handle(number):
    if number > 100:
        return {failing}
    return number / 2


if __name__ == "__main__":
    print(handle(int(sys.argv[1])))
"""
_SKILL_MD = """---
name: half
description: Halves a number. Use it to halve one.
---
Run `python3 scripts/half.py 8`.
"""


class Scene(NamedTuple):
    shape: str
    heap: str
    place: str
    """Of the data, in the skills folder."""
    reads: str = ""
    """A file of the data, which the skill reads when it is imported."""
    sandbox: str = "bubblewrap"
    model: bool = False

    def __str__(self) -> str:
        how = [self.reads and f"reads {self.reads}", self.sandbox, "model" * self.model]
        return ", ".join([f"{self.shape} with {self.heap} in `{self.place}`", *filter(None, how)])

    def code(self, failing: str = "") -> str:
        top = self.reads and f'RATES = (HERE / "data" / "{self.reads}").read_text()'
        fault = "number // 0" if self.model else "numbr // 2"
        return _CODE.format(top=top, failing=failing or fault)


_SCENES = (
    Scene("file", _TEXTS, "data"),
    Scene("file", _IMAGES, "images"),
    Scene("package", _TEXTS, "half/data", reads="part0.json"),
    Scene("package", _ONE, "half/data", reads="rates.json"),
    Scene("package", _IMAGES, "half/tests/fixtures"),
    Scene("package", _TREE, "half/assets", sandbox="docker"),
    Scene("package", _TEXTS, "half/locales", model=True),
    Scene("SKILL.md", _TEXTS, "half/references"),
    Scene("SKILL.md", _TREE, "half/assets"),
    Scene("SKILL.md", _INSTALLED, "half"),
)


def measure(scratch: Path) -> Iterator[Row]:
    heaps = {name: scratch / f"heap{n}" for n, name in enumerate(_HEAPS)}
    for name, fill in _HEAPS.items():
        fill(heaps[name])
    for n, scene in enumerate(_SCENES):
        alone, beside = scratch / f"alone{n}", scratch / f"beside{n}"
        data = beside / "skills" / scene.place
        shutil.copytree(heaps[scene.heap], data, copy_function=os.link)
        if scene.reads:
            (alone / "skills" / scene.place).mkdir(parents=True)
            (alone / "skills" / scene.place / scene.reads).write_text("[]")
        with _model(scene.code("number // 2")) as url:
            for folder in (alone, beside):
                _deploy(scene, folder, url)
            runs = [[_replay(scene, it) for it in (alone, beside)] for _ in range(_TIMES)]
        base, took = map(min, zip(*runs, strict=True))
        measured, met = f"{took:.2f} s, {took / base:.2f}x", took <= base * _TARGET
        yield Row(f"`replay`: {scene}", measured, f"alone: {base:.2f} s", f"{_TARGET}x", met)


def _deploy(scene: Scene, folder: Path, url: str) -> None:
    file = folder / "skills" / _FILES[scene.shape]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(scene.code())
    settings = {"log": "host.log", "state": "state", "sandbox": scene.sandbox}
    settings |= {"model": "openai/scripted", "api_base": url} if scene.model else {}
    if is_script := scene.shape == "SKILL.md":
        (folder / "skills/half/SKILL.md").write_text(_SKILL_MD)
        settings["host"] = "codex"
    (folder / "selffix.toml").write_text("".join(f'{k} = "{v}"\n' for k, v in settings.items()))
    records = (_runs if is_script else _calls)(file)
    (folder / "host.log").write_text("".join(f"{json.dumps(it)}\n" for it in records))


def _ran(file: Path) -> Iterator[tuple[int, subprocess.CompletedProcess[str]]]:
    for number in (3, 8, 15, 200):
        command = [sys.executable, str(file), str(number)]
        yield number, subprocess.run(command, capture_output=True, text=True, check=False)


def _calls(file: Path) -> Iterator[object]:
    for number, ran in _ran(file):
        outcome = {"error": ran.stderr} if ran.returncode else {"result": float(ran.stdout)}
        call = {"skill": "half", "function": "handle", "args": [number], "kwargs": {}}
        yield {"time": time.strftime("%Y-%m-%dT%H:%M:%S"), **call, **outcome}


def _runs(file: Path) -> Iterator[object]:
    """As Codex writes them."""
    for number, ran in _ran(file):
        given = {"cmd": f"python3 scripts/half.py {number}", "workdir": str(file.parents[1])}
        told = f"Process exited with code {ran.returncode}\nOutput:\n{ran.stdout}{ran.stderr}"
        call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps(given)}
        for payload in (call, {"type": "function_call_output", "output": told}):
            yield {"type": "response_item", "payload": payload | {"call_id": str(number)}}


def _replay(scene: Scene, folder: Path) -> float:
    shutil.rmtree(folder / "state", ignore_errors=True)
    command, start = [*SELFFIX, "replay", "--json"], time.perf_counter()
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    took = time.perf_counter() - start
    proposals = json.loads(ran.stdout or "{}").get("proposals", [])
    found = [(it["verdict"], it["proof"] == "reproduced") for it in proposals]
    stopped = scene.heap == _ONE and folder.name.startswith("beside")
    if found != [("pass", not stopped)] or stopped != ("over 1 MB" in ran.stdout):
        raise RuntimeError(f"{scene}: the replay gave {found}; it said:\n{ran.stdout}{ran.stderr}")
    return took


@contextmanager
def _model(mended: str) -> Iterator[str]:
    """Gives the address of a model that answers every request with this file."""
    message = {"role": "assistant", "content": f"```python\n{mended}```"}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    reply = {"id": "1", "object": "chat.completion", "created": 1, "choices": [choice]}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply | {"model": "scripted"}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
