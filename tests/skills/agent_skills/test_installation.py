import shutil

import pytest

from tests.support.site import Beats

SCRIPT = '#!/bin/sh\necho "$1"\n'


def skill(site, folder, body="Do it.\n"):
    return site.write(f"{folder}/SKILL.md", f"---\nname: notes\ndescription: Notes.\n---\n{body}")


def found(site, host):
    skills = site.run("scan", "--json", "--host", host).json["skills"]
    return {
        (problem["file"], problem["severity"], problem["code"]): problem["message"]
        for skill in skills
        for problem in skill["problems"]
        if problem["code"] != "name-mismatch"
    }


@pytest.mark.parametrize(
    ("host", "seen"),
    [
        ("agent-skills", {".system/a", ".curated/a", ".archive/a", ".a"}),
        ("hermes", {".system/a", ".curated/a", ".a"}),
        ("codex", {".system/a"}),
        ("claude-code", {".a"}),
        ("gemini", set()),
    ],
)
def test_hidden_folders_are_scanned_where_the_host_looks(site, host, seen):
    for folder in (".system/a", ".curated/a", ".archive/a", ".a", ".git/a", ".venv/a"):
        skill(site, folder)
    skills = site.run("scan", "--json", "--host", host).json["skills"]
    assert {skill["file"].removesuffix("/SKILL.md") for skill in skills} == seen


def test_a_hidden_folder_without_a_skill_stays_unread(site):
    skill(site, "notes")
    site.write("notes/.private/broken.py", "def (\n")
    assert found(site, "hermes") == {}


def test_a_skill_in_a_hidden_folder_is_watched_mended_and_put_back(site):
    site.configure(host="codex")
    path = skill(site, ".system/notes")
    good, beats = path.read_text(), Beats(site)
    path.write_text("\n" + good)
    (fix,) = beats.until(site.pending)
    site.json("approve", fix["id"])
    assert path.read_text() == good
    site.json("rollback", fix["id"])
    assert path.read_text() == "\n" + good


@pytest.mark.parametrize(
    ("host", "backup"), [("openclaw", "notes.bak"), ("gemini", "backup-of-notes")]
)
def test_a_backup_that_shadows_a_skill_is_named(site, host, backup):
    skill(site, "notes")
    skill(site, backup)
    ((place, message),) = found(site, host).items()
    assert place == ("notes/SKILL.md", "error", "shadowed")
    assert f"takes the backup {backup}/SKILL.md" in message


@pytest.mark.parametrize(
    ("host", "words"),
    [("codex", "lists both"), ("hermes", "open neither"), ("opencode", "whichever")],
)
def test_namesakes_that_all_load_are_warned_of(site, host, words):
    skill(site, "notes")
    skill(site, "jottings")
    problems = found(site, host)
    assert [place[1:] for place in problems] == [("warning", "duplicate-name")] * 2
    assert all(words in message for message in problems.values())


def test_a_link_to_a_skill_is_no_namesake_and_brings_it_within_reach(site):
    skill(site, "pack/notes")
    (site.skills / "notes").symlink_to("pack/notes")
    assert found(site, "gemini") == {}


@pytest.mark.parametrize(
    ("link", "dropped_by"), [("notes", ["openclaw"]), ("notes/SKILL.md", ["codex", "openclaw"])]
)
def test_some_hosts_do_not_follow_a_link(site, link, dropped_by):
    skill(site, "../outside/notes")
    (site.skills / link).parent.mkdir(exist_ok=True)
    (site.skills / link).symlink_to(site.folder / "outside" / link)
    assert [host for host in ("codex", "gemini", "openclaw") if found(site, host)] == dropped_by


def test_a_shadowed_skill_is_an_incident_until_the_backup_is_gone(site, model):
    site.use(model)
    site.configure(host="openclaw")
    skill(site, "notes")
    beats = Beats(site)
    skill(site, "notes.bak")
    beats.beat()
    (incident,) = site.incidents()
    assert (incident["file"], incident["repairable"], beats.repairs) == ("notes/SKILL.md", False, 0)
    shutil.rmtree(site.skills / "notes.bak")
    beats.beat()
    assert site.incidents() == []


@pytest.mark.parametrize(
    ("body", "directly"),
    [
        ("Run `./scripts/go.sh`.", True),
        ("Then `scripts/go.sh --all` lists them.", True),
        ("```sh\ncd notes && X=1 scripts/go.sh\n```", True),
        ('```\n"${CLAUDE_SKILL_DIR}/scripts/go.sh" a\n```', True),
        ("```bash\n{baseDir}/scripts/go.sh\n```", True),
        ("```bash\n~/.codex/skills/notes/scripts/go.sh a\n```", True),
        ("Run `bash scripts/go.sh a`.", False),
        ("```sh\nsh ./scripts/go.sh\n. scripts/go.sh\ncat scripts/go.sh\n```", False),
        ("```sh\nchmod +x scripts/go.sh\nscripts/go.sh\n```", False),
        ('```sh\nOUT="$(sh scripts/go.sh)"\n```', False),
        ("The code is in `scripts/go.sh`.", False),
        ("```\nscripts/go.sh    # the script\n```", False),
    ],
)
def test_a_script_that_is_run_directly_needs_its_execute_bit(site, body, directly):
    skill(site, "notes", f"{body}\n")
    script = site.write("notes/scripts/go.sh", SCRIPT)
    problems = found(site, "codex")
    assert list(problems) == [("notes/SKILL.md", "fault", "not-executable")] * directly
    assert all("chmod +x" in message for message in problems.values())
    script.chmod(0o755)
    assert found(site, "codex") == {}


@pytest.mark.parametrize(
    ("code", "severity"),
    [
        ("from _folders import home", "fault"),
        ("import note_utils", "fault"),
        ("def main():\n    from .lost import home\n    home()", "fault"),
        ("from store.lost import home", "fault"),
        ("import tidy", "fault"),
        ("import heard_of_nowhere", "warning"),
        ("import json, _thread, store.disk, beside", None),
        ("import sqlalchemy, hypothesis, pandas, bs4", None),
        ("import note_kit, listed_kit", None),
        ("try:\n    import _fast\nexcept ImportError:\n    _fast = None", None),
    ],
)
def test_a_module_that_is_missing_beside_a_script_is_told_from_a_package(site, code, severity):
    skill(site, "notes", "Needs note-kit. The work is done in tidy.py.\n")
    site.write("notes/requirements.txt", "listed-kit==1\n")
    for module in ("beside", "store/disk"):
        site.write(f"notes/scripts/{module}.py", "")
    site.write("notes/scripts/go.py", f"{code}\n")
    expected = [("notes/scripts/go.py", severity, "missing-module")] if severity else []
    assert list(found(site, "hermes")) == expected


@pytest.mark.parametrize(("runner", "faults"), [("node", 1), ("bun", 0)])
def test_node_finds_no_es_module_without_its_extension(site, runner, faults):
    skill(site, "notes", f"Run `{runner} go.mjs`.\n")
    site.write("notes/lib.js", "")
    site.write("notes/go.mjs", 'import "./lib.js";\nimport "./lib";\n')
    assert ["full name" in it for it in found(site, "hermes").values()] == [True] * faults


def test_another_skills_module_counts_only_for_a_script_that_sets_its_path(site):
    skill(site, "notes")
    site.write("other/_folders.py", "")
    site.write("notes/a.py", "import _folders\n")
    site.write("notes/b.py", "import sys\nsys.path.append('../other')\nimport _folders\n")
    assert list(found(site, "hermes")) == [("notes/a.py", "fault", "missing-module")]


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ('import "./lost.mjs";', True),
        ('require("../lib/lost");', True),
        ('export * from "./lost.js";', True),
        ('require("./beside");\nrequire("../lib");\nrequire("chalk");', False),
        ('try {\n  require("./local.json");\n} catch {}', False),
        ('import "./App.css";\nrequire("../dist/cli.js");', False),
        ('require("../../../above.js");\n// require("./lost");', False),
    ],
)
def test_a_relative_import_in_javascript_needs_its_file(site, code, missing):
    skill(site, "notes")
    for module in ("scripts/beside.js", "lib/index.js"):
        site.write(f"notes/{module}", "")
    site.write("notes/scripts/go.js", f"{code}\n")
    expected = [("notes/scripts/go.js", "fault", "missing-module")] * missing
    assert list(found(site, "hermes")) == expected
