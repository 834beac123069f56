"""The notes that every process of a test appends to one file, and the cases that they add up to.

A note is a JSON line of one kind. `case` begins a case and `end` says how it ended. Between them:
`entry` (the skill is called from outside), `effect` (what it returns or does), `failure` (an error
in it; a later note with the same `id` adds to it) and `trace` (the lines that one call ran).
`selffix.repair.verify.protocol` describes their fields.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from .probing import Json, clipped

ORDER = "SELFFIX_ORDER"
"""The variable that names the file with the `root`, `files`, `test` and `notes` of this run."""
LOADING = "(loading the test)"
SCRIPT = "the script"
"""The one case of a test that is no pytest module."""
OUTPUT_CHARS = 1500
_ANSWER_CHARS = 200_000
_LISTS = {"entry": "entries", "effect": "effects", "trace": "traces"}
_MOST = 100


def order() -> Json:
    """Return what the probe has asked of every process of the test."""
    return dict(json.loads(Path(os.environ[ORDER]).read_bytes()))


def too_slow(case_s: float) -> str:
    """Return the words for a case that has used up its time."""
    return f"it did not finish in {case_s:g} s"


class Notes:
    """Appends notes. It keeps its own references, as a test may patch `os` and `json`."""

    def __init__(self, path: str) -> None:
        self._path, self._open, self._write, self._close = path, os.open, os.write, os.close
        self._encode = json.JSONEncoder().encode

    def add(self, kind: str, /, **fields: Any) -> None:
        """Write one note, in a single write, so that processes do not mix their lines."""
        file = self._open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        try:
            self._write(file, f"{self._encode([kind, fields])}\n".encode())
        finally:
            self._close(file)


def cases_in(path: Path) -> list[Json]:
    """Return the cases of a run, within the size of one answer."""
    cases: list[Json] = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, LookupError, TypeError):
            _add(cases, *json.loads(line))
    for case in cases:
        ranked = sorted(case["failures"].values(), key=lambda it: not it.get("escaped"))
        case["failures"] = ranked[:_MOST]
    most = _MOST
    while most and len(json.dumps(cases)) > _ANSWER_CHARS:
        most //= 2
        cases = [_cut(case, most) for case in cases[: 4 * most + 1]]
    return cases


def _add(cases: list[Json], kind: str, fields: Json) -> None:
    if kind == "case":
        cases.append({**fields, "failures": {}, **{name: [] for name in _LISTS.values()}})
    elif kind == "end":
        cases[-1].update(fields)
    elif kind == "failure":
        cases[-1]["failures"].setdefault(fields["id"], {}).update(fields)
    elif len(listed := cases[-1][_LISTS[kind]]) < 10 * _MOST:
        listed.append(fields)


def _cut(case: Json, most: int) -> Json:
    texts = {name: clipped(case.get(name, ""), 600) for name in ("traceback", "output")}
    traces = {json.dumps([it["file"], it["lines"]]): it for it in case["traces"]}
    lists = {name: case[name][:most] for name in ("entries", "effects", "failures")}
    return {**case, **texts, **lists, "traces": list(traces.values())[:most]}
