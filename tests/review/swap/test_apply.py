import json
import multiprocessing
import os
import signal
import subprocess
import sys
from unittest import mock

import pytest

from selffix.cli.app import run
from selffix.core.settings import Settings
from tests.support.site import MENDED, NAME_ERROR, TYPO, Beats, until

BEFORE = [
    "selffix.review.swap.files._unfinished",
    "shutil.copystat",
    "selffix.review.swap.files._exchange",
]
AFTER = ["selffix.review.swap.files._sync", "selffix.review.swap.apply.reload_host"]


def crash_at(function, *command):
    with mock.patch(function, lambda *_: os.kill(os.getpid(), signal.SIGKILL)):
        run(command)


def crash(*how):
    crashed = multiprocessing.get_context("fork").Process(target=crash_at, args=how)
    crashed.start()
    crashed.join()
    assert crashed.exitcode == -signal.SIGKILL


@pytest.mark.parametrize("step", BEFORE + AFTER)
@pytest.mark.parametrize(
    ("action", "before", "after"),
    [
        ("approve", ("pending", TYPO), ("awaiting-reload", MENDED)),
        ("rollback", ("awaiting-reload", MENDED), ("rolled-back", TYPO)),
    ],
    ids=["approve", "rollback"],
)
def test_a_crash_leaves_the_file_whole_and_is_recovered(site, step, action, before, after):
    id = site.propose()
    if action == "rollback":
        site.json("approve", id)
    crash(step, action, id)
    assert (site.state(id), site.read("half.py")) == (before if step in BEFORE else after)
    assert list(site.folder.rglob(".selffix*")) == []
    assert (site.json(action, id)["state"], site.read("half.py")) == after


@pytest.mark.parametrize("step", ["shutil.copystat", "selffix.review.swap.files._exchange"])
def test_whatever_runs_next_clears_a_stage_out_of_the_skills_folder(site, monkeypatch, step):
    monkeypatch.setattr(Settings, "out_of_sight", ())  # As on a mount of its own.
    site.write("other.py", TYPO)
    site.fail("other.py", "numbr", NAME_ERROR)
    site.propose()
    ids = {proposal["file"]: proposal["id"] for proposal in site.pending()}
    id, other = ids["half.py"], ids["other.py"]
    others = [(verb, other) for verb in ("show", "approve", "rollback", "reject", "export")]
    for command in [("queue",), ("history",), ("status",), *others, ("watch",), ("approve", id)]:
        crash(step, "approve", id)
        assert list(site.skills.glob(".selffix-*"))
        Beats(site).close() if command == ("watch",) else site.run(*command)
        assert list(site.skills.glob(".selffix-*")) == [], command
    assert site.read("half.py") == MENDED


def test_line_endings_and_bom_survive_swap_and_rollback(site):
    saved = "\ufeff" + TYPO.replace("\n", "\r\n")
    id = site.propose(saved)
    site.json("approve", id)
    assert site.read("half.py") == saved.replace("numbr", "number")
    site.json("rollback", id)
    assert site.read("half.py") == saved


def test_a_symlinked_skill_is_changed_at_its_target_but_only_within_the_roots(site):
    id = site.propose()
    (site.folder / "repo").mkdir()
    real = (site.skills / "half.py").rename(site.folder / "repo/half.py")
    (site.skills / "half.py").symlink_to(real)
    refused = site.run("approve", id, "--json")
    assert (refused.code, refused.json["error"]["code"], real.read_text()) == (
        1,
        "outside-roots",
        TYPO,
    )
    site.configure(roots=["repo"])
    site.json("approve", id)
    assert ((site.skills / "half.py").is_symlink(), real.read_text()) == (True, MENDED)


def approve_with_mount(site, id, kind):
    mount = ["bwrap", "--dev-bind", "/", "/", kind, site.skills, site.skills]
    command = [sys.executable, "-m", "selffix", "approve", id, "--json"]
    done = subprocess.run([*mount, *command], capture_output=True)
    return done.returncode, json.loads(done.stdout)


def test_a_skills_folder_that_is_its_own_mount_is_swapped_in_and_left_clean(site):
    code, _ = approve_with_mount(site, site.propose(), "--bind")
    assert (code, site.read("half.py")) == (0, MENDED)
    assert [path.name for path in site.skills.iterdir()] == ["half.py"]


def test_a_read_only_folder_is_named_and_the_proposal_still_waits(site):
    id = site.propose()
    code, shown = approve_with_mount(site, id, "--ro-bind")
    assert (code, site.state(id), site.read("half.py")) == (3, "pending", TYPO)
    assert "Read-only file system" in shown["error"]["message"]


def test_the_reload_command_runs_after_swap_and_rollback_and_starts_probation(site):
    site.configure(
        reload={"command": 'echo "$SELFFIX_SKILL $(grep -c numbr "$SELFFIX_PATH")" >> ran'}
    )
    id = site.propose()
    assert site.json("approve", id)["state"] == "probation"
    site.json("rollback", id)
    assert (site.folder / "ran").read_text() == "half 0\nhalf 1\n"


@pytest.mark.parametrize(
    ("command", "said"), [("echo no such unit; exit 5", "5: no such unit"), ("sleep 60", "finish")]
)
def test_a_reload_command_that_fails_undoes_the_swap_and_the_fix_may_come_again(
    site, command, said
):
    site.configure(reload={"command": command, "timeout_s": 1})
    id = site.propose()
    result = site.run("approve", id)
    assert (result.code, site.state(id), site.read("half.py")) == (3, "rolled-back", TYPO)
    assert said in result.err
    assert site.json("replay")["proposals"][0]["content"] == MENDED


def test_the_reload_signal_reaches_the_host_and_proves_nothing(site):
    host = site.start(["sleep", "100"], "host.out")
    (site.folder / "host.pid").write_text(f"{host.pid}\n")
    site.configure(reload={"signal": "usr1", "pid_file": "host.pid"})
    assert site.json("approve", site.propose())["state"] == "awaiting-reload"
    assert until(host.poll) == -signal.SIGUSR1


def test_a_pid_file_without_a_pid_is_reported(site):
    (site.folder / "host.pid").write_text("")
    site.configure(reload={"signal": "HUP", "pid_file": "host.pid"})
    assert "does not hold a process id" in site.json("approve", site.propose())["note"]
