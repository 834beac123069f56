"""What every probe shares: its side of the talk with the supervisor.

A probe reads one JSON request on standard input: `root` (the skills folder), `seed` and `steps`,
each with an `action` and a `file`. It writes one JSON line for each step, in order, on standard
output. `selffix.verify.steps` describes the fields of both.
"""

from __future__ import annotations

import hashlib
import json
import os
import resource
import sys
from time import perf_counter
from typing import Any, Callable, Dict

Json = Dict[str, Any]

RESULT_CHARS = 600


def serve(start: Callable[[Json], Callable[[Json], Json]]) -> None:
    """`start` takes the request, and returns the function that answers a step."""
    request = json.load(sys.stdin)
    # From here on, whatever is printed goes to standard error and cannot pass for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    probe, encode = os.getpid(), json.JSONEncoder().encode
    answer = start(request)
    for step in request["steps"]:
        line = encode(_checked(_measured(answer, step), step))
        if os.getpid() != probe:
            os._exit(0)
        answers.write(line + "\n")
        answers.flush()


def _measured(answer: Callable[[Json], Json], step: Json) -> Json:
    start = perf_counter()
    answered = answer(step)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {**answered, "seconds": round(perf_counter() - start, 4), "peak_mb": peak_mb}


def _checked(answer: Json, step: Json) -> Json:
    if "result" in answer and step.get("recorded"):
        answer["as_recorded"] = answer["result"] == comparable(step["recorded"])
    return answer


def comparable(json_text: str) -> str:
    """A short text that is the same for equal JSON, whatever its key order or float noise."""
    value = json.loads(json_text, parse_float=_number)
    text = _printable(json.dumps(value, sort_keys=True, ensure_ascii=False))
    if len(text) <= RESULT_CHARS:
        return text
    return f"{text[:RESULT_CHARS]}... (sha256 {hashlib.sha256(text.encode()).hexdigest()[:16]})"


def clipped(text: str, chars: int) -> str:
    """The start and the end of a long text."""
    short = text if len(text) <= chars else f"{text[: chars // 2]} ... {text[-chars // 2 :]}"
    return _printable(short)


def _number(text: str) -> float:
    number = float(text)
    if not number.is_integer():
        number = float(f"{number:.14g}")
    return int(number) if number.is_integer() else number


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
