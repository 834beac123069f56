import sqlite3
import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from selffix.errors import UnavailableError
from selffix.records.incidents import Call
from selffix.store import Store, schema
from selffix.store.readings import CALLS_PER_FILE


def test_the_migrations_build_the_schema_that_the_code_uses(tmp_path):
    with Store(tmp_path).read() as ledger:
        assert compare_metadata(MigrationContext.configure(ledger.values.db), schema.metadata) == []


def test_state_is_private_to_its_owner(tmp_path):
    store = Store(tmp_path / "state")
    assert [stat.S_IMODE(p.stat().st_mode) for p in (store.path.parent, store.path)] == [
        0o700,
        0o600,
    ]


def test_a_transaction_that_fails_leaves_nothing(tmp_path):
    store = Store(tmp_path)
    with pytest.raises(ZeroDivisionError), store.write() as ledger:
        ledger.values.put("paused", True)
        raise ZeroDivisionError
    with store.read() as ledger:
        assert ledger.values.get("paused") is None


def test_a_damaged_store_is_named_and_left_as_it_is(tmp_path):
    (tmp_path / "selffix.db").write_bytes(b"not a database" * 100)
    with pytest.raises(UnavailableError, match=r"selffix\.db: file is not a database"):
        Store(tmp_path)
    assert (tmp_path / "selffix.db").read_bytes() == b"not a database" * 100


def test_a_store_from_a_later_release_is_refused(tmp_path):
    with sqlite3.connect(Store(tmp_path).path) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UnavailableError, match="newer selffix"):
        Store(tmp_path)


def test_good_calls_are_kept_distinct_and_bounded(tmp_path):
    with Store(tmp_path).write() as ledger:
        ledger.calls.add(Call(file="a.py", function="f", args=(n // 2,)) for n in range(200))
        kept = [call.args[0] for call in ledger.calls.to(["a.py"])]
    assert kept == list(range(100 - CALLS_PER_FILE, 100))
