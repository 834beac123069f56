"""Run a Lisp test as one case, in the package of the skill, which is loaded as a host loads it."""

from __future__ import annotations

import os
import signal
from pathlib import Path

from .lisp_process import SbclExitedError, string
from .lisp_tracer import LispTracer
from .notes import SCRIPT, Notes, order, too_slow
from .probing import Json, UnavailableError, clipped
from .python_values import short


class LispTest(LispTracer):
    """Loads the skill and its test, and writes as notes what lisp_cases.lisp has seen."""

    def __init__(self, order: Json) -> None:
        self._order, self._notes = order, Notes(order["notes"])
        super().__init__({"root": order["root"], "steps": [{"watch": order["file"]}]})

    def watches(self, stem: str) -> str | None:
        return next((it for it in self._order["watched"] if string(Path(it).stem) == stem), None)

    def run(self, test: Path) -> Json:
        """Return how the case ended."""
        main = self._order["file"]
        for file in (main, *self._order["watched"]):
            if failure := self._failure(file, self._load(file)):
                known = {name: failure.get(name) for name in ("error_type", "message", "lacks")}
                place = {"file": file, "line": failure.get("line") or 0}
                self._notes.add("failure", id="load", escaped=True, **known, **place)
                return {"outcome": "crashed", "message": failure["message"], "ended_by": "load"}
        self._note_lines()
        self._ask("extend-step", string(str(Path(__file__).with_suffix(".lisp"))))
        package = string(self._load(main)["package"])
        said = self._ask("test-step", package, string(test.read_text("utf-8-sig")))
        for kind, fields in said["notes"]:
            self._note(kind, fields)
        self._note_lines()
        if "error" not in said:
            return {"outcome": "passed"}
        message = clipped(" ".join(f"{said['error']}: {said['message']}".split()), 400)
        outcome = "crashed" if said["by"] else "failed"
        return {"outcome": outcome, "message": message, "ended_by": said["by"]}

    def _note(self, kind: str, fields: Json) -> None:
        fields = {name.replace("-", "_"): value for name, value in fields.items()}
        if kind == "trace":
            self._note_lines(fields["events"], fields["entry"])
            return
        if kind == "entry":
            fields.update(file=self._order["file"], given=short(fields["given"]), pristine=True)
        elif kind == "effect":
            fields.update(value=short(fields["value"]))
        else:
            start, _, file = fields.pop("place") or (0, 0, self._order["file"])
            told = self._failure(file, {**fields.pop("said"), "place": None}) or {}
            fields = {name: value or False for name, value in fields.items()}
            fields.update({it: told[it] for it in ("error_type", "message", "lacks", "deliberate")})
            fields.update(file=file, line=self._code(file).count("\n", 0, start) + 1)
        self._notes.add(kind, **fields)

    def _note_lines(self, events: list[Json] | None = None, entry: str = "") -> None:
        events = self._ask("events-step")["events"] if events is None else events
        for file in self._order["watched"]:
            if (lines := self.lines_in(file, events))["ran"]:
                self._notes.add("trace", file=file, entry=entry, lines=lines)


def run(test: Path, case_s: float) -> None:
    """Run the test. In a disguised run the files are the draft's, and the code the original's."""
    given = order()
    notes = Notes(given["notes"])
    notes.add("case", name=SCRIPT)

    def hung(*_: object) -> None:
        raise SbclExitedError(too_slow(case_s))

    signal.signal(signal.SIGALRM, hung)
    signal.setitimer(signal.ITIMER_REAL, case_s)
    os.chdir(test.parent.parent)
    try:
        notes.add("end", **LispTest(given).run(test))
    except (SbclExitedError, UnavailableError) as error:
        notes.add("end", outcome="crashed", message=str(error))
