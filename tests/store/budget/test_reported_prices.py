import pytest

from tests.store.budget.test_steps import failing, news
from tests.support.model import fenced
from tests.support.site import GUARDED


@pytest.mark.parametrize(("cap", "calls"), [(0.9, 1), (1.1, 2)])
def test_the_days_money_holds_an_unlisted_model_by_its_last_price(site, model, cap, calls):
    site.use(model)
    site.configure(sandbox="none", budget={"usd_per_day": cap})
    choice = {"index": 0, "message": {"content": fenced(GUARDED)}, "finish_reason": "stop"}
    for _ in range(3):
        model.raw({"choices": [choice], "usage": {"total_tokens": 150, "cost": 0.5}})
    beats = failing(site, "a.py", "b.py", "c.py")
    assert len(model.requests) == calls
    assert news(beats) == [("budget", "usd_per_day", "model-free")]
