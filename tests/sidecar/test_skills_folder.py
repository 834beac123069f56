"""A skills folder that is too large to be read at every beat."""

import pytest

from selffix.core.files import walk
from selffix.sidecar import skills_folder
from selffix.sidecar.skills_folder import SkillsFolder
from tests.support.site import MENDED, NAME_ERROR, TYPO, Beats, until


@pytest.fixture
def large(monkeypatch):
    """Nothing is looked at but by the sweep, which moves only with the clock."""
    monkeypatch.setattr("selffix.detect.file_tree.RECENT", 0)
    monkeypatch.setattr("selffix.detect.file_tree._SMALL", 0)
    monkeypatch.setattr("selffix.detect.file_tree.CHECKS_PER_S", 0.001)


def settled(folder):
    until(lambda: folder.edition.edits == folder.look().edits)
    return folder.edition.edits


@pytest.mark.usefixtures("large")
def test_it_is_not_read_at_rest_nor_for_a_waiting_fix_and_the_sweep_finds_an_edit(
    site, monkeypatch
):
    site.configure(sandbox="none")
    site.write("half.py", TYPO)
    site.write("other.py", MENDED)
    beats, walks = Beats(site), []
    site.fail("half.py", "numbr", NAME_ERROR)
    beats.until(site.pending)
    beats.skip(5)
    monkeypatch.setattr("selffix.skills.catalog.walk", lambda *it: walks.append(it) or walk(*it))
    site.write("other.py", "def broken(:\n")
    site.say("skill other was called", "INFO")
    beats.skip(5)
    assert not walks
    beats.skip(10_000)
    assert {incident["file"] for incident in site.incidents()} == {"half.py", "other.py"}


def test_a_new_skill_is_scanned_although_data_has_filled_the_limit(site, monkeypatch):
    monkeypatch.setattr(skills_folder, "MAX_ENTRIES", 10)
    for number in range(10):
        site.write(f".cache/{number}.png", "")
    beats = Beats(site)
    site.write("late/__init__.py", "def broken(:\n")
    beats.skip(5)
    assert [incident["file"] for incident in site.incidents()] == ["late/__init__.py"]


@pytest.mark.parametrize(
    ("file", "is_code"),
    [("a/b/new.py", True), ("a/run", True), (".system/a/SKILL.md", True), ("a/data.csv", False),
     ("node_modules/a.js", False), (".git/HEAD", False), (".new.py", False)],
)  # fmt: skip
def test_only_code_counts_as_an_edit(site, file, is_code):
    folder = SkillsFolder(site.settings, lambda: 0)
    before, path = settled(folder), site.settings.skills / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    assert (settled(folder) > before) == is_code


def test_past_the_limit_on_entries_the_rest_is_still_followed(site, monkeypatch):
    monkeypatch.setattr(skills_folder, "MAX_ENTRIES", 5)
    monkeypatch.setattr("selffix.detect.file_tree._SMALL", 0)
    site.write("half.py", MENDED)
    for number in range(20):
        site.write(f"data/{number}.csv", "")
    folder = SkillsFolder(site.settings, lambda: 0)
    before = settled(folder)
    site.write("half.py", TYPO)
    assert settled(folder) > before
