from contextlib import closing

import pytest

from selffix.store.transaction import Store

HOUR = 3600


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    return tmp_path if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def now():
    """The store's clock, for a test to set."""
    return [500_000 * HOUR + 1800.0]


@pytest.fixture
def store(place, now):
    with closing(Store(place, lambda: now[0])) as opened:
        yield opened


@pytest.fixture
def impatient(monkeypatch):
    """Stores that are opened from now on hardly wait for a lock."""
    monkeypatch.setattr("selffix.store.sqlite.BUSY_TIMEOUT_S", 0)
    monkeypatch.setattr("selffix.store.postgres.LOCK_TIMEOUT_S", 0.01)
