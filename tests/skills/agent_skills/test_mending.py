import pytest

from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Draft
from selffix.core.settings import Settings
from selffix.repair.draft.scope import scopes_of
from selffix.repair.gate.rules import judge
from tests.skills.agent_skills.support import (
    BODY,
    CASES,
    FIELDS,
    FILE,
    FORMAT,
    GOOD,
    case_of,
    described,
    with_fields,
)

SETTINGS = Settings(host="agent-skills", older_host=True)  # It holds to the specification.
COLON, QUOTED = described("Use when: asked"), described('"Use when: asked"')
LONG = described("Divides. " * 200)
RULED = "\n# Title\n\nNote: be careful\n\n---\n\nMore.\n"

MENDS = [
    (f"---\n{FIELDS}{RULED}", f"---\n{FIELDS}---\n{RULED}"),
    (COLON, QUOTED),
    (described("Use when:"), described('"Use when:"')),
    (described('Say "it\'s": go'), described("'Say \"it''s\": go'")),
    (described('"Fast" mode: on'), described("'\"Fast\" mode: on'")),
    (described(r"Path: C:\new"), described(r"'Path: C:\new'")),
    (described("When: issue #12  "), described('"When: issue #12"  ')),
    (described("A.\n  When: b\n\n  c\nx: y"), described('"A.\n  When: b\n\n  c"\nx: y')),
    (described("\n  Use when: asked"), described('\n  "Use when: asked"')),
    (described("`x` divides"), described('"`x` divides"')),
    (described("x\nargument-hint: [a] [b]"), described('x\nargument-hint: "[a] [b]"')),
    (described("x\nmetadata:\n  a: b: c"), described('x\nmetadata:\n  a: "b: c"')),
    (described("a: b\n\n# More\ntags:\n- c"), described('"a: b"\n\n# More\ntags:\n- c')),
    ("\ufeff" + GOOD, GOOD),
    (" \n\n" + GOOD, GOOD),
    (f" --- \n{FIELDS} ---\n{BODY}", GOOD),
    (f"```yaml\n---\n{FIELDS}---\n```\n{BODY}", GOOD),
    (f"```yaml\n{FIELDS}```\n{BODY}", GOOD),
    (f"```markdown\n{GOOD}```\n", GOOD),
    (f"````markdown\n{GOOD}````\n", GOOD),
    (f"---\n{FIELDS}{BODY}", GOOD),
    (f"---\n{FIELDS}\nnote: a\n# Title\nText\n", f"---\n{FIELDS}\nnote: a\n---\n# Title\nText\n"),
    (f"---\n{FIELDS}# Title\nUsage: run\n", f"---\n{FIELDS}---\n# Title\nUsage: run\n"),
    (f"---\n{FIELDS}\n- a step\n", f"---\n{FIELDS}---\n\n- a step\n"),
    (f"---\n{FIELDS}".rstrip(), f"---\n{FIELDS}---"),
    (f"---\n{FIELDS}--\n{BODY}", GOOD),
    (f"{FIELDS}---\n{BODY}", GOOD),
    (GOOD.replace("divide", "Divide Things"), GOOD),
    (GOOD.replace("name: divide\n", ""), GOOD),
    (GOOD.replace("divide", "a: b"), GOOD.replace("divide", '"divide"')),
    (GOOD.replace("divide", "'é' # old"), GOOD.replace("divide", "'divide' # old")),
    (f"\ufeff\n---\nname: other\ndescription: Use when: asked\n{BODY}", QUOTED),
]


def mended(text, settings=SETTINGS, file=FILE):
    return [draft.content for draft in FORMAT.mend(case_of(text, file), settings)]


def ruling(old, new, file=FILE):
    findings = judge(case_of(old, file), Draft(file=file, content=new, source="model"), SETTINGS)
    return {f"{finding.severity} {finding.rule}" for finding in findings}


@pytest.mark.parametrize(("broken", "right"), MENDS, ids=range(len(MENDS)))
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_slip_is_mended_with_no_other_byte_changed_and_the_gate_agrees(broken, right, newline):
    broken, right = broken.replace("\n", newline), right.replace("\n", newline)
    assert mended(broken) == [right]
    assert ruling(broken, right) == set()


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        BODY,
        LONG,
        "\ufeff" + LONG,
        with_fields("name: other"),
        described('"Never closed: x'),
        described("x\n  license: MIT"),
        described('x\nmetadata: {"a": 1'),
    ],
    ids=range(8),
)
def test_there_is_no_draft_without_one_clear_answer(text):
    assert mended(text) == []


def test_a_name_is_not_changed_to_an_invalid_one():
    assert mended(GOOD, file="My_Skill/SKILL.md") == []


def test_a_name_that_the_host_accepts_is_kept():
    other = GOOD.replace("divide", "other")
    assert mended("\ufeff" + other, Settings(host="gemini")) == [other]


def test_a_colon_is_quoted_for_an_older_release_of_a_lenient_host():
    assert mended(COLON, Settings(host="codex")) == [QUOTED]


@pytest.mark.parametrize(
    "old", [with_fields("name: divide"), BODY, GOOD.replace("description", "Description")]
)
def test_the_gate_lets_a_new_description_pass(old):
    assert ruling(old, GOOD) == set()


@pytest.mark.parametrize("body", [BODY, "\nAsk for both numbers.\nDivide them, and round down.\n"])
def test_the_gate_rejects_a_draft_that_is_cut_short_anywhere(body):
    old, new = COLON.replace(BODY, body), QUOTED.replace(BODY, body)
    for cut in range(new.index("\n---\n") + 5, new.lower().index("round")):
        assert any(it.endswith("nothing-dropped") for it in ruling(old, new[:cut])), new[:cut]
    assert "reject nothing-dropped" in ruling(
        old, QUOTED.replace(BODY, "\n(the rest is unchanged)\n")
    )


def test_the_gate_rejects_a_draft_that_loses_a_field():
    assert ruling(described("a: b\nlicense: MIT"), QUOTED) == {"reject nothing-dropped"}


@pytest.mark.parametrize(
    ("case", "expected"),
    [("colon_quoted", set()), ("truncated", {"reject nothing-dropped", "reject keeps-text"})],
)
def test_the_labelled_drafts(case, expected):
    folder, file = CASES / f"gate/md_meal_planner-{case}", "meal-planner/SKILL.md"
    old, new = ((folder / side / file).read_text() for side in ("old", "new"))
    assert ruling(old, new, file) == expected


def test_a_broken_file_still_tells_its_name():
    assert FORMAT.outline(FILE, "\ufeff" + described('"x')).identity == ("divide",)


def test_of_a_long_file_a_model_need_only_give_the_frontmatter():
    more = "".join(f"Step {number} of many.\n" for number in range(500))
    view = scopes_of(case_of(LONG + more, line=3))[-1]
    assert view.code == LONG.removesuffix(BODY)
    reply = f"```markdown\n---\n{FIELDS}---\n```"
    assert view.file_from(reply, Masker(SETTINGS)) == GOOD + more
    assert FORMAT.splice(LONG, "frontmatter", "Only prose.\n") is None


def test_a_non_breaking_space_after_a_key_is_named_and_mended():
    text = GOOD.replace("description: ", "description:\u00a0")
    [problem] = FORMAT.parse(FILE, text, SETTINGS)
    assert problem.line == 3 and "non-breaking space" in problem.message
    assert [draft.content for draft in FORMAT.mend(case_of(text), SETTINGS)] == [GOOD]
