"""`selffix check` and `propose`, with a diff or a whole file, and a test."""

import pytest

from selffix.core.text import BOM, unified_diff
from selffix.review import edits
from selffix.store.workspace import Workspace
from tests.support.server import bearer, failure, serving
from tests.support.site import DIVIDES, GUARDED, MENDED, TYPO, ZERO, Beats

TEST = """from share import handle


def test_nobody():
    assert handle(10, 0) == 0


def test_two():
    assert handle(10, 2) == 5
"""
BROKEN = GUARDED.replace("return", "retrun")


@pytest.fixture
def site(site):
    site.write("share.py", DIVIDES)
    (site.folder / "draft.py").write_text(GUARDED)
    (site.folder / "test.py").write_text(TEST)
    return site


@pytest.fixture
def static(site):
    site.configure(sandbox="none")
    return site


def propose(site, *flags):
    return site.run("propose", "draft.py", "--file", "share.py", "--json", *flags)


def test_a_proposal_keeps_its_test_and_an_edit_is_checked_with_it(site):
    site.fail("share.py", "total / people", ZERO)
    (site.folder / "test.py").write_bytes((BOM + TEST.replace("\n", "\r\n")).encode())
    made = propose(site, "--test", "test.py").json
    assert (made["verdict"], made["proof"], made["test"]) == ("pass", "reproduced", TEST)
    assert (made["source"], made["values_from"], made["summary"]) == ("person", ["person"], ZERO)
    assert [case["role"] for case in made["cases"]] == ["reproduces", "ordinary"]
    assert site.read("share.py") == DIVIDES and site.state(made["id"]) == "pending"

    with pytest.raises(edits.DraftRejectedError, match="still-fails"):
        idle = DIVIDES.replace("    return", "    people = abs(people)\n    return")
        edits.edit(Workspace.join(site.settings), made["id"], "me", idle)


def test_a_diff_of_two_files_is_checked_and_applied_as_a_whole(site):
    old = {
        "share.py": "from my_sums import part\n\n\ndef handle(a, b):\n    return part(a, b)\n",
        "my_sums.py": "def part(a, b):\n    return a / b\n",
    }
    new = {
        "share.py": old["share.py"].replace("return part(a, b)", "return part(a, b, 0)"),
        "my_sums.py": "def part(a, b, empty=None):\n    return a / b if b else empty\n",
    }
    for file, text in old.items():
        site.write(file, text)
    site.fail("my_sums.py", "a / b", ZERO, "part")
    diff = "".join(unified_diff(file, old[file], new[file]) for file in old)
    (site.folder / "fix.diff").write_text(diff)
    made = site.json("propose", "fix.diff", "--test", "test.py")
    assert made["proof"] == "reproduced" and made["summary"] == ZERO
    site.json("approve", made["id"])
    assert {file: site.read(file) for file in old} == new


def test_a_rejected_draft_is_not_queued_and_exits_as_check_does(static):
    (static.folder / "draft.py").write_text(BROKEN)
    checked = static.run("check", "draft.py", "--file", "share.py", "--json")
    result = propose(static)
    assert result.code == checked.code == 1 and result.json["error"]["code"] == "rejected"
    assert result.json["findings"] == checked.json["findings"]
    assert static.pending() == static.incidents() == []


def test_without_a_failure_nothing_is_left_once_the_proposal_is_rejected(static):
    beats = Beats(static)
    made = propose(static).json
    assert (made["state"], made["count"], made["test"]) == ("pending", 0, None)
    assert propose(static).json["id"] == made["id"]
    beats.beat()
    assert static.json("status")["skills"][0]["state"] != "failing"
    static.json("reject", made["id"])
    beats.beat()
    assert static.incidents() == [] and beats.repairs == 0


def test_it_answers_the_sidecars_incident_and_replaces_the_pending_proposal(static):
    static.write("half.py", TYPO)
    first = static.propose()
    incident = static.json("show", first)["incident"]
    static.log.write_text("")
    assert propose(static, "--incident", incident).json["error"]["code"] == "other-incident"
    assert propose(static, "--incident", "nope").json["error"]["code"] == "unknown-id"
    (static.folder / "fix.diff").write_text(unified_diff("half.py", TYPO, MENDED + "# Mine.\n"))
    assert static.json("propose", "fix.diff")["incident"] == incident
    assert static.state(first) == "stale"


def test_it_keeps_the_settings_of_the_last_watch(static):
    static.configure(reload={"command": "touch reloaded"})
    Beats(static).close()
    (static.folder / "selffix.toml").write_text('state = "state"\nsandbox = "none"\n')
    static.json("approve", propose(static).json["id"])
    assert (static.folder / "reloaded").exists()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("draft.py", "bad-diff"),
        ("fix.diff --file share.py", "usage"),
        ("draft.py --file share.py --test nowhere.py", "unreadable"),
        ("draft.py --file share.py --test host.log", "bad-test"),
    ],
)
@pytest.mark.parametrize("command", ["check", "propose"])
def test_wrong_input_is_a_usage_error(static, command, arguments, code):
    result = static.run(command, *arguments.split(), "--json")
    assert (result.code, result.json["error"]["code"]) == (2, code)


def test_the_api_queues_a_diff_with_its_test(static):
    with serving(static, headers=bearer()) as client:
        body = {"draft": unified_diff("share.py", DIVIDES, GUARDED), "test": TEST}
        made = client.post("/api/proposals", json=body).json()
        assert (made["state"], made["content"], made["test"]) == ("pending", GUARDED, TEST)
        assert "Seen 0" not in client.get(f"/proposals/{made['id']}").text
        refused = client.post("/api/proposals", json={"draft": BROKEN, "file": "share.py"})
        assert failure(refused) == (409, "rejected")
        assert failure(client.post("/api/proposals", json={"draft": GUARDED})) == (422, "bad-diff")


def test_without_a_failure_it_is_edited_applied_and_rolled_back_like_any_other(static):
    beats = Beats(static)
    id = edits.edit(beats.workspace, propose(static).json["id"], "me", GUARDED + "# Mine.\n").id
    static.json("approve", id)
    static.call("share", 1, 0, result=0)
    beats.beat()
    assert static.read("share.py") == GUARDED + "# Mine.\n"
    static.json("rollback", id)
    beats.beat()
    assert (static.read("share.py"), static.incidents(), beats.repairs) == (DIVIDES, [], 0)
    assert static.json("report")["broke"] == []


def test_check_marks_a_changed_line_that_the_test_does_not_reach(site):
    guards = "    if not people:\n        return 0\n    if people < 0:\n        people = -people\n"
    (site.folder / "draft.py").write_text(DIVIDES.replace("    return", f"{guards}    return"))
    out = site.run("check", "draft.py", "--file", "share.py", "--test", "test.py").out
    assert out.count("<- not run") == 1 and "+        people = -people    <- not run" in out
    assert "The test shows the failure in the original" in out and "as it did in the log" not in out
