import pytest

from selffix.cli.commands.proposals import reviewer
from tests.support.site import MENDED, NAME_ERROR, TYPO, Beats


@pytest.fixture
def id(site):
    site.configure(sandbox="none")
    return site.propose()


def test_an_unverified_fix_is_healed_in_the_persons_name_and_remembered(site, id):
    site.configure(probation={"reload_wait_s": 0.001})
    site.json("approve", id)
    beats = Beats(site)
    beats.until(lambda: not site.incidents())
    assert site.state(id) == "unverified"

    confirmed = site.json("confirm", id)
    assert (confirmed["state"], confirmed["confirmed_by"]) == ("healed", reviewer())
    assert (confirmed["timeline"][-1]["event"], confirmed["timeline"][-1]["actor"]) == (
        "healed",
        reviewer(),
    )
    assert site.json("confirm", id) == confirmed
    assert f"{reviewer()} confirmed that it works" in site.run("history").out

    site.write("half.py", TYPO)
    site.fail("half.py", "numbr", NAME_ERROR)
    assert [it["source"] for it in beats.until(site.pending)] == ["memory"]


def test_a_fix_on_trial_is_confirmed_and_the_report_says_by_whom(site, id):
    site.json("approve", id)
    assert site.json("confirm", id)["incident_now"]["state"] == "closed"
    assert [it["confirmed_by"] for it in site.json("report")["healed"]] == [reviewer()]
    assert "as confirmed by" in site.run("report").out


@pytest.mark.parametrize(
    ("steps", "code"),
    [((), "pending"), (("reject",), "rejected"), (("approve", "rollback"), "rolled-back")],
)
def test_a_fix_that_is_not_in_place_is_not_confirmed(site, id, steps, code):
    for step in steps:
        site.json(step, id)
    refused = site.run("confirm", id, "--json")
    assert (refused.code, refused.json["error"]["code"], site.state(id)) == (1, code, code)


def test_a_fix_whose_file_was_edited_since_is_not_confirmed(site, id):
    site.json("approve", id)
    site.write("half.py", f"{MENDED}# by hand\n")
    refused = site.run("confirm", id)
    assert refused.code == 1 and "half.py has been edited since" in refused.err
