import sqlite3
import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from selffix.errors import UnavailableError
from selffix.records.drafts import Usage
from selffix.records.incidents import Call
from selffix.settings.budget import Budget
from selffix.store import Store, schema
from selffix.store.readings import CALLS_PER_FILE
from selffix.store.spending import DAY_S

CAPS = Budget(calls_per_incident=4, tokens_per_incident=4000, calls_per_day=6, tokens_per_day=9000)


def reserve(store, incident):
    with store.write() as ledger:
        return ledger.spending.reserve(incident, CAPS, 3)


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


def test_an_allowance_that_was_never_settled_stays_spent_after_a_restart(tmp_path):
    assert reserve(Store(tmp_path), "a").allowance == Usage(calls=3, tokens=3000)
    assert reserve(Store(tmp_path), "a").allowance == Usage(calls=1, tokens=1000)
    assert reserve(Store(tmp_path), "a").allowance == Usage()


def test_settling_gives_back_what_was_not_spent(tmp_path):
    store = Store(tmp_path)
    reservation = reserve(store, "a")
    with store.write() as ledger:
        ledger.spending.settle(reservation, Usage(calls=1, tokens=100))
    assert reserve(store, "a").allowance == Usage(calls=3, tokens=3900)


def test_the_daily_cap_binds_all_incidents_even_renewed_ones_and_lifts_by_itself(tmp_path):
    now = [1e9]
    store = Store(tmp_path, lambda: now[0])
    assert not any(reserve(store, incident).short_today for incident in "ab")
    with store.write() as ledger:
        ledger.spending.renew("a")
    capped = reserve(store, "a")
    assert (capped.allowance.calls, capped.short_today) == (0, True)
    now[0] += DAY_S + 1
    assert reserve(store, "c").allowance.calls == 3


def test_good_calls_are_kept_distinct_and_bounded(tmp_path):
    with Store(tmp_path).write() as ledger:
        ledger.calls.add(Call(file="a.py", function="f", args=(n // 2,)) for n in range(200))
        kept = [call.args[0] for call in ledger.calls.to(["a.py"])]
    assert kept == list(range(100 - CALLS_PER_FILE, 100))
