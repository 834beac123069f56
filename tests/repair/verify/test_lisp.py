"""Org and Lisp drafts in real SBCL."""

import json

import pytest

from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.verify.checks.loading import check_lint, check_load
from selffix.repair.verify.experiment import run_experiment
from selffix.repair.verify.job import ProbeRun, run_job
from selffix.repair.verify.protocol import ProbeStep
from selffix.repair.verify.still_failing import still_fails
from tests.repair.verify.support import CRAMPED, SEARCHING, SETTINGS, check, sandbox_for, verified
from tests.support.lisp import FILE, LAMPS, REGISTERS, logged, org, skill

OWN = "ORG-AGENT.SKILLS.ORG-SKILL-A"
UNDEFINED = f"The function\n   {OWN}::STRING-TRIMM\n   is undefined."
TYPO = org('(defvar *name* (string-trimm " " "a"))')
MENDED = TYPO.replace("trimm", "trim")
SOUND = "(defun half (n) (/ n 2))"
OF_THE_HOST = """(def-tool :fetch "Fetch." ((:url :type :string)) :body #'fetch)
(defun fetch (url)
  (bt:with-lock-held (*host-lock*) (opencortex:remember url))
  (org-agent:kernel-log "~a" (uiop:getenv "HOME"))
  (alexandria:when-let ((page (dex:get url))) (summarise page)))
(register-actuator :fetch #'fetch *host-options*)"""


def with_lisp(**lisp):
    return Settings(sandbox="bubblewrap", lisp=lisp)


def answers(snapshot, *steps, settings=SETTINGS):
    return run_job(snapshot, [ProbeRun(steps=steps)], sandbox_for(settings), settings)[0]


def loaded(snapshot, settings=SETTINGS):
    return answers(snapshot, ProbeStep(action="load", file=snapshot.file), settings=settings)[0]


def ruling(verdict):
    return verdict.verdict, verdict.proof


@pytest.mark.parametrize(
    ("old", "kind", "message", "new"),
    [
        (TYPO, "load", UNDEFINED, MENDED),
        (org(SOUND[:-1]), "syntax", "end of file", org(SOUND)),
        (org("(uoip:getcwd)"), "load", "Package UOIP does not exist.", org("(uiop:getcwd)")),
        (
            org("", "(defskill :skill-a :neuro nil)"),
            "load",
            "Error while parsing arguments to DEFSKILL DEFMACRO: unknown keyword: :NEURO;"
            " expected one of :PRIORITY, :PROBABILISTIC",
            org("", "(defskill :skill-a :probabilistic nil)"),
        ),
        (
            org("", '(defskill :skill-a :dependencies ("b"))'),
            "load",
            'Execution of a form compiled with errors. Form: ("b") Compile-time error:'
            " illegal function call",
            org("", '(defskill :skill-a :dependencies \'("b"))'),
        ),
    ],
)
def test_a_logged_load_failure_is_reproduced(old, kind, message, new):
    snapshot = skill(old, logged(kind, message))
    assert ruling(verified(snapshot, new)) == ("pass", "reproduced")
    assert still_fails(snapshot, sandbox_for(), SETTINGS) is True
    assert still_fails(skill(new, snapshot.incident), sandbox_for(), SETTINGS) is False


def test_another_failure_than_the_logged_one_is_not_called_reproduced():
    snapshot = skill(org('(parse-integer "key")'), logged("load", "The port is in use."))
    assert ruling(verified(snapshot, org(SOUND))) == ("caution", "loads")


@pytest.mark.parametrize(
    ("new", "says"),
    [
        (org(SOUND, ""), "registers no skill"),
        (org(SOUND, f"(when (zerop (half 2)) {REGISTERS})"), "registers no skill"),
        (org(SOUND, REGISTERS.replace("skill-a", "skill-b")), "registers skill-b"),
        (org("(defun half (n) (halve n))"), "HALVE"),
        (org("(defun half (n) (/ context 2))"), "CONTEXT"),
        (org("(defun half (n) (let ((m n 2)) m))"), "malformed"),
        (org(f"{SOUND}\n(defun quarter (n) (half n 2))"), "wants exactly one"),
        (org(f"{SOUND}\n(sb-ext:exit :code 0)"), "exited with status 0"),
        (org("(defun half (n) (/ n #.(+ 1 1)))"), "#."),
    ],
)
def test_a_draft_that_is_not_the_same_working_skill_is_rejected(new, says):
    """Even if the gate were to let it by."""
    snapshot = skill(org(SOUND))
    changes = {snapshot.file: new}
    experiment = run_experiment(snapshot, changes, sandbox_for(), SETTINGS)
    reports = (
        check_lint(snapshot, changes, experiment.lints),
        check_load(snapshot, changes, experiment.loads),
    )
    [finding] = [finding for report in reports for finding in report.findings]
    assert finding.severity == "reject" and says in finding.message


def test_a_function_that_the_log_missed_at_run_time_must_be_gone():
    old = org('(defun tidy (text) (string-trimm " " text))')
    snapshot = skill(old, logged("runtime", UNDEFINED))
    assert ruling(verified(snapshot, old.replace("trimm", "trim"))) == ("pass", "loads")
    assert verified(snapshot, old.replace('" "', '"-"')).verdict == "reject"


def test_what_only_the_host_has_is_stood_in_for():
    snapshot = skill(org(OF_THE_HOST[:-1]), logged("syntax", "end of file"))
    verdict = verified(snapshot, org(OF_THE_HOST))
    assert ruling(verdict) == ("pass", "reproduced")
    assert "register-actuator" in check(verdict, "load").detail


@pytest.mark.parametrize(
    ("code", "lacks"),
    [
        ("(setf (gethash :a (host-table)) 1)", "host-table"),
        ('(parse-integer (sb-ext:posix-getenv "BOT_PORT"))', "BOT_PORT"),
        ("(require :dexador)", "dexador"),
    ],
)
def test_a_load_that_needs_more_than_a_stand_in_is_inconclusive(code, lacks):
    verdict = verified(skill(org(code[:-1]), logged("syntax", "end of file")), org(code))
    load = check(verdict, "load")
    assert (ruling(verdict), load.result) == (("pass", "parsed"), "inconclusive")
    assert lacks in load.detail


def test_a_new_library_is_a_caution():
    verdict = verified(skill(org(SOUND)), org("(defun half (n) (maths:halve n))"))
    assert ruling(verdict) == ("caution", "loads")


def test_dependencies_load_first_each_in_its_own_package():
    base = org(f"{SOUND}\n(defvar *base* 8)", "(defskill :skill-base)")
    code = f'(assert (= 4 (half *base*)))\n(assert (eq *package* (find-package "{OWN}")))'
    text = org(code, header="#+DEPENDS_ON: org-skill-base")
    answer = loaded(skill(text, others={"org-skill-base.org": base}))
    assert (answer.registered, answer.stood_in) == (("skill-a",), ())


def test_a_lisp_file_is_read_form_by_form():
    text = f"\ufeff(defpackage :own (:export :one))\r\n(defvar own:one 1)\r\n{REGISTERS}"
    answer = loaded(Snapshot(file="a.lisp", files={"a.lisp": text}))
    assert (answer.registered, answer.conclusive) == (("skill-a",), True)


def test_a_pinned_generation_refuses_the_others_keys():
    assert (
        "unknown keyword: :NEURO" in loaded(skill(LAMPS), with_lisp(keys="probabilistic")).message
    )


def test_a_full_heap_is_reported():
    hog = org("(defvar *all* (make-array (expt 10 8)))")
    assert loaded(skill(hog), CRAMPED).outcome == "memory"


def test_calls_take_json_as_lisp_data_and_give_json():
    action = {"target": ":lamps", "payload": {"percent": 40, "note": 'é "a|b"', "on": [True, 0.5]}}
    gate = ProbeStep(action="call", file=FILE, function="lamps-gate", args=(action, None))
    passed, refused, wrong, absent = answers(
        skill(LAMPS),
        gate.but(recorded=json.dumps(action)),
        gate.but(args=({"payload": {"percent": "40"}}, None)),
        gate.but(args=(3, None)),
        gate.but(function="nothing"),
    )
    assert passed.as_recorded and refused.result == "null"
    assert (wrong.error_type, absent.outcome) == ("TYPE-ERROR", "unavailable")


def test_a_logged_call_is_reproduced_and_good_calls_keep_their_result():
    old = org(
        '(defun share (total &key people) (assert (plusp people) () "Nobody is here.") total)'
    )
    good = Call(file=FILE, function="share", args=(6,), kwargs={"people": 1}, result=6)
    bad = good.but(kwargs={"people": 0}, error="Nobody is here.")
    snapshot = skill(old, logged("runtime", bad.error, inputs=(bad,)), calls=(good,))
    mended = old.replace("plusp", "integerp")
    verdict = verified(snapshot, mended)
    assert (ruling(verdict), verdict.kept_behaviour) == (("pass", "reproduced"), True)
    assert verified(snapshot, mended.replace(") total)", ") (- total))")).verdict == "reject"


def test_against_the_real_host_nothing_is_stood_in_for():
    host = """(defpackage :org-agent (:use :cl) (:export :defskill :remember))
    (defmacro org-agent:defskill (name &key trigger) `(list ,name ,trigger))
    (defun org-agent:remember (it) it)"""
    settings = with_lisp(load_command="sbcl --noinform --load host.cl")
    known = skill(org("(remember 1)"), others={"host.cl": host})
    unknown = skill(org("(forget 1)"), others={"host.cl": host})
    assert loaded(known, settings).registered == ("skill-a",)
    assert loaded(unknown, settings).error_type == "UNDEFINED-FUNCTION"


@pytest.mark.parametrize("command", ["no-such-lisp", "true", "sbcl --noinform"])
def test_a_load_command_that_brings_no_host_is_inconclusive(command):
    verdict = verified(skill(TYPO), MENDED, with_lisp(load_command=command))
    assert ruling(verdict) == ("pass", "parsed")
    assert "lisp.load_command" in check(verdict, "parse").detail


def test_the_search_finds_a_moved_threshold_in_lisp():
    old = org("(defun fee (n) (if (> n 40) 0 5))")
    snapshot = skill(old).but(calls=(Call(file=FILE, function="fee", args=(3,), result=5),))
    assert (
        verified(snapshot, old.replace("(> n", "(>= n"), SEARCHING).counterexample.input
        == "fee(40)"
    )
