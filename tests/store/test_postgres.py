import sys
import traceback
from contextlib import closing

import pytest

from selffix.core.errors import SelffixError, UnavailableError
from selffix.store.transaction import Store


def test_a_read_sees_one_snapshot(postgres_url):
    with closing(Store(postgres_url.replace("postgresql:", "postgres:"))) as store:
        with store.read() as reading:
            assert reading.values.get("paused") is None
            with store.write() as writing:
                writing.values.put("paused", True)
            assert reading.values.get("paused") is None
        with store.read() as reading:
            assert reading.values.get("paused")


def test_a_server_that_is_down_is_named_and_one_that_is_back_is_used(postgres, postgres_url):
    with closing(Store(postgres_url.replace("selffix@", "selffix:hunter2@"))) as store:
        with pytest.raises(UnavailableError), store.write() as tx:
            tx.values.put("paused", True)
            postgres.stop()
        with pytest.raises(UnavailableError, match="postgresql://selffix@") as down, store.read():
            pass
        assert "hunter2" not in down.value.message and "\n" not in down.value.message
        postgres.start()
        with store.write() as tx:
            assert tx.values.get("paused") is None
        postgres.stop()
        postgres.start()
        with store.read() as tx:
            assert tx.trail.last_id() == 0


@pytest.mark.parametrize(
    ("url", "exit_code"),
    [
        ("hunter2", 2),
        ("mysql://me:hunter2@/db?host={}", 2),
        ("postgresql://me:hunter2/db?host={}", 2),
        ("postgresql://me:a@hunter2@/db?host={}", 2),
        ("postgresql://me@/db?host={}&password=hunter2", 3),
        ("postgresql://me:hunter2@/db?host={}&unknown=1", 3),
        ("postgresql://me:hunter2@/db?host={}&port=x", 2),
    ],
)
def test_no_error_tells_the_password(tmp_path, url, exit_code):
    given = url.format(tmp_path)
    with pytest.raises(SelffixError) as raised:
        Store(given)
    assert raised.value.exit_code == exit_code
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_without_the_driver_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(UnavailableError, match=r"install selffix\[fleet\]"):
        Store(f"postgresql:///db?host={tmp_path}")
