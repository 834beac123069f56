"""Notice that an agent has changed the layout of its transcripts.

Agents add kinds of record all the time, and most do no harm. So it takes a transcript in which
nothing is known, or a run of a skill's script that could not be read.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from functools import lru_cache

from pydantic import JsonValue

from selffix.core.latest import keep_latest
from selffix.core.logtext.jsonlines import parse_object

_FEWEST_UNKNOWN = 2
_UNKNOWN_IN_A_ROW = 50
"""So many it takes after a known record."""
_MOST_LOGS = 512
_LONGEST_COMMAND = 4096
_HOLDS_A_COMMAND = re.compile(r"(?i)command|cmd|argv|script$|^(?:code|input)$")


class Strangers:
    """Keeps, for each log, the latest sign that its layout is not understood."""

    def __init__(self, runs_a_skill: Callable[[str], bool]) -> None:
        self._runs_a_skill = runs_a_skill
        self._patience: dict[str, int] = {}
        self._unread: dict[str, bool] = {}

    def signs(self) -> dict[str, str]:
        """Return what is wrong with each log that is not understood."""
        unknown = [log for log, patience in self._patience.items() if patience <= 0]
        signs = dict.fromkeys(unknown, "none of its latest records is of a known kind")
        return signs | dict.fromkeys(self._unread, "a run of a skill's script could not be read")

    def see_record(self, log: str, *, known: bool) -> None:
        """Count a record that shows some activity."""
        left = _UNKNOWN_IN_A_ROW if known else self._patience.get(log, _FEWEST_UNKNOWN) - 1
        keep_latest(self._patience, log, left, _MOST_LOGS)

    def see_run(self, log: str) -> None:
        """Note that a command was read from its start to its end."""
        self._unread.pop(log, None)

    def see_unread(self, log: str, command: str) -> None:
        """Note a command whose start or end is in an unknown layout."""
        if log not in self._unread and self._runs_a_skill(command):
            keep_latest(self._unread, log, True, _MOST_LOGS)

    def see_stranger(self, log: str, value: JsonValue, awaited: Callable[[str], str]) -> None:
        """Look in an unknown value for a command, or for the id of an `awaited` one."""
        for key, text in texts_in(value):
            if command := text if holds_a_command(key) else awaited(text):
                self.see_unread(log, command[:_LONGEST_COMMAND])


@lru_cache(maxsize=256)
def holds_a_command(key: str) -> bool:
    """Whether the text under this key may be a command."""
    return bool(_HOLDS_A_COMMAND.search(key))


def texts_in(value: JsonValue, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string in a value with its key. A list of them may be a command's words."""
    if isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, str) and name != "arguments":
                yield name, item
            else:
                yield from texts_in(item, name)
    elif isinstance(value, str):
        fields = parse_object(value) if key == "arguments" else None
        yield from texts_in(fields) if fields else [(key, value)]
    elif isinstance(value, list) and value and isinstance(value[0], str):
        yield key, shlex.join(map(str, value))
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, key)
