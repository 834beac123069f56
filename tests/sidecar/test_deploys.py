"""The store and the lock follow the skills folder's name when a deploy replaces the folder."""

import os
import shutil
from pathlib import Path

import pytest

from selffix.core.settings.load import load_settings
from selffix.core.settings.state_home import OWNER_FILE
from selffix.store.workspace import Workspace
from tests.support.site import MENDED, NAME_ERROR, TYPO, Beats, until


class App:
    """`current` leads to one of `releases`, each of which has its skills and its selffix.toml."""

    def __init__(self, site, monkeypatch):
        self.root, self._monkeypatch = site.folder, monkeypatch
        self.current = self.root / "current"
        self.release(1).mkdir(parents=True)
        site.skills.rename(self.release(1) / "skills")
        saved = (self.root / "selffix.toml").read_text().replace('state = "state"\n', "")
        (self.release(1) / "selffix.toml").write_text(saved.replace("host.log", "../../host.log"))
        (self.root / "selffix.toml").unlink()
        self.current.symlink_to("releases/1")
        site.skills = self.current / "skills"
        self.enter(self.current)

    def release(self, number):
        return self.root / f"releases/{number}"

    def enter(self, folder, *, shell=True):
        self._monkeypatch.chdir(folder)
        self._monkeypatch.setenv("PWD", str(folder) if shell else "/")

    def deploy(self, number=2):
        shutil.copytree(self.current, self.release(number))
        (self.root / "next").symlink_to(f"releases/{number}")
        (self.root / "next").rename(self.current)


@pytest.fixture
def app(site, monkeypatch):
    return App(site, monkeypatch)


def queued(site, *flags):
    return [proposal["id"] for proposal in site.json("queue", *flags)["proposals"]]


def claimed(skills):
    workspace = Workspace.claim(load_settings({"skills": skills}))
    workspace.store.close()
    return workspace.settings.state_dir


@pytest.mark.parametrize("state", [None, "state"])
@pytest.mark.parametrize("where", ["shell", "no shell", "old shell", "deleted", "outside"])
def test_the_queue_outlives_a_flip_and_the_fix_goes_to_the_new_release(
    site, app, monkeypatch, where, state
):
    if state:
        monkeypatch.setenv("SELFFIX_STATE", str(app.root / state))
    app.enter(app.current, shell=where != "no shell")
    id, flags = site.propose(), []
    app.deploy()
    if where == "deleted":
        shutil.rmtree(app.release(1))
    elif where == "outside":
        app.enter(app.root)
        flags = ["--skills", "releases/2/skills"]
    elif where != "old shell":
        app.enter(app.current, shell=where == "shell")
    site.json("approve", id, *flags)
    assert site.read("half.py") == MENDED
    assert where == "deleted" or (app.release(1) / "skills/half.py").read_text() == TYPO


def test_the_old_release_and_other_folders_get_stores_of_their_own(app):
    first = claimed(app.release(1) / "skills")
    assert claimed(app.current / "skills") == first
    app.deploy()
    shutil.copytree(app.release(1), app.root / "other")
    others = {claimed(folder / "skills") for folder in (app.release(1), app.root / "other")}
    assert len(others | {first}) == 3
    assert claimed(app.current / "skills") == first


def test_a_run_on_the_release_itself_does_not_take_the_store_from_current(app):
    first = claimed(app.current / "skills")
    assert claimed(app.release(1) / "skills") == first
    app.deploy()
    assert claimed(app.current / "skills") == first


@pytest.mark.parametrize("deploys", [0, 1])
@pytest.mark.parametrize("named", ["current/skills", "releases/1/skills"])
def test_a_store_that_was_named_after_the_resolved_path_is_found(app, named, deploys):
    first = claimed(app.release(1) / "skills")
    assert claimed(app.root / named) == first
    (first / OWNER_FILE).unlink()
    if deploys:
        app.deploy()
    Workspace.open(load_settings({})).store.close()
    app.deploy(3)
    assert load_settings({}).state_dir == first


def flip(app):
    app.deploy()
    shutil.rmtree(app.release(1))


def rename(app, meanwhile=lambda: None):
    skills = app.current / "skills"
    shutil.copytree(skills, app.root / "new")
    skills.rename(app.root / "old")
    meanwhile()
    (app.root / "new").rename(skills)


@pytest.mark.parametrize("how", ["flip", "rename"])
def test_a_running_watch_goes_on_with_the_new_folder(site, app, how):
    site.write("half.py", TYPO)
    site.folder = app.current
    (app.current / "watch.out").symlink_to(app.root / "watch.out")
    watch = site.watch()
    (app.current / "watch.out").unlink()
    site.folder = app.root

    def in_the_gap():
        until(lambda: "does not exist" in site.watch_output())
        assert site.json("status")["sidecar"]["state"] == "running"

    flip(app) if how == "flip" else rename(app, in_the_gap)
    until(lambda: "is a new folder" in site.watch_output())
    app.enter(app.current)
    other = ["--skills", os.path.realpath(site.skills), "--state", app.root / "another"]
    for flags in ([], other):
        assert "already running" in site.run("watch", *flags).err
    site.fail("half.py", "numbr", NAME_ERROR)
    (id,) = until(lambda: queued(site))
    site.json("approve", id)
    assert site.read("half.py") == MENDED
    assert (site.json("status")["sidecar"]["pid"], watch.poll()) == (watch.pid, None)
    assert Path(f"/proc/{watch.pid}/cwd").samefile(app.current)


def test_the_gap_of_a_rename_ends_nothing_and_an_overwritten_fix_is_noticed(site, app):
    id = site.propose()
    site.folder = app.current
    beats = Beats(site)

    def in_the_gap():
        beats.skip(2)
        assert queued(site) == [id]
        assert len(site.incidents()) == 1

    rename(app, in_the_gap)
    beats.skip(2)
    site.json("approve", id)
    app.deploy()
    beats.skip(2)
    assert site.state(id) == "awaiting-reload"
    (app.release(1) / "skills/half.py").write_text(TYPO)
    app.current.unlink()
    app.current.symlink_to("releases/1")
    beats.skip(2)
    assert site.state(id) == "superseded"
    beats.close()
