"""Put the copies of a run's input files where its command line names them, in any language."""

from __future__ import annotations

import base64
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Callable, Dict

from .scripts import skill_folder

Json = Dict[str, Any]
Answering = Callable[[Json], Json]

_ELSEWHERE = re.compile(r"[/~]|[A-Za-z]:[/\\]|(?:.*/)?\.\.(?:/|$)")
_OPTION = re.compile(r"-[\w-]+=")


def with_input_files(start: Callable[[Json], Answering], request: Json) -> Answering:
    """Start a probe for steps that may have `files`, and may name one of them as `stdin`.

    An answer's `absent` names a file that may have been input: it had no copy, and none was made.
    """
    root, spare = Path(request["root"]).resolve(), Path("inputs").resolve()
    answer = start(request)  # It may leave the working folder.

    def staged(step: Json) -> Json:
        if not (files := step.get("files")):
            return answer(step)
        if withheld := next((it for it in files if it["state"] == "withheld"), None):
            return {
                "outcome": "unavailable",
                "message": "it lacks its input",
                "absent": withheld["name"],
            }
        folder = skill_folder(root / step["file"], root) or root
        names = {it["name"]: _name_here(it, folder, spare) for it in files}
        with ExitStack() as undo:
            for file in files:
                _put(file, folder / names[file["name"]], undo)
            if (source := folder / names.get(step.get("stdin"), "")).is_file():
                _read_from(source, undo)
            answered = answer({**step, "args": [_renamed(it, names) for it in step["args"]]})
            unseen = (it["name"] for it in files if it["state"] == "unseen")
            absent = next((it for it in unseen if not (folder / names[it]).exists()), None)
        return {**answered, "absent": absent}

    return staged


def _name_here(file: Json, folder: Path, spare: Path) -> str:
    """Its own name, unless that leads out of the working folder or to a file of the skill."""
    name: str = file["name"]
    if file["state"] == "unseen" and os.path.lexists(folder / name):
        return name
    if _ELSEWHERE.match(name) or os.path.lexists(folder / name):
        return str(spare.joinpath(*("up" if it == ".." else it for it in re.split(r"[/\\]", name))))
    return name


def _put(file: Json, path: Path, undo: ExitStack) -> None:
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    undo.callback(_remove, path)
    if file["state"] == "copied":
        text, encoding = file["text"], file["encoding"]
        path.write_bytes(base64.b64decode(text) if encoding == "base64" else text.encode(encoding))


def _remove(path: Path) -> None:
    if path.is_file():
        path.unlink()


def _read_from(path: Path, undo: ExitStack) -> None:
    before = os.dup(0)
    undo.callback(os.close, before)
    undo.callback(os.dup2, before, 0)
    with path.open("rb") as opened:
        os.dup2(opened.fileno(), 0)


def _renamed(word: object, names: dict[str, str]) -> object:
    if not isinstance(word, str):
        return word
    option = found[0] if (found := _OPTION.match(word)) else ""
    return option + names.get(word[len(option) :], word[len(option) :])
