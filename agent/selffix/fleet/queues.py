"""The way onto the workers' DBOS queues. DBOS is loaded only when there is work for them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import Engine, create_engine
from sqlalchemy.exc import DBAPIError, ProgrammingError

from selffix.errors import UnavailableError
from selffix.fleet.shared import url_of
from selffix.settings import Settings
from selffix.store.postgres import POOL, driver_url, impatient

if TYPE_CHECKING:
    from dbos import DBOSClient, EnqueueOptions, WorkflowHandle

APPLICATION = "selffix"
VERSION = "1"
"""DBOS recovers a workflow only under the version that began it. This one outlives releases,
and must change only when the steps of a workflow do.
"""
REPAIR, RECHECK = "repair", "recheck"
"""Each names a workflow and its queue. A person who waits for a check waits for no repair."""
NO_WORKER = "no worker is running; start one with `selffix worker`"
_LONGEST_CHECK_S = 600


def engine_for(settings: Settings) -> Engine:
    """DBOS is never given the URL, so it cannot log it."""
    return impatient(create_engine(driver_url(url_of(settings)), **POOL))


class Queues:
    def __init__(self, settings: Settings) -> None:
        self._engine = engine_for(settings)
        self._client: DBOSClient | None = None

    def ask_for_repair(self, fault: str) -> None:
        """While one is queued or under way for this fault, DBOS takes no other."""
        options = _options(REPAIR)
        options.update({"deduplication_id": fault, "duplication_policy": "return-existing"})
        with self._connected() as client:
            client.enqueue(options, fault)

    def recheck(self, *arguments: str) -> Any:
        deadline = time.monotonic() + _LONGEST_CHECK_S
        with self._connected() as client:
            handle: WorkflowHandle[Any] = client.enqueue(_options(RECHECK), *arguments)
            while (found := handle.get_status()).status in ("ENQUEUED", "PENDING"):
                if time.monotonic() > deadline:
                    client.cancel_workflow(handle.get_workflow_id())
                    break
                time.sleep(0.2)
        if found.status != "SUCCESS":
            raise UnavailableError("worker", "no worker finished the check; see their logs")
        return found.output

    def close(self) -> None:
        if self._client:
            self._client.destroy()
        self._engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator["DBOSClient"]:
        from dbos import DBOSClient, DBOSPortableJSONSerializer

        self._client = self._client or DBOSClient(
            system_database_engine=self._engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )
        try:
            yield self._client
        except ProgrammingError:  # The first worker makes DBOS's tables.
            raise UnavailableError("no-worker", NO_WORKER) from None
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise UnavailableError("store", f"cannot reach the workers' queue: {cause}") from None


def _options(name: str) -> "EnqueueOptions":
    return {"queue_name": name, "workflow_name": name, "app_version": VERSION}
