"""The size limits of docs/troubleshooting.md and odd files, as the command line meets them."""

import os

import pytest

from selffix.skills.registry import format_of
from selffix.skills.size import MOST_TOKENS, studied
from tests.fuzz.promises import SETTINGS, case_of
from tests.support.site import MENDED, NAME_ERROR, TYPO, Beats

HEAD = "---\nname: a\ndescription: Does a thing.\n"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
DEFSKILL = "#+begin_src lisp\n(defskill :skill-a :priority 1)\n#+end_src\n"
TOO_MUCH = {
    "a.py": ("x = 1\n" * 200_000, "1024 KB"),
    "b.py": ("x = " + "(" * 10_000, "too many nested parentheses"),
    "c.py": ("x = " + "1 + " * 10_000 + "1", "nested too deeply"),
    "d.lisp": ("(" * 10_000 + ")" * 10_000, "120 deep"),
    "e/SKILL.md": (f"{HEAD}b: {'[' * 500}{']' * 500}\n---\n", "50 deep"),
    "f/SKILL.md": (f"{HEAD}{BOMB}---\n", "50000 values"),
    "g/SKILL.md": (HEAD + "key: a: b\n" * 10_000 + "---\n", "100000 characters"),
}


def said(site):
    skills = site.run("scan", "--json").json["skills"]
    errors = {it["file"]: [p for p in it["problems"] if p["severity"] == "error"] for it in skills}
    return {file: " ".join(p["message"] for p in found) for file, found in errors.items()}


def add_odd_files(site):
    os.mkfifo(site.skills / "pipe.py")
    (site.skills / "dangling.py").symlink_to("nowhere.py")
    (site.skills / "loop.py").symlink_to("loop.py")
    (site.skills / "again").symlink_to(".")
    (site.skills / "endless.py").symlink_to("/dev/zero")
    site.write(os.fsdecode(b"caf\xe9.py"), "def (")


def test_a_skill_past_a_limit_is_refused_and_the_others_are_scanned(site):
    site.write("half.py", MENDED)
    for file, (text, _) in TOO_MUCH.items():
        site.write(file, text)
    found = said(site)
    assert found.pop("half.py") == ""
    assert [file for file, (_, limit) in TOO_MUCH.items() if limit not in found[file]] == []


def test_large_skills_are_within_the_limits(site):
    site.write("b.py", "".join(f"def f{n}(x):\n    return x + {n}\n" for n in range(2500)))
    site.write("skill-a.org", DEFSKILL + DEFSKILL.replace("defskill :skill-a", "list") * 1700)
    site.write("a/SKILL.md", f"{HEAD}---\n" + "Read the file, then say what it holds.\n" * 6000)
    assert said(site) == {"a/SKILL.md": "", "b.py": "", "skill-a.org": ""}


def test_a_file_of_too_many_words_is_scanned_but_neither_repaired_nor_taken_as_a_draft(site):
    most = "#\n" * (MOST_TOKENS // 2)
    assert studied(most) == studied(most + "x") == most
    site.configure(sandbox="none")
    site.write("half.py", MENDED)
    site.write("a.py", "def handle()\n    pass\n" + most)
    result = site.run("scan", "--draft")
    assert "expected ':'" in result.out and "a.py has over 250,000 words" in result.err
    site.write("b.py", MENDED + most)
    for skill, draft in (("half.py", "b.py"), ("b.py", "half.py")):
        verdict = site.run("check", f"skills/{draft}", "--file", skill, "--json").json
        assert [(it["rule"], it["severity"]) for it in verdict["findings"]] == [
            ("too-large", "reject")
        ]


def test_of_many_problems_the_worst_are_listed(site):
    site.write("a.py", "def f():\n    return [" + "é, " * 300 + "]\nlast\n")
    [skill] = site.run("scan", "--json").json["skills"]
    assert [it["severity"] for it in skill["problems"]] == ["fault"] * 99 + ["error"]


def test_of_many_findings_of_one_rule_those_that_reject_are_listed(site):
    site.configure(sandbox="none")
    site.write("a.py", "".join(f"@route({n})\ndef f{n}(x): return x\n" for n in range(30)))
    site.write("b.py", site.read("a.py").replace("route(", "route(0, ").replace("f29(x", "f29(x,y"))
    verdict = site.run("check", "skills/b.py", "--file", "a.py", "--json").json
    found = [it["severity"] for it in verdict["findings"] if it["rule"] == "same-entry-points"]
    assert found == ["reject"] + ["caution"] * 24


UNCLOSED = "(defun f (x)\n  (+ x 1)\n"


@pytest.mark.parametrize(
    ("file", "slip", "most", "rest"),
    [
        ("a.lisp", UNCLOSED, 25, ""),
        ("a.lisp", UNCLOSED.replace("\n", f'\n  "{"a" * 20_000}"\n', 1), 2, ""),
        ("a.org", "#+begin_src lisp\n(list 1)\n* Notes\n", 25, ""),
        ("a.py", "def f()\n    pass\n", 25, ""),
        ("a.py", "def f()\n    pass\n", 4, "#" * 240_000),
    ],
    ids=["forms", "long-forms", "markers", "slips", "slips-in-a-long-file"],
)
def test_so_many_slips_are_mended_and_no_more(file, slip, most, rest):
    cases = [case_of(file, slip * count + rest) for count in (most, most + 1)]
    assert [len(list(format_of(file).mend(case, SETTINGS))) for case in cases] == [1, 0]


def test_five_thousand_skills_are_all_scanned(site):
    first = site.write("s0.lisp", "(defskill :a :priority 1)\n")
    for number in range(1, 4999):
        (site.skills / f"s{number}.lisp").hardlink_to(first)
    site.write("z.py", "def (")
    found = said(site)
    assert (len(found), [file for file in found if found[file]]) == (5000, ["z.py"])


def test_of_too_many_files_the_deepest_are_left_out_with_a_warning(site, monkeypatch, caplog):
    monkeypatch.setattr("selffix.core.files.MAX_ENTRIES", 3)
    for file in ("data/deep/a.py", "half.py"):
        site.write(file, MENDED)
    result = site.run("scan", "--json")
    assert [skill["file"] for skill in result.json["skills"]] == ["half.py"]
    assert "more than 3 files and folders" in caplog.text


def test_what_is_no_file_is_no_skill(site, caplog):
    site.write("half.py", MENDED)
    add_odd_files(site)
    result = site.run("scan", "--json")
    assert [skill["file"] for skill in result.json["skills"]] == ["half.py"]
    assert "give it a UTF-8 name" in caplog.text
    assert site.run("scan", "skills/loop.py").code == 0


@pytest.mark.parametrize("file", ["pipe.py", "dangling.py", "loop.py", "endless.py"])
def test_what_is_no_file_cannot_be_checked(site, file):
    site.write("half.py", MENDED)
    add_odd_files(site)
    for skill, draft in ((file, "half.py"), ("half.py", file)):
        result = site.run("check", f"skills/{draft}", "--file", skill)
        assert result.code in (1, 2) and file in result.err


def test_watch_goes_on_beside_them_all(site):
    site.configure(sandbox="none")
    add_odd_files(site)
    for file, (text, _) in TOO_MUCH.items():
        site.write(file, text)
    site.write("half.py", TYPO)
    beats = Beats(site)
    site.fail("half.py", "numbr", NAME_ERROR)
    assert [it["file"] for it in beats.until(site.pending)] == ["half.py"]


def test_a_reply_past_the_limit_is_refused(site, model):
    site.configure(sandbox="none")
    site.use(model)
    site.write("a.py", "def handle(:\n    what now\n")
    for _ in range(5):
        model.fix("x" * 1024 * 1024)
    assert "1024 KB" in site.run("scan", "--draft").err


@pytest.mark.parametrize("text", ["log = " + "[" * 10_000, "log = " + "9" * 5000], ids=len)
def test_settings_that_overwhelm_their_parser_are_refused(site, text):
    (site.folder / "selffix.toml").write_text(text)
    result = site.run("scan")
    assert result.code == 2 and "is not valid TOML" in result.err


def test_settings_with_carriage_returns_for_line_ends_are_the_same(site):
    clean, file = site.settings, site.folder / "selffix.toml"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r"))
    assert site.settings == clean
