"""opsdroid logs a failed import as one record for the module and the next for the message."""

import re
from collections.abc import Iterable

from selffix.hosts.profile import Hook
from selffix.records.signals import Signal

_ANNOUNCEMENT = "The following exception was raised while importing "
# The exception's type is not logged, and it decides whether the skill is at fault.
_TYPES = {"No module named ": "ModuleNotFoundError: ", "cannot import name ": "ImportError: "}


class Opsdroid(Hook):
    wants = (re.compile(_ANNOUNCEMENT),)

    def __init__(self) -> None:
        self._announced: dict[str, Signal] = {}

    def restate(self, signal: Signal) -> Iterable[Signal]:
        if signal.text.startswith(_ANNOUNCEMENT):
            self._announced[signal.log] = signal
            return []
        first = self._announced.get(signal.log)
        if first is None or first.logger != signal.logger or signal.level != "ERROR":
            return [signal]
        del self._announced[signal.log]
        type = next((type for start, type in _TYPES.items() if signal.text.startswith(start)), "")
        return [first.but(text=f"{first.text}\n{type}{signal.text}")] if signal.text else []
