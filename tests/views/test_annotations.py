import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pre_commit.clientlib import load_manifest

from selffix.views.annotations import Annotation, workflow_command
from tests.support import ROOT
from tests.support.site import TYPO

BROKEN = "def handle(:\n"


def test_annotations_name_files_from_the_root_of_the_repository(site, monkeypatch):
    (site.folder / ".git").mkdir()
    site.write("a,b\n::stop-commands::x.py", BROKEN)
    site.write("half.py", TYPO)
    monkeypatch.chdir(site.skills)
    result = site.run("scan", "--skills", ".", "--format", "github")
    broken, faulty = result.out.splitlines()
    assert broken.startswith("::error file=skills/a%2Cb%0A%3A%3Astop-commands%3A%3Ax.py,line=1,")
    assert faulty.startswith("::warning file=skills/half.py,line=6,") and result.code == 1


def test_a_message_cannot_begin_another_command():
    command = workflow_command(Annotation("a.py", 1, "warning", "c", "1%0A\r\n::error::x"))
    assert command == "::notice file=a.py,line=1,title=selffix c::1%250A%0D%0A::error::x"


def test_sarif_has_a_rule_and_a_place_for_each_problem(site):
    site.write("my é.py", TYPO)
    report = json.loads(site.run("scan", "--format", "sarif").out)
    [run] = report["runs"]
    [result] = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (report["version"], result["level"]) == ("2.1.0", "warning")
    assert run["tool"]["driver"]["rules"] == [{"id": result["ruleId"]}]
    assert place["artifactLocation"]["uri"] == "skills/my%20%C3%A9.py"
    assert place["region"] == {"startLine": 6}


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("skills/helper.py", ["helper", "user"]),
        ("skills/pack/data.txt", ["pack"]),
        ("skills/pack", ["pack"]),
        ("host.log", []),
    ],
)
def test_paths_limit_the_report_to_the_skills_that_hold_or_use_them(site, path, names):
    files = {"broken.py": BROKEN, "helper.py": "", "user.py": "import helper\n"}
    for file, text in (files | {"pack/__init__.py": "", "pack/data.txt": ""}).items():
        site.write(file, text)
    result = site.run("scan", path, "--format", "json")
    assert [skill["name"] for skill in json.loads(result.out)["skills"]] == names
    assert result.code == 0


@pytest.mark.parametrize("arguments", [["skills/absent.py"], ["--format", "sarif", "--draft"]])
def test_a_missing_path_or_clashing_flags_are_refused(site, arguments):
    assert site.run("scan", *arguments).code == 2


def test_the_hook_stops_a_commit_of_a_broken_skill(site):
    [hook] = load_manifest(ROOT / ".pre-commit-hooks.yaml")
    local = {key: hook[key] for key in ("id", "name", "entry")} | {"language": "system"}
    config = {"repos": [{"repo": "local", "hooks": [local]}]}
    Path(".pre-commit-config.yaml").write_text(json.dumps(config))
    site.write("broken.py", BROKEN)
    site.write("unstaged.py", BROKEN)
    script = "git init -q && git add .pre-commit-config.yaml skills/broken.py && pre-commit run"
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {"PATH": path, "PRE_COMMIT_HOME": str(site.folder / "cache")}
    done = subprocess.run(script, shell=True, env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "broken.py:1: error" in done.stdout, done.stderr
    assert "unstaged.py" not in done.stdout
