from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.support.site import Site
from tests.survival import WHOLE
from tests.survival.machine import Machine


def test_the_promises_hold_whatever_happens_in_whatever_order(
    tmp_path_factory, capsys, record_property
):
    reached = Counter()

    @seed(1)
    def machine():
        return Machine(Site(tmp_path_factory.mktemp("site"), capsys), reached)

    terms = settings(
        max_examples=60 if WHOLE else 5,
        stateful_step_count=30 if WHOLE else 20,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(machine, settings=terms)
    record_property("reached", dict(reached))
    assert {"model-call", "healed", "rolled-back", "stale"} <= set(reached)
    assert reached["several files"]
