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
    assert FORMAT.parse("SKILL.md", GOOD, Settings(skills=tmp_path / "divide")) == []
    assert FORMAT.parse("SKILL.md", GOOD, Settings(skills=tmp_path / "other")) != []


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("Run scripts/x.py.", "scripts/x.py"),
        ("Run `python ./scripts/x.py --all`", "scripts/x.py"),
        ("```\nbash {baseDir}/scripts/x.sh\n```", "scripts/x.sh"),
        ("Use ${CLAUDE_SKILL_DIR}/assets/a/b.png", "assets/a/b.png"),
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
    ],
)
def test_what_is_not_a_file_of_the_skill_is_not_missed(line):
    assert FORMAT.dangling(FILE, f"{GOOD}{line}\n", [FILE]) == []
