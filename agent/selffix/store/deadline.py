"""A Postgres connection that gives up on a frozen server.

The server's own timeouts freeze with it, and its kernel goes on answering keepalives.
"""

from typing import TypeVar

from psycopg import Connection, OperationalError
from psycopg.abc import PQGen
from psycopg.pq import TransactionStatus

T = TypeVar("T")
ANSWER_S = 20
"""Longer than any statement is allowed to run."""


class DeadlineConnection(Connection):
    """A connection that closes itself when a statement gets no answer in `ANSWER_S`."""

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        try:
            return super().wait(gen, interval, timeout or ANSWER_S)
        except OperationalError as error:
            if self.pgconn.transaction_status != TransactionStatus.ACTIVE or error.sqlstate:
                raise
            self.close()
            raise OperationalError(f"no answer within {ANSWER_S:g} s") from None
