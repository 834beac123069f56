import json
import shutil

import pytest

from tests.support import CASES
from tests.support.site import DIVIDES, MENDED, NAME_ERROR, TYPO, ZERO

REPAIRS = sorted((CASES / "repair").iterdir())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("case", REPAIRS, ids=lambda case: case.name)
def test_each_text_log_gives_one_right_proposal_and_changes_no_skill(site, model, case):
    expected = json.loads((case / "expected.json").read_text())
    fixed = (case / "fixed" / expected["file"]).read_text()
    shutil.copytree(case / "skills", site.skills, dirs_exist_ok=True)
    before = contents(site.skills)
    model.fix(fixed)
    shown = site.json("replay", case / "host.log", *model.flags)
    (incident,), (proposal,) = shown["incidents"], shown["proposals"]
    assert (proposal["file"], proposal["incident"]) == (expected["file"], incident["id"])
    assert (proposal["content"], proposal["id"]) == (fixed, None)
    # A text log holds no input, so only a fault that loading or reading shows is proven.
    shown_statically = incident["kind"] in ("syntax", "load") or "NameError" in incident["summary"]
    judged = proposal["verdict"], [finding["rule"] for finding in proposal["findings"]]
    assert judged == (("pass", []) if shown_statically else ("caution", ["unproven"]))
    assert proposal["proof"] in ("loads", "reproduced")
    assert (contents(site.skills), site.pending()) == (before, [])


def test_enqueueing_twice_gives_one_proposal(site):
    site.configure(sandbox="none")
    id = site.propose()
    assert site.json("replay", "--enqueue")["proposals"][0]["id"] == id
    assert len(site.pending()) == 1


def test_with_no_model_it_says_how_to_get_further(site):
    site.configure(sandbox="none")
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    result = site.run("replay")
    assert result.code == 0 and "--model" in result.out


def test_an_unreachable_model_is_an_error_that_hides_no_other_proposal(site, model):
    site.configure(sandbox="none")
    site.write("share.py", DIVIDES)
    site.write("half.py", TYPO)
    site.fail("share.py", "total / people", ZERO)
    site.fail("half.py", "numbr", NAME_ERROR)
    model.close()
    result = site.run("replay", *model.flags, "--json")
    assert (result.code, [p["content"] for p in result.json["proposals"]]) == (3, [MENDED])
    assert model.url in result.json["error"]["message"]


def test_replays_share_the_incidents_cap_until_a_retry(site, model):
    site.configure(sandbox="none")
    site.configure(budget={"calls_per_incident": 1})
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    for _ in range(2):
        model.reply("No idea.")
        (incident,) = site.json("replay", *model.flags)["incidents"]
    assert len(model.requests) == 1
    site.json("retry", incident["id"])
    site.json("replay", *model.flags)
    assert len(model.requests) == 2


@pytest.mark.parametrize(("recovered", "fixes"), [("half", [MENDED]), ("other", [])])
def test_only_a_skill_that_is_over_an_outage_is_drafted_while_it_goes_on(site, recovered, fixes):
    site.configure(sandbox="none")
    skills = ("half", "other", "third")
    for skill in skills:
        site.write(f"{skill}.py", TYPO if skill == "half" else MENDED)
    site.fail("half.py", "numbr", NAME_ERROR)
    for skill in skills:
        site.fail(f"{skill}.py", "return", "ConnectionRefusedError: refused")
    site.say(f"skill {recovered} succeeded")
    shown = site.json("replay")
    assert [incident["kind"] for incident in shown["incidents"]] == ["systemic", "runtime"]
    assert [proposal["content"] for proposal in shown["proposals"]] == fixes
