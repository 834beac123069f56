"""Put jobs on the workers' DBOS queues."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import Engine, create_engine, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from selffix.core.errors import UnavailableError
from selffix.core.settings import Settings
from selffix.sidecar.fleet.shared import url_of
from selffix.store.postgres import POOL, driver_url, with_deadline

APPLICATION = "selffix"
VERSION = "1"
"""DBOS recovers a workflow only under the version that began it. This one outlives releases,
and must change only when the steps of a workflow do.
"""
REPAIR, RECHECK = "repair", "recheck"
"""Each names a workflow and its queue. A person who waits for a check waits for no repair."""
NO_WORKER = "no worker is running; start one with `selffix worker`"
_LONGEST_CHECK_S = 600
_NOT_MADE_YET = ("3F000", "42883", "42P01")
"""No such schema, function or table: the first worker makes DBOS's."""
_ENQUEUE = text(
    "SELECT dbos.enqueue_workflow(:name, :name, ARRAY[to_json(CAST(:fault AS text))],"
    " deduplication_id => :fault, app_version => :version, application_name => :application)"
).bindparams(name=REPAIR, version=VERSION, application=APPLICATION)
"""DBOS's own function. Its Python client would stay in a node's memory."""


def engine_for(settings: Settings) -> Engine:
    """Create the engine for DBOS, which is never given the URL and so cannot log it."""
    return with_deadline(create_engine(driver_url(url_of(settings)), **POOL))


class JobQueues:
    """A client of the workers' queues, for nodes and reviewers."""

    def __init__(self, settings: Settings) -> None:
        self._engine = engine_for(settings)

    def ask_for_repair(self, fault: str) -> None:
        """Queue a repair, unless one is queued or under way for this fault."""
        with _explained(), suppress(IntegrityError), self._engine.begin() as db:
            db.execute(_ENQUEUE, {"fault": fault})

    def recheck(self, *arguments: object) -> Any:
        """Have a worker check a person's edit, and wait for the workflow's result."""
        from dbos import DBOSClient, DBOSPortableJSONSerializer, WorkflowHandle

        deadline = time.monotonic() + _LONGEST_CHECK_S
        client = DBOSClient(
            system_database_engine=self._engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )
        with _explained(), ExitStack() as after:
            after.callback(client.destroy)
            handle: WorkflowHandle[Any] = client.enqueue(
                {"queue_name": RECHECK, "workflow_name": RECHECK, "app_version": VERSION},
                *arguments,
            )
            while (found := handle.get_status()).status in ("ENQUEUED", "PENDING"):
                if time.monotonic() > deadline:
                    client.cancel_workflow(handle.get_workflow_id())
                    break
                time.sleep(0.2)
        if found.status != "SUCCESS":
            raise UnavailableError("worker", "no worker finished the check; see their logs")
        return found.output

    def close(self) -> None:
        """Close the connections."""
        self._engine.dispose()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) in _NOT_MADE_YET:
            raise UnavailableError("no-worker", NO_WORKER) from None
        cause = str(error.orig).partition("\n")[0]
        raise UnavailableError("store", f"cannot reach the workers' queue: {cause}") from None
