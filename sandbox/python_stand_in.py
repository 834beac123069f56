"""Call a method of a host's skill without the host, and tell whose fault a failure is."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .probing import Json
from .python_dummy import RECORDER, Dummy, NamedOptions, UnknownOptionError
from .python_host import Host
from .python_packages import HOSTS, Packages

# Whatever text or number a dummy became, it did not cause these.
_SLIPS = ("NameError", "ImportError", "ZeroDivisionError")
_DUMMY = re.compile(r"\b(?:Dummy|Options)\b|<stand-in for")
_NO_ATTRIBUTE = re.compile(r"'(\w+)' object has no attribute '(\w+)'")


class Attempt(NamedTuple):
    """One call against the stand-in: its result or failure, and what it asked of the host."""

    value: object = None
    asked: tuple[str, ...] = ()
    failure: Json | None = None


def host_of(kind: type) -> Host | None:
    """Return the host that a skill's class inherits from, if any."""
    return next((host for host in HOSTS if any(map(host.owns, kind.__mro__))), None)


def only_the_host_can_tell(name: str, message: str) -> Json:
    """Return the answer to a step whose outcome depends on the real host's `name`."""
    return {"outcome": "unavailable", "message": message, "lacks": {"kind": "host", "name": name}}


class StandIn:
    """Calls a skill's methods with dummies in place of the host.

    `finish` awaits or exhausts what a method returns; `describe` makes an answer of an error.
    """

    def __init__(
        self,
        packages: Packages,
        finish: Callable[[object], object],
        describe: Callable[[BaseException, Json], Json],
    ) -> None:
        self._packages, self._finish, self._describe = packages, finish, describe
        self._skills: dict[type, object] = {}
        given = json.loads(Path("probe_input.json").read_bytes())
        self._options: dict[str, list[str]] = given["options"]
        RECORDER.unheard_of = given["unheard_of"]

    def call(self, host: Host, kind: type, step: Json) -> Attempt:
        """Call the step's method. If it asked a dummy a question, try the opposite answers too."""
        RECORDER.begin(agreeing=False)
        first = second = self._attempt(host, kind, step, self._skills)
        # A second run would disturb the module's state, which later recorded results depend on.
        if RECORDER.guessed and (first.failure or not step.get("recorded")):
            RECORDER.begin(agreeing=True)
            second = self._attempt(host, kind, step, {})
        failure = first.failure or second.failure
        if failure is None:
            return first
        if failure["lacks"] or not (cause := self._suspect(host, kind, first, second)):
            return Attempt(failure=failure)
        message = f"{failure['message']} (perhaps only because `{cause}` was stood in for)"
        return Attempt(failure={**failure, **only_the_host_can_tell(cause, message)})

    def _attempt(self, host: Host, kind: type, step: Json, skills: dict[type, object]) -> Attempt:
        name = step["function"].rpartition(".")[2]
        args, kwargs = copy.deepcopy((step["args"], step["kwargs"]))
        try:
            if kind not in skills:
                skills[kind] = self._create(host, kind, started=name != host.start)
            method = getattr(skills[kind], name)
            RECORDER.asked.clear()
            value = self._finish(method(*host.arguments(method, list(args)), **kwargs))
        except UnknownOptionError as error:
            message = f"only the host can say whether `{error}` is set"
            return Attempt(failure=only_the_host_can_tell(str(error), message))
        except Exception as error:  # noqa: BLE001 - it is described, not hidden
            return Attempt(failure=self._describe(error, step))
        return Attempt(value, tuple(RECORDER.asked))

    def _create(self, host: Host, kind: type, *, started: bool) -> object:
        host.disarm(kind)
        skill: Any = kind(Dummy("the host"), Dummy("name"))
        if kind.__name__ in self._options:
            vars(skill)[host.options] = NamedOptions(host.options, self._options[kind.__name__])
        if started and hasattr(skill, host.start):
            self._finish(getattr(skill, host.start)())
        return skill

    def _suspect(self, host: Host, kind: type, first: Attempt, second: Attempt) -> str | None:
        """What of the stand-in may have caused the failure."""
        failures = [it.failure or {} for it in (first, second)]
        if len({tuple(map(it.get, ("error_type", "file", "line"))) for it in failures}) > 1:
            return RECORDER.guessed
        error, message = failures[0]["error_type"], failures[0]["message"]
        if (error, message) == ("KeyError", RECORDER.missing_option):
            return None
        if _DUMMY.search(message):
            return RECORDER.guessed or host.packages[0]
        stood_in = host.packages[0] in self._packages.stood_in
        missing = _NO_ATTRIBUTE.match(message) if stood_in else None
        if missing and missing[1] in (kind.__name__, "super", "ADAPI"):
            return missing[2]
        return None if error in _SLIPS else RECORDER.invented
