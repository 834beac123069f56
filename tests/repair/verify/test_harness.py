"""Tests in each language and sandbox, and skills that go by an installed name."""

import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from selffix.core.records.verdicts import Snapshot
from tests.repair.sandboxes.test_bubblewrap import SITE, make_venv
from tests.repair.verify.support import SETTINGS, check, failing, snapshot_of, with_test
from tests.support import ROOT
from tests.support.lisp import logged, org, skill

SHARE = org("(defun share (total people)\n  (note people)\n  (/ total people))\n(defun note (x) x)")
SHARED = SHARE.replace("(/ total people)", "(if (zerop people)\n 0\n (/ total people))")
SCRIPT = '#!/bin/bash\nset -e\npeople=$2\necho "each: $(($1 / people))"\n'
GUARDED = SCRIPT.replace('echo "', 'if ((people == 0)); then\n  echo nobody\n  exit\nfi\necho "')
RUN = 'bash "$SELFFIX_SKILLS/share.sh" 6 {} >/dev/null 2>&1\n'
FROM_PYTHON = dedent("""
    import os, subprocess
    for people in "20":
        script = os.environ["SELFFIX_SKILLS"] + "/share.sh"
        subprocess.run([script, "6", people], capture_output=True)
""")


def told(verdict):
    return verdict.verdict, " ".join(it.message for it in verdict.findings)


@pytest.mark.parametrize(
    ("new", "test", "ruling", "words"),
    [
        (SHARED, "(assert (= 3 (share 6 2))) (share 6 0)", "pass", ""),
        (SHARED, "(share 6 0)", "caution", "call before the failing"),
        (SHARED.replace("zerop", "numberp"), "(share 6 2) (share 6 0)", "reject", "give 3"),
        (SHARED, "(defun note (x) (/ 6 x)) (share 6 0)", "caution", "own fake raises"),
        (SHARED, "(share 6 2) (assert (null (share 6 0)))", "caution", "expects more"),
    ],
)
def test_a_lisp_skill_is_proven_by_a_lisp_script(new, test, ruling, words):
    incident = logged(
        "runtime", "arithmetic error DIVISION-BY-ZERO signalled Operation was (/ 6 0)."
    )
    verdict, findings = told(with_test(skill(SHARE, incident), new, test))
    assert verdict == ruling, findings
    assert words in findings


@pytest.mark.parametrize(
    ("new", "test", "ruling", "words"),
    [
        (GUARDED, RUN.format(2) + RUN.format(0), "pass", ""),
        (GUARDED, FROM_PYTHON, "pass", ""),
        (GUARDED, RUN.format(0), "caution", "call before the failing"),
        (GUARDED.replace("== 0", ">= 0"), RUN.format(2) + RUN.format(0), "reject", "each: 3"),
        (
            GUARDED,
            'grep -q nobody "$SELFFIX_SKILLS/share.sh" || ' + RUN.format(0),
            "caution",
            "reading",
        ),
    ],
)
def test_a_shell_script_is_proven_by_a_test_that_runs_it(new, test, ruling, words):
    message = '6 / people: division by 0 (error token is "people")'
    incident = logged("runtime", message, file="share.sh", line=4)
    subject = Snapshot(file="share.sh", files={"share.sh": SCRIPT}, incident=incident)
    verdict, findings = told(with_test(subject, new, test))
    assert verdict == ruling, findings
    assert words in findings


OLD = "def handle(reply):\n    return reply.title()\n"
NEW = OLD.replace("reply.title", "str(reply).title")
MODULE = dedent("""
    import pytest
    from {} import handle
    @pytest.fixture
    async def reply():
        yield 5
    async def test_number(reply): handle(reply)
    def test_text(): assert handle("ann") == "Ann"
""")


@pytest.fixture
def subject(tmp_path):
    found = failing(snapshot_of(OLD), tmp_path, 5)
    return found.but(incident=found.incident.but(inputs=()))


def test_the_test_gets_the_copy_of_an_installed_skill_and_a_lent_pytest(subject, tmp_path):
    python, package = make_venv(tmp_path / "venv"), tmp_path / "venv" / SITE / "a_host"
    files = {"__init__.py": "from .plugins import other", "plugins/other.py": "", "util.py": ""}
    files |= {"plugins/__init__.py": "", "plugins/skill.py": f"from .. import util\n{OLD}"}
    for name, text in (files | {"plugins/secrets.txt": "hush"}).items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
    (record := package.with_name("a_host-1.dist-info") / "RECORD").parent.mkdir()
    record.write_text("".join(f"a_host/{name},,\n" for name in files))
    assert subprocess.run([python, "-c", "import pytest"], capture_output=True).returncode
    settings = SETTINGS.but(host_python=Path(python), skills=package / "plugins")
    old, new = (f"from .. import util\n{it}" for it in (OLD, NEW))
    subject = subject.but(files={"skill.py": old}, incident=subject.incident.but(line=3))
    secret = f"import subprocess\nassert 'hush' not in subprocess.getoutput('cat {package}/*/*')"
    verdict = with_test(subject, new, secret + MODULE.format("a_host.plugins.skill"), settings)
    assert told(verdict) == ("pass", "")
    assert check(verdict, "load").detail == "skill.py loads"


def test_a_test_runs_in_docker(subject, default_image):
    settings = SETTINGS.but(sandbox="docker", image=default_image)
    assert told(with_test(subject, NEW, MODULE.format("skill"), settings)) == ("pass", "")


def test_a_test_runs_in_the_newest_python(subject):
    settings = SETTINGS.but(host_python=ROOT / ".cache/hosts/newest-python/bin/python")
    verdict = with_test(
        subject, NEW, "\ufeff" + MODULE.format("skill").replace("\n", "\r\n"), settings
    )
    assert told(verdict) == ("pass", "")
    assert verdict.cases[1].after == "passes, giving 'Ann'"
