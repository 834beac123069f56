"""A real model heals a real AppDaemon. Opt-in: see docs/contributing.md."""

import os

import pytest

from tests.e2e.test_appdaemon import ask  # noqa: F401 (a fixture)
from tests.support.site import until


@pytest.mark.timeout(1200)
def test_the_local_model_heals_an_app(site, ask, appdaemon_python):  # noqa: F811
    site.configure(
        host="appdaemon",
        log=["host.log", "error.log"],
        host_python=str(appdaemon_python),
        model="openai/smollm3",
        api_base=os.environ.get("LOCAL_MODEL_URL", "http://127.0.0.1:8080/v1"),
        drafting={"deadline_s": 900},
        probation={"duration_s": 10},
    )
    site.watch()
    assert ask(total=6, people=0) == 500
    until(lambda: {"proposed", "stuck"} & {i["state"] for i in site.incidents()}, 900, every_s=2)
    (proposal,) = site.pending()
    shown = site.run("show", proposal["id"]).out
    site.json("approve", proposal["id"])
    until(lambda: (ask(total=6, people=3), ask(total=6, people=0)) == (2, 0))
    until(lambda: site.state(proposal["id"]) == "healed")
    print(shown)
