import pytest

from selffix.core.settings import Settings
from tests.skills.agent_skills.support import FILE, FORMAT, GOOD


def test_each_folder_with_a_skill_md_holds_all_its_files():
    own = ("a/SKILL.md", "a/assets/logo.png", "a/scripts/run.py")
    files = [*own, "a/b/SKILL.md", "a/b/x.sh", "art/c/SKILL.md", "art/README.md", "loose.py"]
    files += ["a/assets/sample/SKILL.md", "a/templates/SKILL.md"]
    assert {skill.name: skill.files for skill in FORMAT.find(files)} == {
        "a": own,
        "b": ("a/b/SKILL.md", "a/b/x.sh"),
        "c": ("art/c/SKILL.md",),
    }


def test_the_skills_folder_may_itself_be_the_skill(tmp_path):
    (skill,) = FORMAT.find(["SKILL.md", "scripts/run.py"])
    assert (skill.file, skill.files) == ("SKILL.md", ("SKILL.md", "scripts/run.py"))
    for folder, codes in (("divide", []), ("other", ["name-mismatch"])):
        found = FORMAT.lint({"SKILL.md": GOOD}, Settings(skills=tmp_path / folder))
        assert [problem.code for problem in found["SKILL.md"]] == codes


def test_a_skill_md_in_lower_case_makes_a_skill_unless_it_is_only_a_page():
    pages = ["skill.md", "a/references/skill.md", "a/skill.md", "group/skill.md"]
    found = FORMAT.find([*pages, "a/SKILL.md", "group/b/SKILL.md", "c/skill.md", "c/x.sh"])
    assert [skill.files for skill in found] == [
        ("a/SKILL.md",),
        ("c/skill.md", "c/x.sh"),
        ("group/b/SKILL.md",),
    ]


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("Run scripts/x.py.", "scripts/x.py"),
        ("Run `python ./scripts/x.py --all`", "scripts/x.py"),
        ("```\nbash {baseDir}/scripts/x.sh\n```", "scripts/x.sh"),
        ("Use ${CLAUDE_SKILL_DIR}/assets/a/b.png", "assets/a/b.png"),
        ("To create a report, run `scripts/x.py`.", "scripts/x.py"),
        ("Do not guess: read references/x.md.", "references/x.md"),
        ("Run `scripts/x.py` to tidy your project.", "scripts/x.py"),
        ("Copy `assets/x.docx`.", "assets/x.docx"),
        ("See [forms](FORMS.md#top).", "FORMS.md"),
        ("See [it](docs/two%20words.md)", "docs/two words.md"),
    ],
)
def test_a_file_that_the_text_refers_to_is_used_or_missed(line, path):
    text, file = f"{GOOD}{line}\n", f"divide/{path}"
    (missed,) = FORMAT.dangling(FILE, text, [FILE])
    assert missed.severity == "warning" and path in missed.message
    assert path.split("/")[-1][:3] in text.split("\n")[missed.line - 1]
    assert FORMAT.dangling(FILE, text, [file, FILE]) == []
    assert FORMAT.uses(FILE, text, [FILE, file]) == {file}


@pytest.mark.parametrize(
    "line",
    [
        "See [it](https://example.com/scripts/x.py) or [that](#rules) or [a](mailto:a@b.test).",
        "Read `pantry.md`, ~/scripts/x.py, /opt/scripts/x.py and $REPO/scripts/x.py.",
        "Run scripts/<name>.py or scripts/*.py or scripts/{name}.py.",
        "Put helpers in scripts/ (e.g. scripts/rotate.py).",
        "See [the other](../other/SKILL.md) and [hidden](.env.sample).",
        "Write `[text](page.md)`.\n```md\n[text](page.md)\n```",
        "There is no `scripts/x.py` any more.",
        "```sh\nchart --output assets/x.png\nchart > assets/y.png\nwc scripts/x.py\n```",
        "```\nWARN scripts/x.py:3 unused\nscripts/y.py:4: too long\n```",
        '```json\n{\n  "build": "node scripts/x.js"\n}\n```',
        "Create `scripts/x.sh` first.\n\n```sh\nbash scripts/x.sh\n```",
        "Run `scripts/x.sh` in the user's project.",
        "Start at the repo root.\n\n```sh\nnode scripts/x.js\n```",
        "Note the terms in `references/glossary.md`.",
        "The new skill has these files:\n- `references/api.md`",
        "The page shows `assets/hero.png`.",
    ],
)
def test_what_is_not_a_file_of_the_skill_is_not_missed(line):
    assert FORMAT.dangling(FILE, f"{GOOD}{line}\n", [FILE]) == []


@pytest.mark.parametrize(
    ("line", "holder", "missed"),
    [
        ("See references/a.md.", "", False),
        ("As in `round`, see references/a.md.", "round/", False),
        ("See references/a.md.", "unrelated/", True),
    ],
)
def test_a_file_may_lie_above_or_in_another_skill_that_is_named(line, holder, missed):
    files = sorted([FILE, f"{holder}references/a.md"])
    assert bool(FORMAT.dangling(FILE, f"{GOOD}{line}\n", files)) == missed
