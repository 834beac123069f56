"""The Lisp probe, noting which lines of the watched file each step runs."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from .lisp_probe import LispProbe
from .lisp_process import Sbcl, data, string
from .probing import Json, serve


class LispTracer(LispProbe):
    """A Lisp probe whose answers also hold the lines that ran."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._watched = request["steps"][0]["watch"]
        self._forms: set[tuple[int, int]] = set()
        """Where each form that is evaluated starts and ends."""

    def __call__(self, step: Json) -> Json:
        answer = super().__call__(step)
        if self._sbcl is None:
            return answer
        places: dict[str, set[tuple[int, int]]] = {}
        for event, start, end in self._ask("events-step")["events"]:
            places.setdefault(event, set()).add((start, end))
        self._forms |= places.get("form", set())
        lines = {name: self._lines(places.get(name, set())) for name in ("ran", "finished", "left")}
        code = self._code(self._watched)
        raised = [code.count("\n", 0, start) + 1 for start, _ in places.get("raised", ())]
        failure = {"raised": dict.fromkeys(raised, ""), "stopped_at": max(raised, default=None)}
        return {**answer, "lines": {**lines, **failure}}

    def _lines(self, places: set[tuple[int, int]]) -> list[int]:
        """The lines of these forms, less those that only the forms inside them have."""
        code, lines = self._code(self._watched), set()

        def span(start: int, end: int) -> range:
            return range(code.count("\n", 0, start) + 1, code.count("\n", 0, end) + 2)

        for start, end in places:
            inner = (span(*it) for it in self._forms if start < it[0] and it[1] <= end)
            lines |= {span(start, end)[0]} | set(span(start, end)).difference(*inner)
        return sorted(lines)

    def _start(self) -> Sbcl:
        sbcl = super()._start()
        sbcl.ask("extend-step", string(str(Path(__file__).with_suffix(".lisp"))))
        return sbcl

    def _ask(self, step: str, *arguments: str) -> Json:
        if step == "load-step":
            watched = arguments[0] == string(PurePosixPath(self._watched).stem)
            super()._ask("watch-step", data(watched))
        return super()._ask(step, *arguments)


if __name__ == "__main__":
    serve(LispTracer)
