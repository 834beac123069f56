import pytest

from selffix.core.records.drafts import Usage
from selffix.core.settings import Settings
from selffix.core.wording import DAY_S, HOUR_S
from selffix.store.budget import budget_status
from selffix.store.budget.reserve import reserve
from selffix.store.transaction import Store

CAPS = {"calls_per_incident": 4, "tokens_per_incident": 4000, "calls_per_day": 6, "usd_per_day": 1}
SETTINGS = Settings(model="openai/any", drafting={"steps": 3}, budget=CAPS)


@pytest.fixture
def now():
    return [1e9]


@pytest.fixture
def store(tmp_path, now):
    return Store(tmp_path, lambda: now[0])


def take(store, incident, spent=None):
    with store.write() as tx:
        reservation = reserve(tx, SETTINGS, budget_status(tx, SETTINGS), incident)
        if spent is not None:
            tx.spending.settle(reservation.id, spent)
    return reservation.allowance


def stands(store):
    with store.read() as tx:
        return budget_status(tx, SETTINGS)


def test_an_allowance_that_was_never_settled_stays_spent_after_a_restart(tmp_path):
    taken = [take(Store(tmp_path), "a") for _ in range(3)]
    assert [(each.calls, each.tokens) for each in taken] == [(3, 3000), (1, 1000), (0, 0)]


def test_settling_gives_back_what_was_not_spent(store):
    take(store, "a", Usage(calls=1, tokens=100, usd=0.25))
    left = take(store, "a")
    assert (left.calls, left.tokens, left.usd) == (3, 3900, 0.75)


def test_repairs_at_the_same_time_share_each_cap(store):
    held = sum((take(store, incident) for incident in "abcde"), Usage())
    assert (held.calls, held.usd, held.failed_calls) == (6, 1, 20)


def test_a_reservation_is_a_breach_only_once_it_is_forfeited(store, now):
    for incident in "ab":
        take(store, incident)
    assert stands(store).step == "normal"
    now[0] += HOUR_S + 1
    assert stands(store).step == "model-free"


def test_the_daily_cap_binds_renewed_incidents_and_lifts_when_it_said(store, now):
    for incident in "ab":
        take(store, incident, Usage(calls=3))
        now[0] += 100
    with store.write() as tx:
        tx.spending.renew("a")
    assert take(store, "a", Usage()).calls == 0
    now[0] = stands(store).forcing("model-free").recovers_at.timestamp()
    assert (now[0], take(store, "c").calls) == (1e9 + DAY_S, 3)
