import pytest

from selffix.core.records.drafts import Draft
from selffix.core.settings import Settings
from selffix.repair.gate.rules import judge
from tests.support.lisp import FILE, LAMPS, REFINED, logged, org, skill

REFUSED = logged("rejection", "SYSTEM 2: REJECTED by skill 'skill-lamps'.")
HELPER = '(defun lamps-rules () "Use :percent.")\n(defun lamps-prompt (context)\n  (lamps-rules)'
INLINE = org("", '(defskill :a :probabilistic (lambda (c) c "ask") :deterministic #\'list)')


def findings(old, new, incident):
    found = judge(skill(old, incident), Draft(file=FILE, content=new, source="model"), Settings())
    return [(it.severity, it.message) for it in found if it.rule == "prompt-only"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LAMPS, REFINED),
        (LAMPS, REFINED.replace("The gate is right", "Mended").replace("action))", "action)) ; (")),
        (LAMPS, LAMPS.replace("(defun lamps-prompt (context)", HELPER)),
        (LAMPS.replace("\n", "\r\n"), REFINED),
        (INLINE, INLINE.replace("ask", "ask well")),
    ],
)
@pytest.mark.parametrize("kind", ["rejection", "bad-output"])
def test_a_refined_prompt_is_a_caution(old, new, kind):
    assert [severity for severity, _ in findings(old, new, REFUSED.but(kind=kind))] == ["caution"]


@pytest.mark.parametrize(
    ("was", "now", "named"),
    [
        ("0 100", "0 1000", "lamps-gate"),
        ('"lamp"', '"lamps off"', "lamps-trigger"),
        (":payload) :text", ":payload) :words", "lamps-text"),
        (":symbolic #'lamps-gate", ":symbolic #'list", "defskill"),
        (
            "(defskill",
            "(defun lamps-gate (action context) context action)\n(defskill",
            "lamps-gate",
        ),
        ("(defskill", "(setf (fdefinition 'lamps-gate) #'list)\n(defskill", "setf"),
    ],
)
def test_refusals_are_not_ended_by_any_other_change(was, now, named):
    [(severity, message)] = findings(LAMPS, REFINED.replace(was, now), REFUSED)
    assert severity == "reject" and f"`{named}`" in message


def test_a_skill_that_is_only_a_gate_cannot_be_given_a_prompt():
    old = org("", "(defskill :a :neuro nil :symbolic #'list)")
    assert findings(old, old.replace("nil", "#'list"), REFUSED)[0][0] == "reject"


def test_for_other_failures_any_change_to_the_prompt_is_a_caution():
    assert findings(LAMPS, REFINED, None)[0][0] == "caution"
    assert findings(LAMPS, LAMPS.replace("0 100", "0 99"), None) == []
    assert findings(LAMPS.replace("(format", "(fromat"), LAMPS, None)[0][0] == "caution"
