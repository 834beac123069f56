"""What differs on macOS, as far as Linux can show it."""

import json
import subprocess
import sys
from unicodedata import normalize

import pytest

from selffix.hosts.discover.layout import usual_logs
from tests.support.site import DIVIDES, GUARDED, ZERO

APPLE_DOUBLE = (
    b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2\0\0\0\tATTR\0com.apple.quarantine\0q/0081;Safari;"
)


def ignoring_case(site, *command):
    """Run where `Skills` is the skills folder too, and no link says so."""
    alias = site.skills.with_name(site.skills.name.title())
    alias.mkdir(exist_ok=True)
    bwrap = ["bwrap", "--dev-bind", "/", "/", "--bind", site.skills, alias]
    command = [*bwrap, sys.executable, "-m", "selffix", *command]
    return subprocess.run(command, cwd=site.folder, capture_output=True, text=True, check=False)


def test_the_finders_files_are_no_skills_or_logs(site):
    site.write("share.py", DIVIDES)
    site.say("started")
    for name in ("._share.py", ".DS_Store", "../._host.log"):
        (site.skills / name).write_bytes(APPLE_DOUBLE)
    assert site.run("scan").code == 0
    assert usual_logs(site.folder) == (site.log,)


@pytest.mark.parametrize(("on_disk", "logged"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_traceback_may_spell_a_name_in_the_other_unicode_form(site, on_disk, logged):
    file = normalize(on_disk, "café.py")
    site.write(file, DIVIDES)
    site.say(
        f"it failed\n{normalize(logged, site.traceback(file, 'total / people', ZERO))}", "ERROR"
    )
    assert [it["file"] for it in site.json("diagnose")["incidents"]] == [file]


def test_a_draft_is_for_the_file_as_the_folder_spells_it(site):
    file = normalize("NFD", "café.py")
    site.write(file, DIVIDES)
    (site.folder / "draft.py").write_text(GUARDED)
    proposal = site.json("propose", "draft.py", "--file", "Café.py", "--sandbox", "none")
    assert proposal["file"] == file


def test_the_skills_folder_has_one_state_in_any_case(site, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(site.folder / "states"))
    (site.folder / "selffix.toml").write_text('sandbox = "none"')
    site.write("share.py", DIVIDES)
    (site.folder / "draft.py").write_text(GUARDED)
    site.json("propose", "draft.py", "--file", "share.py", "--skills", "skills")
    assert "share.py" in ignoring_case(site, "queue", "--skills", "Skills", "--json").stdout


def test_a_host_that_spells_the_skills_folder_in_another_case_is_captured(site):
    site.write("share.py", DIVIDES)
    host = "import sys; sys.path.insert(0, 'Skills'); import share; share.handle(1, 0)"
    flags = ["--skills", "skills", "--record", "calls.jsonl"]
    ignoring_case(site, "run", *flags, "--", sys.executable, "-c", host)
    lines = (site.folder / "calls.jsonl").read_text().splitlines()
    assert any("ZeroDivisionError" in json.loads(line).get("error", "") for line in lines)
