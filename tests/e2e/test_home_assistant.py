"""The whole loop beside a real Home Assistant."""

from tests.support.home_assistant import STATUS
from tests.support.site import until

COORDINATOR = "boiler/coordinator.py"


def test_a_reply_that_changed_shape_is_blamed_fixed_and_restarted(site, home_assistant, model):
    home_assistant.start()
    home_assistant.await_states()
    site.use(model)
    site.watch()

    model.fix(site.read(COORDINATOR).replace('reply["boiler"]', 'reply["device"]'))
    home_assistant.reply_with({"device": {"status": STATUS}})
    (proposal,) = until(site.pending)
    (incident,) = site.incidents()
    assert (incident["file"], incident["summary"]) == (COORDINATOR, "KeyError: 'boiler'")
    assert set(home_assistant.states().values()) == {"unavailable"}

    site.json("approve", proposal["id"])
    home_assistant.await_states()
    assert (site.state(proposal["id"]), home_assistant.service.starts) == ("probation", 2)
