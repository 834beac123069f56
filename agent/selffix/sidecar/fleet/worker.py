"""`selffix worker`: run the fleet's jobs from DBOS's queues, and take over an absent worker's."""

import logging
import math
import secrets
import socket
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer
from sqlalchemy.exc import DBAPIError

from selffix.core.errors import SelffixError, UnavailableError
from selffix.core.records.verdicts import Verdict
from selffix.core.settings import Settings
from selffix.core.wording import DAY_S, HOUR_S
from selffix.repair.draft.listing import load_litellm
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.sidecar.attempts import declare_model
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.fleet import job_queues, roster, shared
from selffix.sidecar.fleet.jobs import FinishedAttempt, Jobs
from selffix.store.budget.breaches import report_breaches
from selffix.store.transaction import Store

log = logging.getLogger("selffix")
_GRACE_S = 5
_FILING_TRIES = 30
"""With DBOS's back-off, most of a day: a draft that was paid for outlasts an outage."""


def serve(settings: Settings, stop: threading.Event) -> None:
    """Run jobs from the queues until `stop` is set."""
    store = Store(shared.url_of(settings))
    # DBOS's executor id. Two live workers with one id would take each other's repairs.
    name = f"{socket.gethostname()}-{secrets.token_hex(3)}"
    jobs, errors = Jobs(settings, store), ErrorTracker()
    declare_model(store, settings)
    heartbeat = WorkerHeartbeat(settings, store, name, jobs)
    log.info("sandbox: %s", open_sandbox(settings, log.warning).name)
    if settings.model:
        load_litellm()  # It takes seconds, which no fault should wait for.
    heartbeat.check_in()
    try:
        _launch(settings, name, jobs)
        log.info("working as %s", name)
        while not stop.wait(heartbeat.period_s):
            with errors.round_of("checking in"):
                heartbeat.step()
    finally:
        DBOS.destroy(workflow_completion_timeout_sec=_GRACE_S)
        with suppress(UnavailableError), store.write() as tx:
            roster.forget(tx, name)


def _launch(settings: Settings, name: str, jobs: Jobs) -> None:
    DBOS(
        config={
            "name": job_queues.APPLICATION,
            "application_version": job_queues.VERSION,
            "executor_id": name,
            "system_database_engine": job_queues.engine_for(settings),
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "log_level": "ERROR",
        }
    )
    _define(jobs)
    DBOS.launch()
    for queue in (job_queues.REPAIR, job_queues.RECHECK):
        DBOS.register_queue(queue, worker_concurrency=1)


def _define(jobs: Jobs) -> None:
    """Register the jobs as DBOS workflows. A change of their steps needs a new `VERSION`."""

    @DBOS.step(name="attempt")
    def attempt(fault: str) -> str | None:
        made = jobs.attempt(fault)
        return made.model_dump_json() if made else None

    @DBOS.step(name="file", retries_allowed=True, max_attempts=_FILING_TRIES)
    def file(made: str) -> None:
        jobs.file(FinishedAttempt.model_validate_json(made))

    @DBOS.workflow(name=job_queues.REPAIR)
    def repair(fault: str) -> None:
        if made := attempt(fault):
            file(made)

    @DBOS.workflow(name=job_queues.RECHECK)
    def recheck(
        id: str, actor: str, content: str, others: dict[str, str] | None = None
    ) -> dict[str, Any]:
        try:
            result = jobs.recheck(id, actor, content, others)
        except SelffixError as error:
            return {"error": [error.exit_code, error.code, error.message]}
        if isinstance(result, Verdict):
            return {"verdict": result.model_dump(mode="json")}
        return {"proposal": result.id}


class WorkerHeartbeat:
    """A worker's periodic duties: check in, take over dead workers' workflows, and prune.

    DBOS recovers a dead executor's workflows only when it is told which one is dead.
    """

    def __init__(self, settings: Settings, store: Store, name: str, jobs: Jobs) -> None:
        self._settings, self._store, self._name, self._jobs = settings, store, name, jobs
        self.period_s = settings.fleet.absent_s / 4
        self._in_touch_since = math.inf
        self._prune_at = -math.inf

    def step(self) -> None:
        """Check in, and do whichever other duty is due."""
        self.check_in()
        try:
            # What cut this worker off may have cut off the others, though not the nodes.
            if time.monotonic() - self._in_touch_since > self._settings.fleet.absent_s:
                self._take_over()
            if time.monotonic() >= self._prune_at:
                self._prune()
        except DBAPIError:
            raise UnavailableError("store", "cannot reach the workers' queue") from None

    def check_in(self) -> None:
        """Renew this worker's entry in the roster, and publish its budget."""
        since, self._in_touch_since = self._in_touch_since, math.inf
        with self._store.write() as tx:
            absent_at = tx.now + self._settings.fleet.absent_s
            me = roster.Member(name=self._name, role="worker", seen=tx.now, absent_at=absent_at)
            roster.check_in(tx, me, self.period_s)
            shared.publish_caps(tx, self._settings)
            report_breaches(tx, self._settings)
        self._in_touch_since = min(since, time.monotonic())

    def alive(self) -> set[str]:
        """Return the names of the live workers, and forget the others."""
        with self._store.write() as tx:
            workers = [it for it in roster.members(tx).values() if it.role == "worker"]
            alive = {it.name for it in workers if it.absent_at > tx.now}
            for name in {it.name for it in workers} - alive:
                roster.forget(tx, name)
        return alive

    def _take_over(self) -> None:
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        if dead := {it.executor_id for it in running if it.executor_id} - self.alive():
            log.info("taking over from %s", ", ".join(sorted(dead)))
            DBOS.recover_workflows(sorted(dead))

    def _prune(self) -> None:
        with self._store.read() as tx:
            now = tx.now
        self._jobs.prune(now - self._settings.keep.days * DAY_S)
        ended = DBOS.list_workflows(
            status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            end_time=datetime.fromtimestamp(now - DAY_S, UTC).isoformat(),
            load_input=False,
            load_output=False,
        )
        if ended:
            DBOS.delete_workflows([it.workflow_id for it in ended])
        self._prune_at = time.monotonic() + HOUR_S
