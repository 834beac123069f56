import json

import pytest

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate.rules import judge
from selffix.skills.lisp import org
from selffix.skills.lisp.format import LispFormat
from tests.support import CASES
from tests.support.lisp_slips import FILE, SETTINGS, SKILLS, in_org

LISP = LispFormat()
SKILL = "\n(defskill :skill-x)"


def problems(text, settings=SETTINGS):
    found = LISP.parse(FILE, text, settings) or LISP.lint({FILE: text}, settings)[FILE]
    return [f"{problem.line} {problem.severity} {problem.code}" for problem in found]


def rules(old, new):
    draft = Draft(file=FILE, content=new, source="model")
    findings = judge(Snapshot(file=FILE, files={FILE: old}), draft, SETTINGS)
    return [finding.rule for finding in findings if finding.severity == "reject"]


def test_notes_are_no_skills_and_a_tangled_file_belongs_to_its_source():
    found = LISP.find(["diary.org", "org-skill-a.lisp", "org-skill-a.org", "b.lisp"])
    assert [(skill.name, skill.files) for skill in found] == [
        ("org-skill-a", ("org-skill-a.org", "org-skill-a.lisp")),
        ("b", ("b.lisp",)),
    ]


def test_dependencies_are_used_or_dangle():
    text, files = "#+DEPENDS_ON: skill-a id:7 skill-b\n", [FILE, "skill-a.org"]
    assert LISP.uses(FILE, text, files) == {"skill-a.org"}
    assert [problem.name for problem in LISP.dangling(FILE, text, files)] == ["skill-b"]


def test_code_keeps_its_line_numbers():
    text = in_org("(a)") + in_org("(b)").replace("lisp", "lisp :tangle no")
    assert org.code_of(FILE, text).split("\n") == ["", "", "(a)", *[""] * 6]


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "good": [],
        "depq": [],
        "pkg": [],
        "wrongkeys": [],
        "tanglefile": [],
        "badlet": ["3 fault malformed"],
        "cancel": ["3 error paren", "4 error paren"],
        "eof": ["3 error paren"],
        "extra": ["3 error paren"],
        "fence": ["2 error fence"],
        "noend": ["4 error end-marker"],
        "quote": ["3 error quote"],
        "readeval": ["3 error read-eval"],
        "tangleno": ["2 warning tangle"],
        "tanglenotes": ["2 warning tangle"],
        "upper": ["2 warning marker-case"],
    }.items(),
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")[:-2]])
def test_the_skills_that_the_real_host_was_given(name, expected, saved):
    text = (CASES / f"hosts/org-agent-may/skills/org-skill-{name}.org").read_text()
    assert problems(saved(text)) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("(list #\\( '|a (b| '[c] #| ( #| |# |# `(,a ,@b) '(a . b) #+nil (,x ...))", []),
        ("(eval-when (:execute)\n(defun f () 1)\n)", []),
        ('(defun f () "Write:\n(defun g ())\n")', []),
        ("(defun f (x) (flet ((lenght (y) y)) (lenght x)))", []),
        ("(defun f (x) (host-only x) (let ((formt 1)) (case x (formt '(formt)))))", []),
        ("(defun f (x)\n  (lenght x))", ["4 fault undefined"]),
        ("(defun f (x)\n  (appendf x 1))", ["4 warning undefined"]),
        ("(defpackage :a (:use :cl #:alexandria))\n(defun f (x) (appendf x 1))", []),
        ("(defpackage :a (:use :cl #:org-agent))\n(appendf x 1)", ["4 warning undefined"]),
        ("(defun f (x)\n  (if x 1 2 3))", ["4 fault arguments"]),
        ("(defun f x)", ["3 error malformed"]),
        ("(defun f (x)\n  (list x, 1))", ["4 error comma"]),
        ("(defun f (x)\n  (g x)\n  (h x)", ["5 error paren"]),
        ("(defskill :a :neuro nil :deterministic nil)", ["3 error defskill"]),
        ("(defskill :a :prompt nil)", ["3 error defskill"]),
        ("(" * 5000, ["3 error paren"]),
    ],
)
def test_a_problem_is_told_at_its_line(code, expected):
    assert problems(in_org(code + SKILL)) == expected


def test_a_name_that_another_skill_defines_is_no_slip():
    user = in_org("(defun tool-get (x) (tool-set x))" + SKILL)
    assert problems(user) == ["3 warning undefined"]
    assert LISP.lint({FILE: user, "b.lisp": "(defun a::tool-set (x) x)"}, SETTINGS)[FILE] == []


def test_the_gate_rejects_a_new_near_miss():
    text = in_org("(defun f (x) (append x x))" + SKILL)
    assert rules(text, text.replace("append", "appendf")) == ["no-new-errors"]


@pytest.mark.parametrize(
    ("target", "warnings"),
    [("no", ["3 warning paren"]), ("../tests/x.lisp", ["2 warning tangle", "3 warning paren"])],
)
def test_a_block_that_the_latest_host_skips_is_only_warned_of(target, warnings):
    text = in_org("(a").replace("lisp", f"lisp :tangle {target}") + in_org(SKILL)
    assert "(a" not in org.code_of(FILE, text)
    assert problems(text) == warnings
    assert problems(text, Settings(older_host=True)) == ["3 error paren"]


def test_a_cycle_of_dependencies_is_told_in_each_of_its_skills():
    heads = {"a": "b", "b": "id:7 gone", "c": "a\n:ID: 7", "d": "a"}
    texts = {f"{it}.org": f"#+DEPENDS_ON: {head}\n{in_org(SKILL)}" for it, head in heads.items()}
    found = [[(it.code, it.name) for it in each] for each in LISP.lint(texts, SETTINGS).values()]
    assert found == [*([("dependency-cycle", name)] for name in ("b", "id:7", "a")), []]


def test_settings_can_pin_a_generation_of_keys():
    text = in_org("(defskill :a :neuro nil)")
    assert problems(text, Settings(lisp={"keys": "probabilistic"})) == ["3 error defskill"]


def test_a_file_that_registers_nothing():
    assert problems(in_org(SKILL).replace("lisp", "emacs-lisp")) == ["2 error no-code"]
    assert problems(in_org("(f)") + SKILL) == ["6 error no-defskill"]
    assert problems(in_org("(f)")) == ["None warning no-defskill"]


def test_a_last_dependency_line_needs_its_newline():
    text = in_org(SKILL) + "#+DEPENDS_ON: skill-a"
    assert problems(text) == ["6 error final-newline"]
    assert rules(text, text + "\n") == []


def test_markers_and_keys_are_real_changes_and_layout_is_not():
    text = in_org("(defskill :a :neuro #'f)")
    assert rules(text.replace("begin_src", "BEGIN_SRC"), text) == []
    assert rules(text, text.replace(":neuro", ":probabilistic")) == []
    assert rules(text, text.replace(" :neuro", " ; why\n  :NEURO")) == ["real-change"]


@pytest.mark.parametrize("case", sorted(CASES.glob("gate/org_*")), ids=lambda case: case.name)
def test_the_gate_accepts_good_drafts_and_no_other_name(case):
    label = json.loads((case / "expected.json").read_text())
    old, new = ((case / side / label["file"]).read_text() for side in ("old", "new"))
    assert LISP.outline(FILE, old).identity == (label["file"][4:-4],)
    if label["good"] or label["kind"] == "defskill_renamed":
        assert rules(old, new) == ([] if label["good"] else ["same-name", "same-entry-points"])


def test_the_prompt_can_be_told_from_the_gate():
    def roles(text):
        facts = LISP.facts(FILE, text)
        return {(it.kind, it.detail) for it in facts if it.kind in ("prompt", "gate")}

    text = next(skill for skill in SKILLS if ":skill-shell" in skill)
    for old, new, role in [("Propose", "Offer", "prompt"), ('"git"', '"rm"', "gate")]:
        assert {kind for kind, _ in roles(text.replace(old, new)) - roles(text)} == {role}


def test_one_form_is_spliced_and_the_rest_stays():
    text = in_org("(defun f (x)\n  x) ; why" + SKILL).replace("\n", "\r\n")
    assert LISP.splice(text, "f", "(defun f (x)\n  (g x))\n") == text.replace("  x)", "  (g x))")
    assert LISP.splice(text, "f", "(defun g (x) x)") is None
    assert LISP.splice(text, "f", "(defun f (x) x") is None
