from tempfile import TemporaryDirectory

import pytest

from selffix.core.errors import RefusedError
from selffix.core.records.incidents import Incident
from selffix.review import quarantine
from selffix.sidecar.escalate import Escalator
from selffix.store.workspace import Workspace
from tests.support.site import DIVIDES

SKILL = "---\nname: notes\ndescription: Take notes.\n---\nWrite it down.\n"


def put_away(site, file):
    workspace = Workspace.claim(site.settings)
    incident = Incident(
        id="a", skill=None, file=file, kind="runtime", summary="", count=1, repairable=True
    )
    quarantine.quarantine(workspace, incident)


def tree(site):
    return {
        str(path.relative_to(site.skills)): (path.lstat().st_ino, path.lstat().st_mode)
        for path in site.skills.rglob("*")
    }


@pytest.mark.parametrize(
    ("files", "left"),
    [
        (["share.py", "other.py"], ["other.py"]),
        (["bot.py", "bot.plug"], []),
        (["pack/__init__.py", "pack/part.py", "pack/.env"], []),
        (["notes/scripts/run.py", "notes/SKILL.md"], []),
        (["tools/a.py", "tools/b.py"], ["tools"]),
    ],
)
def test_a_skill_leaves_whole_and_comes_back_as_it_was(site, files, left):
    site.configure(reload={"command": 'echo "$SELFFIX_FILE" >> reloads'})
    for file in files:
        site.write(file, SKILL if file.endswith(".md") else DIVIDES).chmod(0o750)
    before = tree(site)
    put_away(site, files[0])
    assert ([p.name for p in site.skills.iterdir()], (site.skills / files[0]).exists()) == (
        left,
        False,
    )
    assert [site.json("release", files[0])["released"] for _ in range(2)] == [True, False]
    assert (tree(site), len((site.folder / "reloads").read_text().split())) == (before, 2)


def test_a_link_is_moved_and_a_new_file_is_not_overwritten(site):
    (site.folder / "real.py").write_text(DIVIDES)
    (site.skills / "share.py").symlink_to("../real.py")
    put_away(site, "share.py")
    new = site.write("share.py", "NEW = 1\n")
    assert site.run("release", "share", "--json").json["error"]["code"] == "would-overwrite"
    assert new.read_text() == "NEW = 1\n"
    new.unlink()
    site.json("release", "share")
    assert (str(new.readlink()), new.read_text()) == ("../real.py", DIVIDES)
    assert site.run("release", "unknown.py").code == 2


def test_a_module_that_another_skill_needs_stays(site):
    site.write("share.py", DIVIDES)
    site.write("bill.py", "import share\n")
    with pytest.raises(RefusedError, match=r"bill\.py needs share\.py"):
        put_away(site, "share.py")
    assert site.read("share.py") == DIVIDES


@pytest.mark.parametrize("step", ["_rename_to_first", "reload_file"])
def test_a_move_that_a_crash_cut_short_is_finished(site, monkeypatch, step):
    def crash(*_):
        raise KeyboardInterrupt

    path, workspace = site.write("share.py", DIVIDES), Workspace.claim(site.settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(quarantine, step, crash)
        put_away(site, "share.py")
    Escalator(workspace).step()
    assert not path.exists()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(quarantine, "reload_file", crash)
        quarantine.release(workspace, "share.py", "someone")
    Escalator(workspace).step()
    with workspace.store.read() as tx:
        assert [entry.event for entry in tx.trail.after(0)] == ["quarantined", "released"]
        assert (quarantine.quarantined(tx), path.read_text()) == ([], DIVIDES)


def test_with_the_state_on_another_mount_the_skill_is_kept_beside_its_folder(site):
    with TemporaryDirectory(dir="/dev/shm") as state:
        site.configure(state=state)
        site.write("share.py", DIVIDES)
        put_away(site, "share.py")
        assert [path.read_text() for path in site.folder.glob("*.held")] == [DIVIDES]
        site.json("release", "share.py")
    assert site.read("share.py") == DIVIDES
