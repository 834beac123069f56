"""The hook for opsdroid."""

import re
from collections.abc import Iterable

from selffix.core.records.incidents import Incident
from selffix.core.records.signals import Signal
from selffix.core.records.verdicts import Options
from selffix.hosts.hooks.base import Hook
from selffix.hosts.hooks.configuration import read_config
from selffix.skills.catalog import Catalog

_ANNOUNCEMENT = "The following exception was raised while importing "
# The exception's type is not logged, and it decides whether the skill is at fault.
_TYPES = {"No module named ": "ModuleNotFoundError: ", "cannot import name ": "ImportError: "}


class Opsdroid(Hook):
    """Reads the skills' options, and joins the two records in which a failed import is logged."""

    wants = (re.compile(_ANNOUNCEMENT),)

    def __init__(self) -> None:
        self._announced: dict[str, Signal] = {}

    def options(self, file: str, incident: Incident | None, catalog: Catalog) -> list[Options]:
        """Read them from the configuration.yaml beside the skills folder."""
        home = catalog.root.absolute().parent
        skills = read_config(home / "configuration.yaml").get("skills")
        path = (catalog.root / file).resolve()
        return [
            Options(owner=str(name), holder="config", names=(*map(str, config), "name"))
            for name, config in (skills.items() if isinstance(skills, dict) else ())
            if isinstance(config, dict)
            and path.is_relative_to((home / str(config.get("path"))).resolve())
        ]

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
