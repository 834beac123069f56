import subprocess
import sys

import pytest

from selffix.core.records.base import sha256
from tests.support.site import MENDED, NAME_ERROR, TYPO


@pytest.fixture(autouse=True)
def _without_a_sandbox(site):
    site.configure(sandbox="none")


def test_approving_writes_the_proposed_bytes_and_warns_that_nothing_watches(site):
    id = site.propose()
    (queued,) = site.pending()
    assert (queued["base_sha256"], site.read("half.py")) == (sha256(TYPO), TYPO)
    result = site.run("approve", id[:5])
    assert (result.code, site.read("half.py"), site.pending()) == (0, queued["content"], [])
    assert "nothing is watching" in result.err


@pytest.mark.parametrize("actions", [["approve"], ["reject"], ["approve", "rollback"]])
def test_repeating_an_action_changes_nothing(site, actions):
    id = site.propose()
    for action in actions:
        site.json(action, id)
    was = site.json("show", id), (site.skills / "half.py").stat().st_mtime_ns
    site.json(actions[-1], id)
    assert (site.json("show", id), (site.skills / "half.py").stat().st_mtime_ns) == was


@pytest.mark.parametrize(
    "actions",
    [
        ["rollback"],
        ["reject", "approve"],
        ["approve", "reject"],
        ["approve", "rollback", "approve"],
    ],
)
def test_an_action_that_does_not_fit_the_state_is_refused(site, actions):
    id = site.propose()
    for action in actions[:-1]:
        site.json(action, id)
    was = site.state(id), site.read("half.py")
    assert site.run(actions[-1], id).code == 1
    assert (site.state(id), site.read("half.py")) == was


@pytest.mark.parametrize("edited", ["half.py", "units.py"])
def test_an_edit_of_the_file_or_of_what_it_uses_makes_the_proposal_stale(site, edited):
    site.write("units.py", "GRAM = 1\n")
    id = site.propose("import units\n" + TYPO)
    site.write(edited, site.read(edited) + "# mine\n")
    was = site.read("half.py")
    result = site.run("approve", id)
    assert (result.code, site.state(id), site.read("half.py")) == (1, "stale", was)
    assert f"{edited} changed" in result.err


def test_rollback_does_not_overwrite_an_edit(site):
    id = site.propose()
    site.json("approve", id)
    site.write("half.py", MENDED + "# mine\n")
    assert site.run("rollback", id).code == 1
    assert (site.state(id), site.read("half.py")) == ("superseded", MENDED + "# mine\n")


def test_a_file_protected_since_the_draft_is_not_changed(site):
    id = site.propose()
    site.configure(gate={"protect": ["half.py"]})
    assert (site.run("approve", id).code, site.read("half.py")) == (1, TYPO)


def test_reviewers_who_act_at_once_cause_one_swap(site):
    site.configure(reload={"command": "echo x >> reloads"})
    argv = [sys.executable, "-m", "selffix", "approve", site.propose()]
    assert [p.wait() for p in [site.start(argv, "out") for _ in range(2)]] == [0, 0]
    assert (site.folder / "reloads").read_text() == "x\n"


def test_approving_from_elsewhere_uses_the_settings_that_queued_it(site, monkeypatch):
    site.configure(reload={"command": "touch reloaded"})
    id = site.propose()
    monkeypatch.chdir("/")
    site.json("approve", id, "--state", site.folder / "state")
    assert (site.read("half.py"), (site.folder / "reloaded").exists()) == (MENDED, True)


def test_one_skills_folder_cannot_use_the_state_of_another(site):
    id = site.propose()
    (site.folder / "other").mkdir()
    assert site.run("queue", "--skills", "other", "--json").json["error"]["code"] == "wrong-state"
    assert site.state(id) == "pending"


def test_show_gives_evidence_diff_and_checks_with_control_characters_as_text(site):
    site.configure(sandbox="bubblewrap")
    shown = site.run("show", site.propose(TYPO.replace("100:", "100:  # \x1b[2J [red]"))).out
    for part in (NAME_ERROR, "+        return number // 2", "# \\x1b[2J [red]", "load ", "passed"):
        assert part in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    "text", [TYPO, TYPO.replace("\n", "\r\n"), TYPO.rstrip(), TYPO.replace("\n\n", "\n\f\n")]
)
def test_the_patch_suits_git_apply(site, text):
    patch = site.run("show", site.propose(text), "--patch").out
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=site.skills, check=True)
    assert site.read("half.py") == text.replace("numbr", "number")


def test_a_proposal_made_with_no_host_named_is_still_fresh_for_the_reviewer(site):
    site.write("it/SKILL.md", "\n---\nname: it\ndescription: Use when asked\n---\nRun base.py.\n")
    site.write("it/base.py", "print(1)\n")
    [made] = site.run("scan", "--enqueue", "--json").json["proposals"]
    assert site.state(made["id"]) == "pending"
