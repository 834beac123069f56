import math
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from selffix.core.errors import UnavailableError
from selffix.core.records.base import sha256
from selffix.core.records.incidents import Call
from selffix.core.records.tickets import Ticket
from selffix.store import schema
from selffix.store.transaction import Store
from tests.store.test_rows import fix_of, incident_of

ODD = "a\0b\udcffc é"


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    with store.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx.db), schema.metadata) == []


def test_state_is_private_to_its_owner(tmp_path):
    folder = Store(tmp_path / "state").path.parent
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


def test_a_transaction_that_fails_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError), store.write() as tx:
        tx.values.put("paused", True)
        raise ZeroDivisionError
    with store.read() as tx:
        assert tx.values.get("paused") is None


def test_writers_take_turns_and_lose_no_update(store):
    def count(_):
        with store.write() as tx:
            tx.values.put("count", (tx.values.get("count") or 0) + 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(20)))
    with store.read() as tx:
        assert tx.values.get("count") == 20


def test_a_large_write_holds_up_no_reader_and_a_second_writer_gives_up(impatient, store):
    with store.write() as writing:
        writing.values.put("large", "x" * 3_000_000)
        with store.read() as reading:
            assert reading.values.get("large") is None
        with pytest.raises(UnavailableError, match=r"lock.*try again"), store.write():
            pass


def test_processes_that_start_at_once_migrate_once(tmp_path, postgres):
    code = (
        "import pathlib, sys, alembic.command, psycopg;"
        "from selffix.store.transaction import Store;"
        "print(flush=True); sys.stdin.read(); Store(sys.argv[1]); Store(pathlib.Path(sys.argv[2]))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with postgres.database(empty=True) as url:
        both = [
            subprocess.Popen([sys.executable, "-c", code, url, tmp_path], **pipes) for _ in "12"
        ]
        for process in both:
            process.stdout.readline()
        for process in both:
            process.stdin.close()
        assert [process.wait() for process in both] == [0, 0]


def test_a_store_from_a_later_release_is_refused_untouched(place, store):
    with store.write() as tx:
        tx.db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UnavailableError, match="newer selffix"), closing(Store(place)):
        pass
    with store.read() as tx:
        assert tx.db.scalars(text("SELECT * FROM alembic_version")).all() == ["9999"]


def test_nul_and_lone_surrogates_are_exact_in_records_and_spelt_out_in_text(store, now):
    incident = incident_of("1", file=ODD, summary=ODD)
    call = Call(file=ODD, function="f", args=(ODD,), kwargs={"a": ODD})
    with store.write() as tx:
        tx.tickets.put(Ticket(incident=incident, budget="1", state="closed"))
        tx.calls.add([call])
        tx.trail.add("incident", ODD, incident="1", correlation_id=ODD)
        tx.versions.add("a.py", sha256("\0"), "\0")
        proposal = tx.proposals.add(fix_of(incident).but(original="\0"))
        assert tx.proposals.set_state(proposal, "rejected", ODD).fix.original == "\0"
    with store.write() as tx:
        assert tx.trail.after(0)[0].detail == r"a\x00b\udcffc é"
        assert tx.calls.to([ODD]) == [call]
        assert tx.proposals.incidents() == {proposal.id: "1"}
        assert tx.versions.last_healthy("a.py", "") is None
        assert tx.tickets.get("1").incident == incident
        tx.tickets.prune(now[0] + 1, but=())
        assert tx.tickets.all() == []


def test_numbers_that_json_lacks_break_no_write(store):
    with store.write() as tx:
        tx.values.put("odd", [math.inf, -math.inf, 'NaN "Infinity"'])
        tx.calls.add([Call(file="a.py", function="f", args=(math.nan, {"\udcff": 1}))])
        assert tx.values.get("odd") == [math.inf, -math.inf, 'NaN "Infinity"']
