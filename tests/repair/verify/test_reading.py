"""Incidents that `scan` made, which no host has logged."""

import pytest

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.detect.scan import incidents_of, problems_in
from selffix.repair.verify.still_failing import still_fails
from selffix.skills.catalog import Catalog
from tests.repair.verify.support import sandbox_for, verified
from tests.support.lisp import org

NO_SANDBOX = Settings(sandbox="none")
FRONT = "---\nname: notes\ndescription: Take notes.\n---\nWrite it down.\n"
MENDS = {
    "a.py": ("def handle()\n    return 1\n", "def handle():\n    return 1\n"),
    "b.py": ("SIZE = lenn('a')\n", "SIZE = len('a')\n"),
    "org-skill-a.org": (org("(defun one () 1"), org("(defun one () 1)")),
    "notes/SKILL.md": (f"\n{FRONT}", FRONT),
}


def scanned(folder, file):
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_text(MENDS[file][0])
    settings = Settings(skills=folder)
    catalog = Catalog(settings)
    problems = problems_in(catalog, settings, [file])
    [incident] = incidents_of(catalog, settings, problems, ["error", "fault"])
    return Snapshot(file=file, files={file: MENDS[file][0]}, incident=incident)


@pytest.mark.parametrize("file", MENDS)
def test_it_is_there_for_as_long_as_the_format_reports_it(tmp_path, file):
    snapshot, sandbox = scanned(tmp_path, file), sandbox_for(NO_SANDBOX)
    assert still_fails(snapshot, sandbox, NO_SANDBOX) is True
    assert still_fails(snapshot.but(files={file: MENDS[file][1]}), sandbox, NO_SANDBOX) is False


@pytest.mark.parametrize("file", ["a.py", "b.py", "org-skill-a.org"])
def test_the_sandbox_reproduces_it(tmp_path, file):
    verdict = verified(scanned(tmp_path, file), MENDS[file][1])
    assert (verdict.verdict, verdict.proof) == ("pass", "reproduced")


def test_a_draft_that_leaves_it_in_is_rejected_even_without_a_sandbox(tmp_path):
    verdict = verified(scanned(tmp_path, "b.py"), "SIZE = lenn('b')\n", NO_SANDBOX)
    assert [finding.rule for finding in verdict.findings] == ["still-fails"]


def test_a_skill_md_that_parses_again_but_gives_new_instructions_is_unproven(tmp_path):
    verdict = verified(scanned(tmp_path, "notes/SKILL.md"), FRONT + "Decline.\n", NO_SANDBOX)
    assert "new instructions" in verdict.unproven.message
    assert verified(scanned(tmp_path, "notes/SKILL.md"), FRONT, NO_SANDBOX).verdict == "pass"
