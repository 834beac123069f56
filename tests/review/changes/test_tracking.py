import os
import re
import subprocess

import pytest

from selffix.core.records.base import sha256
from selffix.review.changes.drift import drifted
from selffix.review.changes.tracking import on_probation
from selffix.sidecar.scanner import SkillScanner
from selffix.sidecar.skills_folder import SkillsFolder
from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO, ZERO, Beats

BROKEN = GUARDED.replace("total / people if people else 0", "1.0 * total / people")
USER = "from share import handle as share\n\n\ndef handle(total):\n    return share(total, 0)\n"


@pytest.fixture
def beats(site):
    site.configure(sandbox="none")
    site.write("share.py", GUARDED)
    site.write("half.py", MENDED)
    return Beats(site)


def told(beats, event):
    return [entry for entry in beats.news if entry.event == event]


def ticket(beats):
    with beats.workspace.store.read() as tx:
        (only,) = tx.tickets.all()
    return only


def git(site, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *author, *arguments], cwd=site.skills, text=True)


def test_a_pull_is_one_entry_and_the_incident_names_its_commit(site, beats):
    site.run("pause")
    assert told(beats, "changed") == []
    site.write("share.py", BROKEN)
    site.write("half.py", MENDED + "\nLIMIT = 1\n")
    git(site, "init", "-q")
    git(site, "add", ".")
    git(site, "commit", "-qm", "Tidy $(up) \x1b[2J")
    beats.beat()
    site.fail("share.py", "total / people", ZERO)
    beats.beat()
    commit = f"git commit {git(site, 'log', '--format=%h').strip()} 'Tidy $(up) \\x1b[2J'"
    assert [entry.facts for entry in told(beats, "changed")] == [{"files": 2}]
    change = site.incidents()[0]["change"]
    assert (change["file"], change["description"]) == ("share.py", commit)
    assert commit in told(beats, "incident")[0].detail


def test_many_saves_are_one_change_whose_way_back_outlives_pruning(site, beats):
    scanner = SkillScanner(beats.workspace, SkillsFolder(site.settings, beats.clock.monotonic))
    for limit in range(6):
        site.write("share.py", f"{GUARDED}\nLIMIT = {limit}\n")
        scanner.step()
    beats.beat()
    assert len(told(beats, "changed")) == 1
    with beats.workspace.store.write() as tx:
        spare = sha256(f"{GUARDED}\nLIMIT = 3\n")
        tx.versions.prune(0, 10**6)
        assert tx.versions.text("share.py", spare)
        tx.versions.prune(0, 0)
        assert tx.versions.text("share.py", spare) is None
        (change,) = on_probation(tx, site.settings)
        assert tx.versions.text("share.py", change.before) == GUARDED
        assert "LIMIT = 4" in tx.versions.last_healthy("share.py", site.read("share.py"))
    beats.skip(86_401)
    with beats.workspace.store.write() as tx:
        tx.versions.prune(tx.now, 10**6)
        assert tx.versions.text("share.py", change.before) is None


def test_a_failure_read_before_the_scan_names_the_change_all_the_same(site, beats):
    site.run("pause")
    site.write("share.py", BROKEN)
    site.fail("share.py", "total / people", ZERO)
    beats.listen()
    assert re.fullmatch(r"an edit at \S+ \d\d:\d\d \S+", ticket(beats).change.description)
    beats.beat()
    assert (len(told(beats, "changed")), ticket(beats).change.kept) == (1, True)


@pytest.mark.parametrize(
    ("error", "wait_s"), [("ConnectionRefusedError: [Errno 111] refused", 0), (ZERO, 86_401)]
)
def test_an_outage_or_a_late_failure_is_not_put_down_to_the_change(site, beats, error, wait_s):
    site.run("pause")
    site.write("share.py", BROKEN)
    beats.beat()
    beats.skip(wait_s)
    site.fail("share.py", "total / people", error)
    beats.beat()
    assert ticket(beats).change is None


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import feedparser", "ModuleNotFoundError: No module named 'feedparser'"),
        ("raise ValueError('no people')", "ValueError: no people"),
    ],
)
def test_a_change_is_named_though_its_failure_is_not_repairable(site, beats, code, error):
    site.write("share.py", f"def handle(total, people):\n    {code}\n")
    beats.beat()
    site.fail("share.py", code, error)
    beats.beat()
    found = ticket(beats)
    assert (found.incident.repairable, found.change.file) == (False, "share.py")
    assert "selffix revert" in found.full_note
    site.fail("share.py", code, error)
    beats.beat()
    assert (ticket(beats).incident.count, ticket(beats).full_note) == (2, found.full_note)


def test_a_deleted_helper_is_named(site, beats):
    (site.skills / "half.py").unlink()
    site.fail("share.py", "total / people", "ModuleNotFoundError: No module named 'half'")
    beats.beat()
    assert ticket(beats).full_note.endswith("it began after a deletion removed half.py")


def test_an_incident_that_was_there_before_is_not_put_down_to_the_change(site, beats):
    site.run("pause")
    for text in (GUARDED, GUARDED + "\nLIMIT = 1\n"):
        site.write("share.py", text)
        site.fail("share.py", "total / people", ZERO)
        beats.beat()
    assert ticket(beats).change is None


@pytest.mark.parametrize(("edited_s", "blamed"), [(-60, True), (60, False)])
def test_while_watch_was_down_the_times_say_which_came_first(site, beats, edited_s, blamed):
    site.run("pause")
    path = site.write("share.py", BROKEN)
    site.fail("share.py", "total / people", ZERO)
    os.utime(path, (path.stat().st_mtime + edited_s,) * 2)
    beats.clock.skipped_s += 600
    again = Beats(site, beats.clock)
    assert (len(told(again, "changed")), bool(ticket(again).change)) == (1, blamed)


def test_revert_replaces_the_pending_proposal_and_waits_for_review(site, beats):
    site.write("half.py", TYPO + "\nLIMIT = 1\n")
    site.fail("half.py", "numbr", NAME_ERROR)
    (mechanical,) = beats.until(site.pending)
    revert = site.json("revert", mechanical["incident"][:6])
    assert (revert["source"], revert["content"]) == ("revert", MENDED)
    assert site.json("revert", mechanical["incident"])["id"] == revert["id"]
    assert (site.state(mechanical["id"]), "LIMIT" in site.read("half.py")) == ("stale", True)
    for command in ("approve", "rollback"):
        site.json(command, revert["id"])
        beats.skip(200)
    assert len(told(beats, "changed")) == 1


def test_a_change_to_an_imported_module_is_named_and_reverted(site, beats):
    site.run("pause")
    site.write("bill.py", USER.replace("share(total, 0)", "share(total, 0) + 1"))
    beats.beat()
    site.write("share.py", GUARDED.replace("else 0", "else None"))
    error = "TypeError: unsupported operand type(s) for +: 'NoneType' and 'int'"
    site.call("bill", 5, error=site.traceback("bill.py", "+ 1", error))
    beats.beat()
    revert = site.json("revert", ticket(beats).incident.id)
    assert (revert["file"], revert["content"]) == ("share.py", GUARDED)


def test_revert_refuses_an_incident_that_followed_no_change(site, beats):
    site.run("pause")
    site.write("new.py", DIVIDES)
    site.fail("new.py", "total / people", ZERO)
    beats.beat()
    assert (
        site.run("revert", ticket(beats).incident.id, "--json").json["error"]["code"] == "no-change"
    )
    assert site.run("revert", "nothing").code == 2


def test_an_overwritten_fix_is_drift_once_and_is_offered_again(site):
    site.configure(reload={"command": "true"}, probation={"duration_s": 0.01})
    id = site.propose()
    beats = Beats(site)
    site.json("approve", id)
    site.call("half", 200, result=100)
    beats.until(lambda: site.state(id) == "healed")
    site.write("half.py", MENDED + "\nLIMIT = 1\n")
    beats.beat()
    assert told(beats, "drift") == []
    for text in (TYPO + "\nLIMIT = 1\n", TYPO):
        site.write("half.py", text)
        beats.beat()
    assert ([entry.proposal for entry in told(beats, "drift")], site.state(id)) == (
        [id],
        "superseded",
    )
    with beats.workspace.store.read() as tx:
        assert [proposal.id for proposal in drifted(tx)] == [id]
    site.fail("half.py", "numbr", NAME_ERROR)
    (again,) = beats.until(site.pending)
    assert again["source"] == "memory"
    site.json("approve", again["id"])
    with beats.workspace.store.read() as tx:
        assert drifted(tx) == []


def test_a_failure_that_a_change_cannot_reach_does_not_name_it(site, beats):
    site.run("pause")
    site.write("half.py", f"{MENDED}\n\ndef about():\n    return 'halves'\n")
    beats.beat()
    site.fail("half.py", "number > 100", "TypeError: '>' not supported")
    beats.beat()
    assert (len(told(beats, "changed")), ticket(beats).change) == (1, None)
