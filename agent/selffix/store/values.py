"""Single values that need no table of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, select

from selffix.store.damage import Unreadable, parsing
from selffix.store.database import put_row
from selffix.store.schema import values

T = TypeVar("T")
_VALUE = select(values.c.value).where(values.c.name == bindparam("name"))
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Name(StrEnum):
    """The keys of the stored values. Every later release must read them."""

    SETTINGS = "settings"
    PAUSED = "paused"
    HAS_MODEL = "has-model"
    """Whether the `watch` or worker that started last has a model."""
    CHANGES = "changes"
    QUARANTINE = "quarantine"
    CLOCK_JUMPS = "clock-jumps"
    RESERVATIONS = "reservations"
    BUDGET_NEEDS = "budget-needs"
    BUDGET_BREACHES = "budget-breaches"
    UNPRICED_MODELS = "budget-unpriced"
    LOGS_SUCCESSES = "logs-successes"
    TREND_OF = "trends:"
    """Followed by a file's name."""
    TRENDS_RAISED = "trends-raised"
    RHYTHM = "silence-rhythm"
    SILENCE_RAISED = "silence-raised"
    OCCURRENCES_CUT = "occurrences-cut"
    REPORTED_UNTIL = "reported-until"
    PRUNED_BEFORE = "pruned-before"
    GONE_SINCE = "gone-since"
    NOTIFIED = "notified"
    ENDED_SESSIONS = "ended-sessions"
    NODE_IDENTITY = "node-identity"
    # The rest are only in a fleet's store.
    MEMBER = "member:"
    """Followed by a node's or a worker's name."""
    LAST_CHECK_IN = "last-check-in"
    REPAIR_REQUEST = "consignment:"
    """Followed by a fault's id."""
    CAPS = "caps"


@dataclass(frozen=True)
class Values:
    """Reads and writes JSON values by name."""

    db: Connection

    def get(self, name: str) -> Any:
        """Return the value as it is stored, whatever its shape, or None."""
        value = self.db.scalar(_VALUE, {"name": str(name)})
        with parsing(self.db, values, str(name)):
            if isinstance(value, Unreadable):
                raise ValueError("not JSON")
        return value

    def parsed(self, name: str, shape: type[T]) -> T | None:
        """Return the value as `shape`, or None. Another shape means a damaged store."""
        if (value := self.get(name)) is None:
            return None
        with parsing(self.db, values, str(name)):
            parsed: T = _adapter(shape).validate_python(value)
        return parsed

    def put(self, name: str, value: object) -> None:
        """Store a value that JSON can hold."""
        put_row(self.db, values, str(name), value=value)

    def named(self, prefix: str) -> list[str]:
        """List the names that start with `prefix`, without it."""
        starts_so = values.c.name.startswith(str(prefix), autoescape=True)
        names = self.db.scalars(select(values.c.name).where(starts_so))
        return [name.removeprefix(prefix) for name in names]

    def forget(self, name: str) -> None:
        """Delete a value."""
        self.db.execute(values.delete().where(values.c.name == str(name)))
