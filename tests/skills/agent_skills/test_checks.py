import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selffix.core.settings import Settings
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
DIALECTS = ["agent-skills", "codex", "gemini", "openclaw", "hermes"]
ALL = " ".join(DIALECTS)

# The text, its one problem's line, code and words, and the hosts that load it all the same.
FLAWED = [
    ("\ufeff" + GOOD, 1, "bom", "BOM", "openclaw hermes"),
    ("\n" + GOOD, 1, "blank-start", "blank line", "hermes"),
    (" " + GOOD, 1, "space-before", "opening", "codex hermes"),
    ("--- " + GOOD[3:], 1, "space-after", "opening", "agent-skills codex openclaw hermes"),
    (f"---\n{FIELDS}--- \n", 4, "space-after", "closing", ALL),
    (f"```yaml\n---\n{FIELDS}---\n```\n", 1, "code-fence", "fence", "hermes"),
    (f"---\n{FIELDS}{BODY}", 1, "unclosed", "after line 3", "hermes"),
    (f"---\n{FIELDS}\n# Title\n\nDo it: now.\n\n---\n", 1, "closed-late", "after line 3", ALL),
    (f"---\n{FIELDS}\n# Title\n\nTip: a\nTip: b\n\n---\n", 1, "unclosed", "line 3", "hermes"),
    (BODY, 1, "no-frontmatter", "frontmatter", "hermes"),
    ("", 1, "no-frontmatter", "frontmatter", "hermes"),
    (described("Use when: asked"), 3, "unquoted-colon", "colon", "codex gemini openclaw hermes"),
    (described("Divides.\n  Use when: asked"), 3, "unquoted-lines", "colon", "gemini hermes"),
    (described('"Never closed'), 3, "invalid-yaml", "quoted scalar", "gemini hermes"),
    (described("Divides\nnumbers.\nlicense: MIT"), 4, "invalid-yaml", "':'", "gemini hermes"),
    (described("x\nmetadata:\n\ta: b"), 5, "invalid-yaml", "tab", "gemini hermes"),
    (described("x\nlicense: \x07"), 4, "invalid-yaml", "control", "gemini hermes"),
    (described("x\ndescription: y"), 4, "duplicate-key", "line 3", "gemini hermes"),
    (described("x\nmetadata:\n  a: b\n  a: c"), 6, "duplicate-key", "line 5", "gemini hermes"),
    (described("[a, b]"), 3, "not-text", "a list", "gemini openclaw hermes"),
    (described("2024"), 3, "ambiguous-value", "int", ALL),
    (described("Fixes issue #12 and more"), 3, "cut-by-comment", "#", ALL),
    (described("Before --- after"), 3, "dashes-in-value", "---", ALL),
    (described("|\n  a\n  ---\n  b"), 3, "dashes-in-value", "---", ALL),
    (described("x" * 1025), 3, "too-long", "1025", "codex gemini openclaw hermes"),
    (described(""), 3, "missing-field", "empty", "hermes"),
    (with_fields("name: divide"), 1, "missing-field", "description", "hermes"),
    (with_fields("description: x"), 1, "missing-field", "name", "codex openclaw hermes"),
    (GOOD.replace("divide", "x"), 2, "name-mismatch", "'divide'", "codex gemini openclaw hermes"),
    (with_fields(FIELDS + BOMB), 2, "yaml-bomb", "aliases", ""),
    (with_fields(FIELDS + "a: &a {b: *a}"), 2, "yaml-bomb", "aliases", ""),
    (with_fields(FIELDS + "a: " + "[" * 200 + "]" * 200), 2, "yaml-bomb", "nested", ""),
]


@pytest.mark.parametrize(
    ("text", "line", "code", "words", "lenient"), FLAWED, ids=[row[2] for row in FLAWED]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_flaw_is_an_error_unless_the_host_loads_the_skill_anyway(
    text, line, code, words, lenient, newline
):
    for host in DIALECTS:
        (problem,) = problems(text.replace("\n", newline), host)
        assert (problem.line, problem.code) == (line, code)
        assert words in problem.message
        assert problem.severity == ("warning" if host in lenient.split() else "error"), host


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"---\n{FIELDS}---",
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
    assert [problem for host in DIALECTS for problem in problems(text, host)] == []


@pytest.mark.parametrize(
    ("name", "valid"),
    [("café", True), ("a-1", True), ("A", False), ("a_b", False), ("a--b", False), ("-a", False)],
)
def test_names_follow_the_specification(name, valid):
    found = problems(GOOD.replace("divide", name), file=f"{name}/SKILL.md")
    assert [problem.code for problem in found] == ([] if valid else ["invalid-name"])


def test_some_hosts_limit_size_and_depth():
    assert [p.code for p in problems(GOOD + "x" * 256_000, "openclaw")] == ["too-large"]
    assert [p.code for p in problems(GOOD, "gemini", "maths/divide/SKILL.md")] == ["too-deep"]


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
    assert all(1 <= problem.line <= last for problem in problems(text))
    assert FORMAT.outline("SKILL.md", text).digest
    assert all(draft.content != text for draft in FORMAT.mend(case_of(text), Settings()))
