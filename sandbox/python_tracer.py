"""Note which lines of the watched file a step of the Python probe runs."""

from __future__ import annotations

import ast
import sys
import threading
from pathlib import Path
from types import FrameType
from typing import Any, Callable

from .probing import Json

_NO_FAILURE = (StopIteration, StopAsyncIteration, GeneratorExit)
# These end before the statement that holds them does.
PARTS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


class Tracer:
    """Gathers the fields of the protocol's `Trace`. A statement counts with all its lines."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._spans = spans_of(ast.parse(path.read_bytes()))
        self.lines: dict[str, set[int]] = {"ran": set(), "finished": set(), "left": set()}
        self.raised: dict[int, str] = {}

    def __call__(self, frame: FrameType, event: str, value: Any) -> Any:
        if frame.f_code.co_filename != self._path or frame.f_code.co_name in PARTS:
            return None
        running = range(0)

        def follow(frame: FrameType, event: str, value: Any) -> Any:
            nonlocal running
            span = self._spans.get(frame.f_lineno, range(0))
            if event == "exception" and not ends_well(value[1]):
                self.raised.update(dict.fromkeys(span, value[0].__name__))
                running = range(0)
            elif event == "line" and span != running:
                self.lines["finished"].update(running)
                self.lines["ran"].update(span)
                running = span
            elif event == "return":
                self.lines["finished"].update(running)
                self.lines["left"].update(running)
            return follow

        return follow


def ends_well(error: BaseException) -> bool:
    """Whether this exception only ends an iteration, or the program with success."""
    return isinstance(error, _NO_FAILURE) or (isinstance(error, SystemExit) and not error.code)


def spans_of(tree: ast.AST) -> dict[int, range]:
    """For each line, the lines of its statement, or of the head of its block."""
    spans = {}
    for node in ast.walk(tree):
        if isinstance(node, (ast.stmt, ast.ExceptHandler)):
            first = min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))
            body = getattr(node, "body", None) or [it.pattern for it in getattr(node, "cases", ())]
            last = max(body[0].lineno - 1, node.lineno) if body else node.end_lineno or first
            spans.update(dict.fromkeys(range(first, last + 1), range(first, last + 1)))
    return spans


def traced(answer: Callable[[Json], Json], step: Json, path: Path) -> Json:
    """Answer the step, and add the lines of the file that ran."""
    tracer = Tracer(path)
    threading.settrace(tracer)
    sys.settrace(tracer)
    try:
        answered = answer(step)
    finally:
        sys.settrace(None)
    lines = {name: sorted(found) for name, found in tracer.lines.items()}
    return {**answered, "lines": {**lines, "raised": dict(tracer.raised)}}
