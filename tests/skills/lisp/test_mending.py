import random
from collections import Counter

import pytest

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Snapshot
from selffix.repair.gate.rules import judge
from selffix.skills.lisp.format import LispFormat
from tests.support import lisp_slips as slips
from tests.support.lisp_slips import FILE, SETTINGS, in_org, mended

SKILL = "\n(defskill :skill-x :trigger #'f)"


def findings(old, new):
    draft = Draft(file=FILE, content=new, source="mechanical")
    return judge(Snapshot(file=FILE, files={FILE: old}), draft, SETTINGS)


def test_most_slips_are_mended_and_the_gate_accepts_every_right_fix():
    rng, results = random.Random(2), Counter()
    for slip in rng.choices(list(slips.SHARES), list(slips.SHARES.values()), k=300):
        right, wrong = slips.broken(rng, slip)
        fix = mended(wrong)
        same = fix and LispFormat().outline(FILE, fix) == LispFormat().outline(FILE, right)
        results["right" if same else "wrong" if fix else "left"] += 1
        assert findings(wrong, right) == (), wrong
    print(results)
    assert results["right"] >= 270
    assert results["wrong"] <= 2


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")[:-2]])
@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ('(defun f (x) "doc (+ x 1))', '(defun f (x) "doc" (+ x 1))'),
        ('(defun f (x)\n  "One.\nTwo more.\n  x)', '(defun f (x)\n  "One.\nTwo more."\n  x)'),
        ('(defun f (x)\n  (format nil "Hi ~a x))', '(defun f (x)\n  (format nil "Hi ~a" x))'),
        (
            '(defun f (x)\n  "One.\n  (g x))\n(defun g (x)\n  "Two.\n  (list x))',
            '(defun f (x)\n  "One."\n  (g x))\n(defun g (x)\n  "Two."\n  (list x))',
        ),
        ("(defun f (x) (+ x 1)", "(defun f (x) (+ x 1))"),
        ("(defun f (x) (+ x 1)))", "(defun f (x) (+ x 1))"),
        ("(defun f (x) ; (\n  (g x) ; why", "(defun f (x) ; (\n  (g x)) ; why"),
        ("(defun f (x)\n  (let ((a x)\n    a))", "(defun f (x)\n  (let ((a x))\n    a))"),
        ("(defun f (x)\n  (eq (car x :a))", "(defun f (x)\n  (eq (car x) :a))"),
        ('(defun f (x) (g \\"a b\\" x))', '(defun f (x) (g "a b" x))'),
        ('(defun f (x)\n  "Say "hi" to X."\n  x)', '(defun f (x)\n  "Say \\"hi\\" to X."\n  x)'),
        ('(defun f (x)\n  "A 5" disk."\n  x)', '(defun f (x)\n  "A 5\\" disk."\n  x)'),
        ('(defun f (x) (error "Bad x))', '(defun f (x) (error "Bad x"))'),
        ('(defun f (x) `(,(format nil "a ~a x)))', '(defun f (x) `(,(format nil "a ~a" x)))'),
        ('(defun f () \'(("a . "b/c")))', '(defun f () \'(("a" . "b/c")))'),
        ('(defvar *p* (g "a" #p"/b/")\n  "Doc.)', '(defvar *p* (g "a" #p"/b/")\n  "Doc.")'),
        (
            '(defun f (x)\n  (format nil "~a~@[ ~a~]" (g x (h x)))',
            '(defun f (x)\n  (format nil "~a~@[ ~a~]" (g x) (h x)))',
        ),
        ("(defun f (x) (dex:dex:get x))", "(defun f (x) (dex:get x))"),
        ("#| A note\n(defun f (x) x)", "#| A note |#\n(defun f (x) x)"),
        ("(defun f (x) (uiop:uiop:getenv x))", "(defun f (x) (uiop:getenv x))"),
    ],
)
def test_only_the_slip_changes(wrong, right, saved):
    wrong, right = saved(in_org(wrong + SKILL)), saved(in_org(right + SKILL))
    assert mended(wrong) == right
    assert findings(wrong, right) == ()


def test_a_missing_paren_and_the_extra_one_that_hides_it_are_both_mended():
    assert mended(in_org(f"(defun f (x) (+ x 1){SKILL}\n)")) == in_org(
        f"(defun f (x) (+ x 1)){SKILL}"
    )


@pytest.mark.parametrize("marker", ["\n", "\n#+end_sr\n", "\n```\n", "#+end_src\n"])
def test_the_end_marker_goes_before_the_prose(marker):
    right = in_org("(defun f (x) x)" + SKILL) + "Some prose, here.\n"
    assert mended(right.replace("\n#+end_src\n", marker)) == right


def test_slips_of_several_kinds_are_mended_together():
    right = in_org('(defun f (x)\n  "Doc."\n  (g x))') + "\nProse, here.\n" + in_org(SKILL)
    wrong = right.replace('Doc."', "Doc.").replace("#'f)", "#'f").replace("#+end_src\n", "", 1)
    assert mended(wrong) == right


@pytest.mark.parametrize(
    "code",
    [
        "(defun f (x) (g x ...))",
        "(defun f (x) (a:b:c x))",
        "(defvar *x* #.(+ 1 2))",
        "#|\n(defun old (x) x)\n(defun f (x) x)",
        "(defun f (x)\n  g x))",
        '(defun f (out)\n  (write-string "Nothing to do. out))',
        '(defun f (q)\n  (g (list "git" "-m q)))',
        '(defun f (q)\n  (format nil "Q: ~a  q))',
        '(defun f ()\n  (g "find . -name))',
        '(defun f ()\n  (g "a" "b nil))',
        "(defun f (x)\n(list x\n1))",
    ],
)
def test_nothing_is_drafted_for_a_sound_file_or_without_one_clear_answer(code):
    assert mended(in_org(code + SKILL)) is None


def test_a_file_that_was_cut_off_is_not_closed():
    assert mended("(defun f (x)\n  (when x\n    (g x)\n", file="a.lisp") is None


def test_a_misspelt_function_is_mended_only_when_it_is_said_to_be_undefined():
    right = in_org('(defun f (x) (string-trim "string-trimm" x))' + SKILL)
    wrong = right.replace("(string-trim ", "(string-trimm ")
    assert mended(wrong, "The function\n  A.SKILLS.X::STRING-TRIMM\n  is undefined.") == right
    assert mended(wrong, LispFormat().lint({FILE: wrong}, SETTINGS)[FILE][0].message) == right
    assert mended(wrong, "The value NIL is not of type STRING") is None


@pytest.mark.parametrize(
    ("name", "complaint", "others", "meant"),
    [
        ("tool-gat", "The function TOOL-GAT is undefined.", "", "tool-get"),
        ("tool-gat", "The function TOOL-GAT is undefined.", "(defun a::tool-gat (x) x", None),
        ("tool-gat", "`tool-gat` is not defined", "", None),
        ("tool-set", "The function TOOL-SET is undefined.", "", None),
        ("appendf", "The function APPENDF is undefined.", "", None),
        ("apend", "`apend` is not defined", "", "append"),
    ],
)
def test_a_name_that_may_be_anothers_is_not_respelt(name, complaint, others, meant):
    text = in_org(f"(defun tool-get (x) x)\n(defun f (x) ({name} x))" + SKILL)
    fix = mended(text, complaint, others={"base.lisp": others})
    assert fix == (meant and text.replace(name, meant))


@pytest.mark.parametrize("target", ["no", "../tests/x.lisp"])
def test_a_block_that_only_older_hosts_load_is_mended_for_those(target):
    right = in_org("(defun f (x) x)").replace("lisp", f"lisp :tangle {target}") + in_org(SKILL)
    wrong = right.replace(" x)", " x")
    assert mended(wrong) is None
    assert mended(wrong, settings=SETTINGS.but(older_host=True)) == right


def test_a_draft_that_drops_the_authors_notes_needs_a_look():
    text = in_org("(defun f (x) x)" + SKILL)
    old = (
        text.replace(" x)", " x") + "* Why\nThe inbox is sorted by hand once a week, on Fridays.\n"
    )
    assert [(it.severity, it.rule) for it in findings(old, text)] == [("caution", "keeps-text")]
