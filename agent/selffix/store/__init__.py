"""The store: all that selffix must remember, in one SQLite file."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from sqlite3 import Connection as SQLite

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from selffix.errors import UnavailableError
from selffix.store.occurrences import Occurrences
from selffix.store.proposals import Proposals
from selffix.store.readings import Calls, Cursors, Values
from selffix.store.schema import REVISION
from selffix.store.spending import Spending
from selffix.store.tickets import Tickets
from selffix.store.traffic import TrafficRows
from selffix.store.trail import Trail
from selffix.store.versions import Versions

Clock = Callable[[], float]
BUSY_TIMEOUT_S = 10


class Ledger:
    """The tables, within one transaction."""

    def __init__(self, connection: Connection, now: float) -> None:
        self.now = now
        self.values = Values(connection, now)
        self.cursors = Cursors(connection, now)
        self.calls = Calls(connection, now)
        self.tickets = Tickets(connection, now)
        self.proposals = Proposals(connection, now)
        self.versions = Versions(connection, now)
        self.spending = Spending(connection, now)
        self.traffic = TrafficRows(connection, now)
        self.occurrences = Occurrences(connection, now)
        self.trail = Trail(connection, now)


class Store:
    def __init__(self, folder: Path, clock: Clock = time.time) -> None:
        self.path = folder / "selffix.db"
        self.clock = clock
        try:
            # Private, as it holds skill source and log text with their secrets.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            message = f"cannot keep state in {folder}: {error.strerror}; choose another --state"
            raise UnavailableError("store", message) from error
        url = URL.create("sqlite", database=str(self.path))
        self._engine = create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_S})
        event.listen(self._engine, "connect", _configure)
        self._upgrade()

    def read(self) -> AbstractContextManager[Ledger]:
        return self._ledger("BEGIN")

    def write(self) -> AbstractContextManager[Ledger]:
        """One writer at a time, so what it reads stays true until it commits."""
        return self._ledger("BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _ledger(self, begin: str) -> Iterator[Ledger]:
        with self._transaction(begin) as connection:
            yield Ledger(connection, self.clock())

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except DBAPIError as error:
            message = f"cannot use the store {self.path}: {error.orig}"
            raise UnavailableError("store", message) from error

    def _upgrade(self) -> None:
        with self._transaction("BEGIN") as connection:
            if _revision(connection) == REVISION:
                return
        from alembic import command, config, util

        with self._transaction("BEGIN IMMEDIATE") as connection:
            setup = config.Config(attributes={"connection": connection})
            setup.set_main_option("script_location", "selffix.store:migrations")
            try:
                command.upgrade(setup, REVISION)
            except util.CommandError as error:
                message = f"{self.path} was written by a newer selffix; upgrade to open it"
                raise UnavailableError("store", message) from error


def _configure(connection: SQLite, _: object) -> None:
    connection.isolation_level = (
        None  # Else the driver begins transactions late, and never for DDL.
    )
    connection.execute("PRAGMA synchronous = FULL")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()
