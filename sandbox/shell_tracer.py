"""The shell probe, noting which lines of the watched script each step runs."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from pathlib import Path

from .probing import Json, serve, unavailable
from .shell_probe import ShellProbe

TRAP = """set -T
trap 'printf "%s\\t%s\\t%.7s\\0" "${BASH_SOURCE-}" $LINENO "$BASH_COMMAND" >>"$SELFFIX_TRACE"' DEBUG
"""
_LEAVES = re.compile(r"(?:exit|return)\b")
_HEREDOC = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)""")


class ShellTracer(ShellProbe):
    """A shell probe whose answers also hold the lines that ran."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._notes, start = Path("trace").resolve(), Path("trace.sh").resolve()
        start.write_text(TRAP)
        os.environ.update(BASH_ENV=str(start), SELFFIX_TRACE=str(self._notes))

    def __call__(self, step: Json) -> Json:
        self._notes.write_text("")
        try:
            answer = super().__call__(step)
        except FileNotFoundError:
            return unavailable("the sandbox has no bash, which traces a script")
        commands = commands_in(self._notes.read_text(errors="replace"), self._root / step["watch"])
        return {**answer, "lines": lines_of(commands)}

    def _run(self, command: list[str], script: Path) -> subprocess.CompletedProcess[str]:
        """Only bash can tell its line, and it runs what other shells run."""
        return super()._run(["bash", *command[1:]], script)


def commands_in(trace: str, script: Path) -> list[tuple[range, str]]:
    """Return the lines and the start of each command of this script that `TRAP` has noted."""
    notes = (it.split("\t", 2) for it in trace.split("\0"))
    own = [note for note in notes if note[2:] and Path(note[0]).name == script.name]
    spans = _spans(script.read_bytes().decode()) if own else {}
    return [(spans.get(int(note[1]), range(0)), note[2]) for note in own]


def lines_of(commands: list[tuple[range, str]]) -> Json:
    """Return the fields of the protocol's `Trace`."""
    ran = sorted({line for span, _ in commands for line in span})
    left = sorted({line for span, text in commands if _LEAVES.match(text) for line in span})
    last = commands[-1][0][0] if commands and commands[-1][0] else None
    return {"ran": ran, "finished": ran, "left": left, "stopped_at": last}


def _spans(script: str) -> dict[int, range]:
    """For each line, the lines of its command: a quote or a here-document can go on for many."""
    spans: dict[int, range] = {}
    lines, first = script.split("\n"), 1
    for last in range(1, len(lines) + 1):
        if last == len(lines) or _is_whole(lines[first - 1 : last]):
            spans.update(dict.fromkeys(range(first, last + 1), range(first, last + 1)))
            first = last + 1
    return spans


def _is_whole(lines: list[str]) -> bool:
    if heredoc := _HEREDOC.search(lines[0]):
        return lines[-1].strip() == heredoc[1]
    try:
        shlex.split("\n".join(lines), comments=True)
    except ValueError:
        return False
    return True


if __name__ == "__main__":
    serve(ShellTracer)
