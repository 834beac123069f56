"""An SBCL process that runs lisp_steps.lisp, and the way data gets to it."""

from __future__ import annotations

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from .probing import Json

_HERE = Path(__file__).resolve().parent
_KEYWORD = re.compile(r":[A-Za-z][\w*+/<>=!?.-]*")


class SbclExitedError(Exception):
    """SBCL ended before it answered."""


class Sbcl:
    """A running SBCL. Steps and answers have their own pipes, so a skill cannot print an answer."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        (their_steps, steps), (answers, their_answers) = os.pipe(), os.pipe()
        pipes = {"SELFFIX_STEPS": str(their_steps), "SELFFIX_ANSWERS": str(their_answers)}
        self._process = subprocess.Popen(
            [*command, "--disable-debugger", "--load", str(_HERE / "lisp_steps.lisp"), "--quit"],
            env={**os.environ, **variables, **pipes},
            stdin=subprocess.DEVNULL,
            pass_fds=(their_steps, their_answers),
        )
        os.close(their_steps)
        os.close(their_answers)
        self._steps = os.fdopen(steps, "w", encoding="utf-8", errors="replace", newline="")
        self._answers = os.fdopen(answers, encoding="utf-8")

    def ask(self, step: str, *arguments: str) -> Json:
        """Run a step and return its answer. Each argument is Lisp text, read but not evaluated."""
        with suppress(BrokenPipeError):
            print(f"({step} {' '.join(arguments)})", file=self._steps, flush=True)
        if line := self._answers.readline():
            return dict(json.loads(line))
        raise SbclExitedError(f"SBCL exited with status {self._process.wait()}")


def with_stand_in(heap_mb: int) -> list[str]:
    """Return the command that starts SBCL with a stand-in for the host."""
    runtime = ["--dynamic-space-size", f"{heap_mb}MB", "--noinform", "--disable-ldb"]
    host = str(_HERE / "lisp_host.lisp")
    return ["sbcl", *runtime, "--no-sysinit", "--no-userinit", "--load", host]


def with_real_host(load_command: str) -> list[str]:
    """Return the command that starts the real host with the user's `load_command`."""
    return ["sh", "-c", f'{load_command.strip()} "$@"', "sh"]


def string(text: str) -> str:
    """Write a text as a Lisp string."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def strings(texts: list[str]) -> str:
    """Write texts as a Lisp list of strings."""
    return f"({' '.join(map(string, texts))})"


def data(value: object) -> str:
    """Write JSON as Lisp data: an object is a plist, and a string such as ":text" a keyword."""
    if isinstance(value, dict):
        return f"({' '.join(f'{_keyword(key)} {data(item)}' for key, item in value.items())})"
    if isinstance(value, list):
        return f"({' '.join(map(data, value))})"
    if isinstance(value, str):
        return _keyword(value) if _KEYWORD.fullmatch(value) else string(value)
    if value is None or isinstance(value, bool):
        return "t" if value else "nil"
    return repr(value)


def _keyword(name: str) -> str:
    return ":|" + re.sub(r"([|\\])", r"\\\1", name.removeprefix(":").upper()) + "|"
