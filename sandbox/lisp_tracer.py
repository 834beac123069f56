"""The Lisp probe, noting which lines of the watched file each step runs."""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import Any

from .lisp_probe import LispProbe
from .lisp_process import Sbcl, data, string
from .probing import Json, serve


class LispTracer(LispProbe):
    """A Lisp probe whose answers also hold the lines that ran."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._watched = request["steps"][0]["watch"]
        self._forms: dict[str, set[tuple[int, int]]] = {}
        """By file, where each form that is evaluated starts and ends."""

    def __call__(self, step: Json) -> Json:
        answer = super().__call__(step)
        if self._sbcl is None:
            return answer
        return {**answer, "lines": self.lines_in(self._watched, self._ask("events-step")["events"])}

    def watches(self, stem: str) -> str | None:
        """Return the watched file that has this stem, which is given as a Lisp string."""
        return self._watched if stem == string(PurePosixPath(self._watched).stem) else None

    def lines_in(self, file: str, events: list[Any]) -> Json:
        """Return the fields of the protocol's `Trace` for one file."""
        places: dict[str, set[tuple[int, int]]] = {}
        for event, start, end, within in events:
            if within == file:
                places.setdefault(event, set()).add((start, end))
        self._forms.setdefault(file, set()).update(places.get("form", ()))
        names = ("ran", "finished", "left")
        lines = {name: self._lines(file, places.get(name, set())) for name in names}
        code = self._code(file)
        raised = [code.count("\n", 0, start) + 1 for start, _ in places.get("raised", ())]
        failure = {"raised": dict.fromkeys(raised, ""), "stopped_at": max(raised, default=None)}
        return {**lines, **failure}

    def _lines(self, file: str, places: set[tuple[int, int]]) -> list[int]:
        """The lines of these forms, less those that only the forms inside them have."""
        code, lines = self._code(file), set()

        def span(start: int, end: int) -> range:
            return range(code.count("\n", 0, start) + 1, code.count("\n", 0, end) + 2)

        for start, end in places:
            inner = (span(*it) for it in self._forms[file] if start < it[0] and it[1] <= end)
            lines |= {span(start, end)[0]} | set(span(start, end)).difference(*inner)
        return sorted(lines)

    def _start(self) -> Sbcl:
        sbcl = super()._start()
        sbcl.ask("extend-step", string(str(Path(__file__).with_suffix(".lisp"))))
        return sbcl

    def _ask(self, step: str, *arguments: str) -> Json:
        if step == "load-step":
            super()._ask("watch-step", data(self.watches(arguments[0])))
        return super()._ask(step, *arguments)


if __name__ == "__main__":
    serve(LispTracer)
