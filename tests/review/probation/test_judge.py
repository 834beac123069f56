"""What takes a fix out and what heals it, on a host that really runs the skill."""

import linecache
import traceback

import pytest

from selffix.core.records.drafts import Usage
from tests.support.fixes import fix_of, queue
from tests.support.site import Beats, Clock

ORDERS = """\
import json

UNIT = 1


def rate(order):
    return order.get("rate", 1)


def handle(order):
    if order.get("gift"):
        raise ValueError("gifts have no average")
    each = order["total"] / order["count"]
    tip = order["tip"] / UNIT if "tip" in order else 0
    if "note" in order:
        json.loads(order["note"])
    return (each + tip) * rate(order)


def _mean(runs):
    if runs is None:
        return 0
    return sum(runs) / len(runs)
"""
FAULT = '    each = order["total"] / order["count"]\n'
GOOD, EMPTY = {"total": 4, "count": 2}, {"total": 4, "count": 0}
OTHERS = [{"total": total, "count": 3} for total in range(1, 5)]


def guarded(test, then):
    return ORDERS.replace(FAULT, f"    if {test}:\n        {then}\n{FAULT}")


RIGHT = guarded('not order["count"]', "return 0")
REFUSALS = {
    "raise": 'raise ValueError("this order is not valid")',
    "own error": 'raise RuntimeError("this order is not valid")',
    "result": 'return {"error": "this order is not valid"}',
    "warned": 'return warn("this order is not valid")',
    "logged": 'return log("this order is not valid")',
}


class Trial:
    """orders.py, from its first failure to the end of a fix's probation."""

    def __init__(self, site, *, records=False, answers=True, sandbox="none", original=ORDERS):
        self.site, self._records, self._answers = site, records, answers
        site.configure(sandbox=sandbox, watch={"beat_s": 1000})
        site.write("orders.py", original)
        site.json("pause")
        self.beats = Beats(site, Clock())

    def call(self, *orders, function="handle"):
        path, site = self.site.skills / "orders.py", self.site
        linecache.clearcache()
        module = {
            "log": lambda text: site.say(text, "ERROR"),
            "warn": lambda text: site.say(text, "WARNING"),
        }
        exec(compile(path.read_text(), path, "exec"), module)
        for order in orders:
            try:
                outcome = {"result": module[function](order)}
                if self._answers:
                    site.say("orders answered")
            except Exception:  # noqa: BLE001
                outcome = {"error": traceback.format_exc()}
                site.say(f"skill orders failed\n{outcome['error'].rstrip()}", "ERROR")
            if self._records:
                site.call("orders", order, function=function, **outcome)
        site.say("carrying on")

    def apply(self, content, before=(GOOD, EMPTY)):
        self.call(*before)
        self.beats.beat()
        with self.beats.workspace.store.read() as tx:
            (incident,) = (t.incident for t in tx.tickets.all() if t.incident.repairable)
        fix = fix_of("orders.py", self.site.read("orders.py"), content).but(incident=incident)
        self.id = queue(self.site, fix)
        self.site.json("approve", self.id)
        self.site.say("loaded skill orders")
        self.beats.beat()
        return self

    def end(self):
        self.beats.beat()
        self.beats.skip(301)
        return self.site.state(self.id)

    def unsolved(self):
        return [it["summary"].partition(":")[0] for it in self.site.incidents()]


@pytest.mark.parametrize(
    ("function", "given", "error"),
    [
        ("_mean", [], "ZeroDivisionError"),
        ("handle", GOOD | {"note": "{"}, "JSONDecodeError"),
        ("handle", GOOD | {"tip": "2"}, "TypeError"),
        ("handle", {"count": 2}, "KeyError"),
        ("handle", {"gift": True}, "ValueError"),
    ],
)
def test_a_bug_or_refusal_that_the_original_has_too_takes_no_fix_out(site, function, given, error):
    trial = Trial(site).apply(RIGHT)
    trial.call(*[given] * 5, function=function)
    assert (trial.end(), site.read("orders.py")) == ("unverified", RIGHT)
    assert trial.unsolved() == [error]


@pytest.mark.parametrize(
    ("old", "new", "function", "given"),
    [
        ("UNIT = 1", "UNIT = 0", "handle", GOOD | {"tip": 1}),
        ('get("rate", 1)', 'get("rate")', "handle", GOOD),
        ("import json\n", "", "handle", GOOD | {"note": "1"}),
        ("import json\n", "import time as json\n", "handle", GOOD | {"note": "1"}),
        ("    if runs is None:\n        return 0\n", "", "_mean", None),
        ('if "note" in order', 'if "tip" in order', "handle", GOOD | {"tip": 1}),
        ("return 0\n    each", "order = {'total': 0, 'count': None}\n    each", "handle", EMPTY),
        ('not order["count"]', 'order["count"] is None', "handle", EMPTY),
    ],
)
def test_a_failure_that_the_change_causes_in_untouched_code_takes_it_out(
    site, old, new, function, given
):
    trial = Trial(site).apply(RIGHT.replace(old, new))
    trial.call(given, function=function)
    assert (trial.end(), site.read("orders.py")) == ("rolled-back", ORDERS)
    assert trial.unsolved() == ["ZeroDivisionError"]


def test_an_old_bug_stays_listed_when_the_fix_goes_for_another_reason(site):
    trial = Trial(site).apply(RIGHT.replace("UNIT = 1", "UNIT = 0"))
    trial.call(GOOD | {"note": "{"}, GOOD | {"tip": 1})
    assert trial.end() == "rolled-back"
    assert sorted(trial.unsolved()) == ["JSONDecodeError", "ZeroDivisionError"]


@pytest.mark.parametrize(
    ("given", "state"), [({"count": 2}, "unverified"), (GOOD | {"count": 2.5}, "rolled-back")]
)
def test_the_sandbox_tells_whether_the_original_fails_on_a_changed_line_too(site, given, state):
    line = '    each = order["total"] / (len(range(order["count"])) or 1)\n'
    trial = Trial(site, records=True, sandbox="bubblewrap").apply(ORDERS.replace(FAULT, line))
    trial.call(given)
    assert trial.end() == state


@pytest.mark.parametrize(
    ("test", "how", "host"),
    [
        ('not order.get("quantity")', "raise", {}),
        ('order["count"] >= 0', "raise", {"answers": False}),
        ("True", "own error", {}),
        ('"id" not in order', "logged", {}),
        ("order", "warned", {"answers": False}),
        ('order["count"] < 100', "result", {"records": True}),
    ],
)
def test_a_fix_that_refuses_what_used_to_work_goes(site, how, host, test):
    trial = Trial(site, **host).apply(guarded(test, REFUSALS[how]))
    trial.call(*OTHERS)
    assert (trial.end(), trial.unsolved()) == ("rolled-back", ["ZeroDivisionError"])


@pytest.mark.parametrize("how", ["raise", "result"])
def test_one_refused_input_is_enough_if_the_original_answers_it(site, how):
    content = guarded('order["count"] <= 1', REFUSALS[how])
    trial = Trial(site, records=True, sandbox="bubblewrap").apply(content)
    trial.call(GOOD, {"total": 9, "count": 0})
    trial.beats.beat()
    assert site.state(trial.id) == "probation"
    trial.call({"total": 9, "count": 1})
    assert trial.end() == "rolled-back"


@pytest.mark.parametrize(
    ("test", "how", "host"),
    [
        ('order["count"] == 0', "raise", {}),
        ('not order.get("count")', "own error", {"answers": False}),
        ('order["count"] < 1', "logged", {}),
        ('order["count"] in (0, None)', "warned", {}),
        ('not order["count"]', "result", {}),
        ('order["total"] > 3 * order["count"] + 3', "result", {"records": True}),
    ],
)
def test_a_fix_that_refuses_only_what_crashed_stays_and_is_not_healed_by_that(
    site, test, how, host
):
    trial = Trial(site, **host).apply(guarded(test, REFUSALS[how]))
    trial.call(*[EMPTY] * 10)
    assert trial.end() == "unverified"


@pytest.mark.parametrize(("test", "state"), [("< 5", "rolled-back"), ("== 0", "healed")])
def test_a_fix_that_apologises_for_input_that_the_original_answers_goes(site, test, state):
    draft = guarded(f'order["count"] {test}', 'return "Sorry, try another order."')
    trial = Trial(site, records=True, sandbox="bubblewrap").apply(draft)
    trial.call(EMPTY, *OTHERS)
    assert trial.end() == state


def test_words_about_the_skill_take_no_fix_out(site):
    trial = Trial(site).apply(RIGHT)
    for words in ("hallucinated again", "was rejected", "has a syntax error", "timed out") * 3:
        site.say(f"alice says that the orders skill {words}", "ERROR")
    assert (trial.end(), site.read("orders.py")) == ("unverified", RIGHT)


@pytest.mark.parametrize("lead", ["chat: message from alice:", "bot: [alice]"])
def test_the_old_traceback_pasted_under_a_greeting_takes_no_fix_out(site, lead):
    trial = Trial(site).apply(RIGHT)
    with trial.beats.workspace.store.read() as tx:
        logged = tx.proposals.get(trial.id).fix.incident.evidence[0]
    with site.log.open("a") as log:
        log.write(f"2026-03-01 10:00:00,000 INFO {lead} hey\n{logged.partition(chr(10))[2]}\n")
    trial.call(GOOD)
    assert (trial.end(), site.read("orders.py")) == ("healed", RIGHT)


def test_a_replay_is_charged_and_is_not_run_once_the_days_sandbox_time_is_spent(site):
    trial = Trial(site, records=True, sandbox="bubblewrap").apply(RIGHT)
    trial.call({"count": 2})
    trial.beats.beat()
    with trial.beats.workspace.store.write() as tx:
        assert tx.spending.today().sandbox_s > 0
        all_of_it = Usage(sandbox_s=site.settings.budget.sandbox_s_per_day)
        tx.spending.settle(tx.spending.reserve("another", all_of_it), all_of_it)
    trial.call({"count": 3})
    trial.beats.beat()
    with trial.beats.workspace.store.read() as tx:
        replays = tx.proposals.get(trial.id).observed.replays
    assert sorted(replays.values()) == ["failed-alike", "unknown"]


NOTE_TYPO = RIGHT.replace("json.loads", "jsno.loads")
NOTED = GOOD | {"note": "1"}


@pytest.mark.parametrize(
    ("host", "given", "state"),
    [
        ({}, GOOD, "unverified"),
        ({"records": True, "sandbox": "bubblewrap"}, GOOD, "unverified"),
        ({"records": True}, NOTED, "healed"),
        ({"records": True, "sandbox": "bubblewrap"}, GOOD | {"note": "2"}, "healed"),
    ],
)
def test_a_fault_in_a_branch_is_healed_only_by_a_call_that_takes_it(site, host, given, state):
    trial = Trial(site, original=NOTE_TYPO, **host).apply(RIGHT, before=[NOTED])
    trial.call(given)
    assert trial.end() == state


@pytest.mark.parametrize(("given", "state"), [(GOOD, "healed"), ({"free": 1}, "unverified")])
def test_another_input_heals_if_it_gets_past_an_early_return_to_the_mended_line(site, given, state):
    early = guarded('"free" in order', "return 0")
    trial = Trial(site, original=early, records=True, sandbox="bubblewrap")
    trial.apply(early.replace('/ order["count"]', '/ (order["count"] or 1)'), before=[EMPTY])
    trial.call(given)
    assert trial.end() == state


@pytest.mark.parametrize(
    ("more", "state"), [("", "healed"), ("\n\ndef about(order):\n    return 1\n", "unverified")]
)
def test_a_line_that_names_no_function_heals_only_a_skill_with_one_way_in(site, more, state):
    trial = Trial(site, original=ORDERS + more).apply(RIGHT + more)
    trial.call(GOOD)
    assert trial.end() == state


def test_a_success_of_another_function_heals_nothing(site):
    trial = Trial(site, records=True).apply(RIGHT)
    trial.call([1], function="_mean")
    assert trial.end() == "unverified"


@pytest.mark.parametrize("unreadable", [False, True])
def test_time_in_which_one_of_the_logs_cannot_be_read_does_not_count(site, unreadable):
    errors = site.folder / "error.log"
    errors.write_text("opened\n")
    site.configure(log=["host.log", "error.log"])
    trial = Trial(site).apply(RIGHT)
    trial.call(GOOD)
    errors.unlink()
    if unreadable:
        errors.write_bytes(b"\0\1" * 50)
    assert trial.end() == "probation"
    errors.unlink(missing_ok=True)
    errors.write_text("opened again\n")
    assert trial.end() == "healed"
