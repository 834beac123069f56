from contextlib import closing

import pytest
from dbos import run_dbos_database_migrations
from sqlalchemy import text

from selffix.core.errors import UnavailableError
from selffix.core.settings import Settings
from selffix.sidecar.fleet.job_queues import JobQueues, engine_for


def test_a_fault_that_is_queued_is_not_queued_again(postgres_url):
    settings = Settings(database=postgres_url)
    with closing(JobQueues(settings)) as queues:
        with pytest.raises(UnavailableError, match="no worker is running"):
            queues.ask_for_repair("a@1")
        run_dbos_database_migrations(postgres_url)
        for fault in ("a@1", "b'@1", "a@1"):
            queues.ask_for_repair(fault)
    engine = engine_for(settings)
    with engine.connect() as db:
        queued = db.scalars(text("SELECT deduplication_id FROM dbos.workflow_status")).all()
    engine.dispose()
    assert sorted(queued) == ["a@1", "b'@1"]
