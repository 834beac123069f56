import pytest

from tests.support import CASES
from tests.support.site import MENDED, TYPO

UNPARSED = MENDED.replace("(number):", "(number)")


def scanned(site, *flags):
    result = site.run("scan", "--json", *flags)
    return result.code, {skill["name"]: skill for skill in result.json["skills"]}


@pytest.mark.parametrize(
    ("text", "ok", "problems"),
    [
        (MENDED, True, []),
        (TYPO, True, [(6, "fault")]),
        (UNPARSED, False, [(4, "error")]),
        ("LIMIT = limt\n", False, [(1, "error")]),
        ("import a_package_of_the_host\n", True, []),
    ],
)
def test_ok_means_that_the_host_would_load_it(site, text, ok, problems):
    site.write("half.py", text)
    code, skills = scanned(site)
    found = [(problem["line"], problem["severity"]) for problem in skills["half"]["problems"]]
    assert (code, skills["half"]["ok"], found) == (0 if ok else 1, ok, problems)


def test_it_runs_no_skill_and_writes_nothing(site):
    site.write("half.py", f"open({str(site.folder / 'ran')!r}, 'w')\n")
    before = set(site.folder.rglob("*"))
    assert scanned(site)[0] == 0
    assert set(site.folder.rglob("*")) == before


def test_a_broken_import_breaks_the_skill_and_is_printed_once(site):
    site.write("_helpers.py", UNPARSED)
    site.write("half.py", "import _helpers\n")
    half = scanned(site)[1]["half"]
    assert (half["ok"], half["problems"][0]["file"]) == (False, "_helpers.py")
    assert site.run("scan").out.count("_helpers.py:4: error") == 1


def test_a_symlink_loop_and_a_dangling_link_are_passed_over(site):
    site.write("half.py", MENDED)
    (site.skills / "again").symlink_to(site.skills)
    (site.skills / "gone.py").symlink_to("nowhere")
    assert [skill["file"] for skill in site.json("scan")["skills"]] == ["half.py"]


def test_drafting_mends_a_fault_that_no_log_has_shown(site):
    site.write("half.py", TYPO)
    (proposal,) = site.json("scan", "--draft")["proposals"]
    assert (proposal["content"], proposal["id"], site.read("half.py")) == (MENDED, None, TYPO)


def test_the_forms_of_skill_md_that_users_have_reported(site):
    code, skills = scanned(site, "--skills", CASES / "skill-md", "--host", "agent-skills")
    sound = {"good", "crlf", "len1024", "json-metadata", "extra-field", "nested-metadata"}
    sound |= {"colon", "len1025", "mismatch"}  # The specification forbids them, but no agent.
    assert (code, len(skills), {name for name in skills if skills[name]["ok"]}) == (1, 14, sound)
    assert "UTF-16" in skills["utf16"]["problems"][0]["message"]


def test_a_broken_script_is_its_skills_problem_and_no_skill_of_its_own(site):
    site.write(
        "halve/SKILL.md", "---\nname: halve\ndescription: Halves.\n---\nRun scripts/go.py.\n"
    )
    site.write("halve/scripts/go.py", UNPARSED)
    code, skills = scanned(site, "--host", "agent-skills")
    found = [(problem["file"], problem["severity"]) for problem in skills["halve"]["problems"]]
    assert (code, list(skills), found) == (0, ["halve"], [("halve/scripts/go.py", "fault")])


def test_a_template_need_not_parse(site):
    site.write("halve/SKILL.md", "---\nname: halve\ndescription: Halves.\n---\nFill it in.\n")
    site.write("halve/assets/new.py", "def {{ name }}():\n")
    assert [skill["problems"] for skill in site.json("scan")["skills"]] == [[]]


def test_drafting_does_not_call_a_dependency_cycle_gone(site):
    for name, other in ("ab", "ba"):
        block = f"#+begin_src lisp\n(defskill :skill-{name})\n#+end_src\n"
        site.write(f"org-skill-{name}.org", f"#+DEPENDS_ON: org-skill-{other}\n{block}")
    result = site.run("scan", "--draft", "--host", "org-agent")
    assert (result.code, result.err.count("no mechanical fix")) == (1, 2)
