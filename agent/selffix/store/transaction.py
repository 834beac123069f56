"""The store: all that selffix must remember, in one SQLite file or a Postgres database."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError

from selffix.core.errors import UnavailableError
from selffix.store.database import Database
from selffix.store.postgres import Postgres
from selffix.store.proposals import Proposals
from selffix.store.readings import Calls, Cursors
from selffix.store.schema import REVISION
from selffix.store.spending import Spending
from selffix.store.sqlite import SQLite
from selffix.store.tickets import Tickets
from selffix.store.traffic import Occurrences, TrafficRows
from selffix.store.trail import Trail
from selffix.store.values import Name, Values
from selffix.store.versions import Versions

Clock = Callable[[], float]
_MIGRATING = threading.Lock()
"""Alembic keeps its connection in a global."""


class Transaction:
    """The tables, within one transaction."""

    def __init__(self, connection: Connection, now: float) -> None:
        self.db = connection
        self.now = now
        self.values = Values(connection)
        self.cursors = Cursors(connection, now)
        self.calls = Calls(connection, now)
        self.tickets = Tickets(connection, now)
        self.proposals = Proposals(connection, now)
        self.versions = Versions(connection, now)
        self.spending = Spending(connection, now)
        self.traffic = TrafficRows(connection, now)
        self.occurrences = Occurrences(connection, now)
        self.trail = Trail(connection, now)

    @property
    def paused(self) -> bool:
        """Whether a person has paused drafting and automatic swaps."""
        return bool(self.values.parsed(Name.PAUSED, bool))


class Store:
    """Opens and migrates a database, and hands out its transactions."""

    def __init__(self, place: Path | str, clock: Clock | None = None) -> None:
        """`place` is a state folder, or the text of a Postgres URL. With no `clock`, the time is
        the database's, so that machines which share it need not agree on it.
        """
        self._clock = clock
        self._database: Database = SQLite(place) if isinstance(place, Path) else Postgres(place)
        self.name = self._database.name
        self._engine = self._database.engine
        self._engine.update_execution_options(store_name=self.name)
        try:
            self._upgrade()
        except UnavailableError:
            self.close()
            raise
        self._database.note_made()

    @property
    def path(self) -> Path:
        """The SQLite file. Only a store in a state folder has one."""
        assert isinstance(self._database, SQLite)
        return self._database.path

    def read(self) -> AbstractContextManager[Transaction]:
        """Open a transaction on one snapshot, whatever others commit meanwhile."""
        return self._transaction(self._database.reading)

    def write(self) -> AbstractContextManager[Transaction]:
        """Open the one writing transaction, so what it reads stays true until it commits."""
        return self._transaction(self._database.writing)

    def close(self) -> None:
        """Close the connections."""
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        self._database.check()
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                now = self._clock() if self._clock else self._database.now(connection)
                yield Transaction(connection, now)
        except DBAPIError as error:
            problem = self._database.explain(error.orig or error)
            # No cause, as the driver's error may hold the password or text from a log.
            message = f"cannot use the store {self.name}: {problem}"
            raise UnavailableError("store", message) from None

    def _upgrade(self) -> None:
        with self.read() as tx:
            if _revision(tx.db) == REVISION:
                return
        from alembic import command, config, util

        with _MIGRATING, self.write() as tx:
            setup = config.Config(attributes={"connection": tx.db})
            setup.set_main_option("script_location", "selffix.store:migrations")
            try:
                command.upgrade(setup, REVISION)
            except util.CommandError as error:
                message = f"{self.name} was written by a newer selffix; upgrade to open it"
                raise UnavailableError("store", message) from error


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()
