"""SKILL.md folders, with the specification's reference validator as the judge."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.site import until

EXAMPLES = Path(__file__).parents[2] / "skills/agent-skills/skills"
SHARE = "word-count/scripts/share.py"
SHARES = "import sys\n\ntotal, people = map(int, sys.argv[1:])\nprint(total / people)\n"
GREETS = '#!/bin/bash\nif [ -n "$1" ]; then\n  echo "Hello, $1"\nfi\n'


@pytest.fixture(autouse=True)
def examples(site):
    shutil.copytree(EXAMPLES, site.skills, dirs_exist_ok=True)
    site.configure(host="agent-skills")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def proposal_for(site, file):
    proposals = site.run("scan", "--draft", "--enqueue", "--json").json["proposals"]
    return next(proposal for proposal in proposals if proposal["file"] == file)


def test_the_validator_accepts_a_skill_md_only_while_the_fix_is_in_place(site, agentskills):
    def valid():
        return run(agentskills, "validate", site.skills / "meeting-notes").returncode == 0

    assert not valid()
    site.watch("--auto", "parsed")
    (fix,) = until(site.pending)
    assert (fix["source"], fix["proof"], fix["verdict"]) == ("mechanical", "parsed", "pass")
    assert not valid()
    site.json("approve", fix["id"])
    assert valid()
    assert all(skill["ok"] for skill in site.json("scan")["skills"])
    site.json("rollback", fix["id"])
    assert not valid()


def test_a_name_that_only_the_validator_minds_is_mended_once_it_has_said_so(site, agentskills):
    good = site.read("word-count/SKILL.md")
    folder = site.write("word-count/SKILL.md", good.replace("word-count", "counter", 1)).parent
    assert site.run("scan", folder).code == 0
    (site.folder / "validate.log").write_text(run(agentskills, "validate", folder).stderr)
    assert [fix["content"] for fix in site.json("replay", "validate.log")["proposals"]] == [good]


def test_a_model_shortens_a_description(site, model, agentskills):
    site.configure(older_host=True)
    shutil.rmtree(site.skills / "meeting-notes")
    good = site.read("word-count/SKILL.md")
    site.write("word-count/SKILL.md", good.replace("Counts", "Counts" + " and counts" * 100))
    site.use(model)
    model.fix(good)
    site.json("approve", proposal_for(site, "word-count/SKILL.md")["id"])
    assert run(agentskills, "validate", site.skills / "word-count").returncode == 0


@pytest.mark.parametrize(
    ("file", "broken", "right", "source"),
    [
        (SHARE, SHARES.replace("print(", "print(?"), SHARES, "model"),
        ("word-count/greet.sh", GREETS.replace("; then", ""), GREETS, "model"),
        ("word-count/greet.sh", GREETS.replace("\n", "\r\n"), GREETS, "mechanical"),
    ],
    ids=["python", "shell", "crlf"],
)
def test_a_script_that_does_not_parse_is_repaired(site, model, file, broken, right, source):
    script = site.write(file, broken)
    command = (sys.executable if file == SHARE else "bash", script, "6", "3")
    assert run(*command).returncode != 0
    site.use(model)
    model.fix(right)
    fix = proposal_for(site, file)
    assert (fix["source"], fix["verdict"]) == (source, "pass")
    assert fix["proof"] in ("loads", "reproduced")
    site.json("approve", fix["id"])
    assert (site.read(file), run(*command).returncode) == (right, 0)
