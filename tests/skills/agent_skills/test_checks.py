import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selffix.core.settings import Settings
from tests.skills.agent_skills.forms import HOSTS
from tests.skills.agent_skills.support import (
    BODY,
    CASES,
    FIELDS,
    FORMAT,
    GOOD,
    case_of,
    described,
    problems,
    with_fields,
)

LOADS = {"good", "crlf", "len1024", "json-metadata", "extra-field", "nested-metadata"}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))

# The text, and its one problem's line, code and words.
FLAWED = [
    ("\ufeff" + GOOD, 1, "bom", "BOM"),
    ("\n" + GOOD, 1, "blank-start", "blank line"),
    (" " + GOOD, 1, "space-before", "opening"),
    ("--- " + GOOD[3:], 1, "space-after", "opening"),
    (f"---\n{FIELDS}--- \n", 4, "space-after", "closing"),
    (f"```yaml\n---\n{FIELDS}---\n```\n", 1, "code-fence", "fence"),
    (f"---\n{FIELDS}{BODY}", 1, "unclosed", "after line 3"),
    (f"---\n{FIELDS}\n# Title\n\nDo it: now.\n\n---\n", 1, "closed-late", "after line 3"),
    (f"---\n{FIELDS}\n# Title\n\nTip: a\nTip: b\n\n---\n", 1, "unclosed", "line 3"),
    (BODY, 1, "no-frontmatter", "frontmatter"),
    ("", 1, "no-frontmatter", "frontmatter"),
    (described("Use when: asked"), 3, "unquoted-colon", "colon"),
    (described("Divides.\n  Use when: asked"), 3, "unquoted-lines", "colon"),
    (described('"Never closed'), 3, "invalid-yaml", "quoted scalar"),
    (described("Divides\nnumbers.\nlicense: MIT"), 4, "invalid-yaml", "':'"),
    (described("x\nmetadata:\n\ta: b"), 5, "invalid-yaml", "tab"),
    (described("x\nlicense: \x07"), 4, "invalid-yaml", "control"),
    (described("x\ndescription: y"), 4, "duplicate-key", "line 3"),
    (described("x\nmetadata:\n  a: b\n  a: c"), 6, "duplicate-key", "line 5"),
    (described("[a, b]"), 3, "not-text", "a list"),
    (described("2024"), 3, "ambiguous-value", "int"),
    (described("Fixes issue #12 and more"), 3, "cut-by-comment", "#"),
    (described("Before --- after"), 3, "dashes-in-value", "---"),
    (described("|\n  a\n  ---\n  b"), 3, "dashes-in-value", "---"),
    (described("x" * 1025), 3, "too-long", "1025"),
    (described(""), 3, "missing-field", "empty"),
    (with_fields("name: divide"), 1, "missing-field", "description"),
    (with_fields("description: x"), 1, "missing-field", "name"),
    (GOOD.replace("divide", "x"), 2, "name-mismatch", "'divide'"),
    (with_fields(FIELDS + BOMB), 2, "yaml-bomb", "aliases"),
    (with_fields(FIELDS + "a: &a {b: *a}"), 2, "yaml-bomb", "aliases"),
    (with_fields(FIELDS + "a: " + "[" * 200 + "]" * 200), 2, "yaml-bomb", "nested"),
]


@pytest.mark.parametrize(("text", "line", "code", "words"), FLAWED, ids=[row[2] for row in FLAWED])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_flaw_is_named_with_its_line(text, line, code, words, newline):
    (problem,) = problems(text.replace("\n", newline))
    assert (problem.line, problem.code) == (line, code)
    assert words in problem.message


def severities(text, host, **more):
    return {problem.code: problem.severity for problem in problems(text, host, **more)}


def test_only_the_flaw_for_which_the_host_drops_the_skill_is_an_error():
    text = "\ufeff" + with_fields("name: other")
    expected = {"bom": "warning", "name-mismatch": "warning", "missing-field": "error"}
    assert severities(text, "openclaw") == expected


def test_with_no_agent_named_an_error_says_which_drop_the_skill():
    (problem,) = problems(described("[a, b]"))
    assert problem.severity == "error" and problem.message.endswith("(dropped by codex, opencode)")


@pytest.mark.parametrize(("host", "name"), [("agent-skills", "error"), ("codex", "warning")])
def test_older_hosts_are_held_to_the_specification(host, name):
    text = with_fields("name: other\ndescription: Use when: asked")
    assert set(severities(text, host).values()) == {"warning"}
    strict = severities(text, host, older_host=True)
    assert strict == {"name-mismatch": name, "unquoted-colon": "error"}


@pytest.mark.parametrize(
    ("host", "text", "severity", "words"),
    [
        ("claude-code", "\n" + GOOD, "fault", "as '---'"),
        ("claude-code", described('"Big" numbers'), "fault", "as 'Divide'"),
        ("claude-code", described("Before --- after"), "fault", "as 'Before'"),
        ("claude-code", with_fields("name: divide"), "warning", "as 'Divide'"),
        ("hermes", "\n" + GOOD, "fault", "with no description"),
        ("hermes", described("Divides.\n  Use when: asked"), "fault", "as 'Divides.'"),
    ],
)
def test_a_description_that_the_host_replaces_is_reported(host, text, severity, words):
    (problem,) = (it for it in problems(text, host) if it.code == "description-replaced")
    assert problem.severity == severity and words in problem.message


@pytest.mark.parametrize("host", HOSTS)
def test_a_description_that_the_host_recovers_is_not(host):
    assert severities(described("Use when: asked"), host) == {"unquoted-colon": "warning"}


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"---\n{FIELDS}---\n",
        described('"Use when: asked, issue #12"'),
        described(">-\n  Use when: asked.\n\n  # Not a heading"),
        described("See https://example.com at 10:30, in C#"),
        described("x\n\n# A comment\nversion: 1\ntags:\n- a\n- b"),
        described("x\n\n# A comment\nVersion: 1"),
        described('x\nmetadata:\n  {\n    "a": {"b": [1]},\n  }'),
        described("x\n\n# A comment\nVersion: 1\n"),
        described("&text x\nsummary: *text"),
    ],
)
def test_a_sound_file_has_no_problem_under_any_host(text):
    assert [problem for host in HOSTS for problem in problems(text, host)] == []


@pytest.mark.parametrize(
    ("name", "valid"),
    [("café", True), ("a-1", True), ("A", False), ("a_b", False), ("a--b", False), ("-a", False)],
)
def test_names_follow_the_specification(name, valid):
    found = problems(GOOD.replace("divide", name), file=f"{name}/SKILL.md")
    assert [problem.code for problem in found] == ([] if valid else ["invalid-name"])


def test_the_reported_forms_load_or_not_as_labelled():
    folders = [it for it in (CASES / "skill-md").iterdir() if it.name != "utf16"]
    texts = {it.name: (it / "SKILL.md").read_bytes().decode() for it in folders}
    assert {n for n, text in texts.items() if not problems(text, file=f"{n}/SKILL.md")} == LOADS


PIECES = ["---", "\n", "\r\n", "\r", "name: ", "description:", " ", ": ", "\t", "```", "divide"]
PIECES += [*"\"'#[]{}|>*&-\ufeff\u2028", "\n  ", "---\n"]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(["", "---\n", f"---\n{FIELDS}"]), st.lists(st.sampled_from(PIECES)))
def test_any_text_is_read_and_every_problem_lies_on_one_of_its_lines(start, pieces):
    text = start + "".join(pieces)
    last = len(text.encode().splitlines()) + 1
    found = [problem for host in ("agent-skills", *HOSTS) for problem in problems(text, host)]
    assert all(1 <= problem.line <= last for problem in found)
    assert FORMAT.outline("SKILL.md", text).digest
    assert all(draft.content != text for draft in FORMAT.mend(case_of(text), Settings()))
