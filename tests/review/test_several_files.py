"""A proposal of several files is swapped, watched and rolled back as a whole."""

import errno
from contextlib import closing

import pytest

from selffix.core.errors import UsageError
from selffix.core.records.base import sha256
from selffix.review import edits
from selffix.review.swap import files
from selffix.store.workspace import Workspace
from tests.review.swap.test_apply import crash
from tests.support import several
from tests.support.several import BROKEN, MOVED
from tests.support.site import Beats

EDITED = "# mine\n"


@pytest.fixture
def id(site):
    return several.proposed(site)


def before_exchange(monkeypatch, name, act):
    """Act once, just before this file is replaced."""
    exchange, waiting = files._exchange, [act]

    def hooked(stage, target):
        if target.name == name and waiting:
            waiting.pop()()
        exchange(stage, target)

    monkeypatch.setattr(files, "_exchange", hooked)


def test_the_json_and_the_terminal_show_every_file(site, id):
    shown = site.json("show", id)
    assert shown["edits"] == [
        {"file": file, "base_sha256": sha256(BROKEN[file]), "content": text}
        for file, text in MOVED.items()
    ]
    assert {name: shown[name] for name in shown["edits"][0]} == shown["edits"][0]
    for text in (shown["diff"], site.run("show", id).out):
        assert all(f"+++ b/{file}" in text for file in MOVED)
    assert "money.py, cart.py, invoice.py" in site.run("queue").out


def test_all_are_written_before_any_is_reloaded_and_the_helper_goes_first(site):
    id = several.proposed(site, dict(reversed(MOVED.items())))
    command = 'echo $SELFFIX_SKILL $(cat skills/*.py | grep -cE "point\\)|\\"[,.]\\"") >> ran'
    site.configure(reload={"command": command})
    assert (site.json("approve", id)["state"], several.read(site)) == ("probation", MOVED)
    assert (site.json("rollback", id)["state"], several.read(site)) == ("rolled-back", BROKEN)
    ran = (site.folder / "ran").read_text().splitlines()
    assert ran == [f"{name} {n}" for n in (3, 0) for name in ("money", "invoice", "cart")]


def test_a_reload_that_fails_for_one_file_takes_all_back(site, id):
    site.configure(reload={"command": "test $SELFFIX_FILE != invoice.py"})
    assert site.run("approve", id).code == 3
    assert (site.state(id), several.read(site)) == ("rolled-back", BROKEN)


@pytest.mark.parametrize("action", ["approve", "rollback"])
@pytest.mark.parametrize("when", ["before", "cart.py", "invoice.py"])
@pytest.mark.parametrize("file", ["money.py", "invoice.py"])
def test_an_edit_to_any_file_at_any_time_stops_it_all(site, id, monkeypatch, action, when, file):
    if action == "rollback":
        site.json("approve", id)
    expected = several.read(site) | {file: EDITED}
    if when == "before":
        site.write(file, EDITED)
    before_exchange(monkeypatch, when, lambda: site.write(file, EDITED))
    assert site.run(action, id).code == 1
    assert several.read(site) == expected
    assert site.state(id) == {"approve": "stale", "rollback": "superseded"}[action]
    assert list(site.folder.rglob(".selffix-*")) == []


@pytest.mark.parametrize("action", ["approve", "rollback"])
def test_a_file_that_cannot_be_written_leaves_all_as_they_were(site, id, monkeypatch, action):
    if action == "rollback":
        site.json("approve", id)
    before, exchange = (site.state(id), several.read(site)), files._exchange

    def full(stage, target):
        if target.name == "invoice.py":
            raise OSError(errno.ENOSPC, "No space left on device")
        exchange(stage, target)

    monkeypatch.setattr(files, "_exchange", full)
    result = site.run(action, id)
    assert (result.code, (site.state(id), several.read(site))) == (3, before)
    assert "invoice.py: No space left on device; the files are unchanged" in result.err


@pytest.mark.parametrize(
    ("action", "edit", "state", "side"),
    [
        ("approve", {}, "pending", BROKEN),
        ("approve", {"invoice.py": EDITED}, "stale", BROKEN),
        ("approve", {"money.py": EDITED}, "stale", BROKEN),
        ("rollback", {}, "rolled-back", BROKEN),
        ("rollback", {"invoice.py": EDITED}, "superseded", MOVED),
    ],
)
def test_a_kill_between_two_files_is_recovered_to_one_side(site, id, action, edit, state, side):
    if action == "rollback":
        site.json("approve", id)
    crash("selffix.review.swap.files._sync", action, id)
    assert several.read(site) not in (BROKEN, MOVED)
    several.write(site, edit)
    assert (site.state(id), several.read(site)) == (state, side | edit)


def test_a_caller_that_came_after_the_check_makes_it_stale(site, id):
    site.write("quote.py", BROKEN["cart.py"])
    assert "quote.py uses the changed code" in site.run("approve", id).err
    assert (site.state(id), several.read(site)) == ("stale", BROKEN)


def test_any_file_that_has_become_protected_refuses_it(site, id):
    site.configure(gate={"protect": ["invoice.py"]})
    assert site.run("approve", id, "--json").json["error"]["code"] == "protected"


def test_each_of_its_skills_has_it_as_the_one_open_proposal(site, id):
    site.json("approve", id)
    (site.folder / "mine.py").write_text(MOVED["invoice.py"].replace("due", "owed"))
    result = site.run("propose", "mine.py", "--file", "invoice.py", "--json")
    assert result.json["error"]["code"] == "already-open"


def test_a_reviewer_edits_any_of_its_files(site, id):
    workspace, invoice = Workspace.claim(site.settings), MOVED["invoice.py"].replace('"."', '","')
    edited = edits.edit(workspace, id, "me", MOVED["money.py"], others={"invoice.py": invoice})
    assert (edited.fix.changes, site.state(id)) == (MOVED | {"invoice.py": invoice}, "stale")
    with pytest.raises(edits.DraftRejectedError, match="still calls it the old way"):
        edits.edit(
            workspace, edited.id, "me", MOVED["money.py"], others={"cart.py": BROKEN["cart.py"]}
        )
    with pytest.raises(UsageError, match="does not change new"):
        edits.edit(workspace, edited.id, "me", MOVED["money.py"], others={"new.py": "x = 1"})


def test_a_failure_through_a_later_file_rolls_all_back(site, id):
    site.configure(reload={"command": "true"})
    with closing(Beats(site)) as beats:
        site.json("approve", id)
        beats.beat()
        several.fail(site, "invoice.py", "invoice.py", "amount(", "TypeError: no such point")
        beats.until(lambda: site.state(id) != "probation")
    assert (site.state(id), several.read(site)) == ("rolled-back", BROKEN)
    assert "changed" not in [entry["event"] for entry in site.json("trail")["entries"]]


def test_a_fix_that_is_overwritten_in_a_later_file_has_drifted(site, id):
    site.configure(reload={"command": "true"}, probation={"duration_s": 0.1})
    with closing(Beats(site)) as beats:
        site.json("approve", id)
        beats.until(lambda: site.state(id) == "unverified")
        site.write("invoice.py", BROKEN["invoice.py"])
        beats.until(lambda: site.state(id) == "superseded")
    assert "the fix of invoice.py was overwritten" in site.json("show", id)["note"]


def test_memory_offers_the_whole_fix_again_but_not_once_it_was_rejected(site, id):
    site.configure(reload={"command": "true"}, probation={"duration_s": 0.5})
    with closing(Beats(site)) as beats:
        site.json("approve", id)
        site.say("cart answered in 0.1 ms")
        beats.beat()
        beats.until(lambda: site.state(id) != "probation")
        assert site.state(id) == "healed"
        several.write(site)
        several.fail(site)
        beats.skip(10)
        [again] = beats.until(site.pending)
        assert (again["source"], again["diff"]) == ("memory", site.json("show", id)["diff"])
        site.json("reject", again["id"])
        [last_resort] = beats.until(site.pending)
    assert last_resort["source"] == "revert"
