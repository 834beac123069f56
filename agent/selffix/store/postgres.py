"""The store as a Postgres database, which several machines can share."""

import json
from importlib.util import find_spec

from sqlalchemy import URL, Connection, Engine, event, make_url
from sqlalchemy.exc import ArgumentError

from selffix.core.errors import UnavailableError, UsageError
from selffix.core.regexes import regex
from selffix.store.database import open_engine

CONNECT_TIMEOUT_S = 3
LOCK_TIMEOUT_S = 10
STATEMENT_TIMEOUT_S = 15
_IDLE_TIMEOUT_S = 60
"""Then the server ends the transaction of a node that froze, and its lock with it."""
POOL = {"pool_pre_ping": True, "max_overflow": -1}
_FORM = (
    "the database URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME,"
    " with %40 for an @ in the password"
)
_WRITER_LOCK = int.from_bytes(b"selffix")
_STRING_OR_CONSTANT = regex(r'"(?:[^"\\]|\\.)*+"|NaN|Infinity')
_CONSTANTS = {"NaN": "null", "Infinity": "1e999"}
_NETWORK = {
    "connect_timeout": str(CONNECT_TIMEOUT_S),
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
    "client_encoding": "utf8",
}
"""A server that vanishes closes no socket. The URL may set each of these otherwise."""


def driver_url(text: str) -> URL:
    """Parse the URL for SQLAlchemy. No error repeats it, as it may hold a password."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.drivername not in ("postgres", "postgresql") or "@" in (url.host or ""):
        raise UsageError("bad-url", _FORM)
    query = {**_NETWORK, **url.query}
    return url.set(drivername="postgresql+psycopg", query=query)


def with_deadline(engine: Engine) -> Engine:
    """Make the engine's connections give up on a server that has frozen."""
    from selffix.store.deadline import DeadlineConnection

    event.listen(
        engine, "do_connect", lambda _, __, args, how: DeadlineConnection.connect(*args, **how)
    )
    return engine


class Postgres:
    """The `Database` for a Postgres URL. An advisory lock admits one writer at a time."""

    def __init__(self, text: str) -> None:
        url = driver_url(text)
        if find_spec("psycopg") is None:
            message = "a Postgres store needs psycopg; install selffix[fleet]"
            raise UnavailableError("store", message)
        self.name = str(
            URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        )
        try:
            self.engine = with_deadline(open_engine(url, **POOL, json_serializer=_strict_json))
        except ArgumentError:
            raise UsageError("bad-url", _FORM) from None
        limits = (
            f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_S}s';"
            f" SET LOCAL statement_timeout = '{STATEMENT_TIMEOUT_S}s';"
            f" SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_TIMEOUT_S}s'"
        )
        self.reading = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {limits}"
        # A snapshot would be taken before the wait, and miss what the last writer did.
        self.writing = (
            f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {limits};"
            f" SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
        )

    def now(self, db: Connection) -> float:
        return _epoch(db, "clock_timestamp()")

    def note_made(self) -> None:
        """Do nothing: the server looks after its own files."""

    def check(self) -> None:
        """Do nothing: the pool tries each connection before it hands it out."""

    def explain(self, error: BaseException) -> str:
        """Word the error by its first line, which never quotes a row or the password."""
        cause = " ".join(str(error).partition("\n")[0].split())
        return f"{cause}; check the server and the URL, and try again"


def started(db: Connection) -> float:
    """Return when the server last came up."""
    return _epoch(db, "pg_postmaster_start_time()")


def _epoch(db: Connection, moment: str) -> float:
    return float(db.exec_driver_sql(f"SELECT extract(epoch FROM {moment})").scalar_one())


def _strict_json(value: object) -> str:
    """A host may log numbers that JSON lacks, and that Postgres therefore refuses."""
    return _STRING_OR_CONSTANT.sub(lambda it: _CONSTANTS.get(it[0], it[0]), json.dumps(value))
