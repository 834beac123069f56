"""What every probe shares: its side of the talk with the supervisor.

A probe reads request.json in its folder: `root` (the skills folder), `seed` and `steps`, each with
an `action` and a `file`. It writes one JSON line for each step, in order, on standard output.
`selffix.repair.verify.protocol` describes the fields of both.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import resource
import socket
import sys
from pathlib import Path
from time import perf_counter
from typing import Any, Callable, Dict

from .input_files import with_input_files

Json = Dict[str, Any]

RESULT_CHARS = 600
MAX_PROBLEMS = 50


class UnavailableError(Exception):
    """The step cannot be tried here, which says nothing about the skill."""


def serve(start: Callable[[Json], Callable[[Json], Json]]) -> None:
    """Answer every step. `start` takes the request, and returns the function that answers one."""
    _fork_on_demand()
    request = json.loads(Path("request.json").read_bytes())
    # From here on, whatever is printed goes to standard error and cannot pass for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    probe, encode = os.getpid(), json.JSONEncoder().encode
    answer = with_input_files(start, request)
    for step in request["steps"]:
        line = encode(_checked(_measured(answer, step), step))
        if os.getpid() != probe:
            os._exit(0)
        answers.write(line + "\n")
        answers.flush()


def _fork_on_demand() -> None:
    """Returns only in a child. So the imports are paid for once, and each run starts afresh."""
    folder, supervisor = Path.cwd(), socket.socket(fileno=os.dup(0))
    gc.freeze()  # Or each child's collector would walk, and so copy, all that was imported.
    supervisor.send(b"0")
    while pipes := socket.recv_fds(supervisor, 32, 2)[1]:
        if not (child := os.fork()):
            _become_probe(pipes, folder, supervisor)
            return
        for pipe in pipes:
            os.close(pipe)
        supervisor.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit()


def _become_probe(pipes: list[int], folder: Path, supervisor: socket.socket) -> None:
    os.setsid()
    with supervisor:
        supervisor.send(b"%d" % os.getpid())
    for standard, opened in enumerate([os.open(os.devnull, os.O_RDONLY), *pipes]):
        os.dup2(opened, standard)
        os.close(opened)
    # The folder has been made anew since the imports.
    os.chdir(folder)
    importlib.invalidate_caches()


def _measured(answer: Callable[[Json], Json], step: Json) -> Json:
    start = perf_counter()
    answered = answer(step)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {**answered, "seconds": round(perf_counter() - start, 4), "peak_mb": peak_mb}


def _checked(answer: Json, step: Json) -> Json:
    if "result" in answer and step.get("recorded"):
        answer["as_recorded"] = answer["result"] == comparable(step["recorded"])
    return answer


def unavailable(message: str) -> Json:
    """Return the answer to a step that cannot be tried here."""
    return {"outcome": "unavailable", "message": clipped(message, 300)}


def comparable(json_text: str) -> str:
    """A short text that is the same for equal JSON, whatever its key order or float noise."""
    value = json.loads(json_text, parse_float=_number)
    text = _printable(json.dumps(value, sort_keys=True, ensure_ascii=False))
    if len(text) <= RESULT_CHARS:
        return text
    import hashlib

    return f"{text[:RESULT_CHARS]}... (sha256 {hashlib.sha256(text.encode()).hexdigest()[:16]})"


def clipped(text: str, chars: int) -> str:
    """Return the start and the end of a long text."""
    short = text if len(text) <= chars else f"{text[: chars // 2]} ... {text[-chars // 2 :]}"
    return _printable(short)


def _number(text: str) -> float:
    number = float(text)
    if not number.is_integer():
        number = float(f"{number:.14g}")
    return int(number) if number.is_integer() else number


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
