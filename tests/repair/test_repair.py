import pytest

from selffix.core.errors import UnavailableError, UsageError
from selffix.core.records.drafts import Case, Refusal, Usage
from selffix.core.records.incidents import Call
from selffix.core.settings import Settings
from selffix.repair.ladder import repair
from selffix.repair.sandboxes.base import NoSandbox
from selffix.repair.sandboxes.choose import open_sandbox
from tests.repair.verify.support import failing, snapshot_of
from tests.support.drafting import BROKEN, FIXED, case_of, settings_for

UNPARSABLE = FIXED + "def oops(:\n"
NO_IMPORT = "def run(area):\n    return math.ceil(area)\n"
NAME_ERROR = {"error_type": "NameError", "message": "name 'math' is not defined", "line": 2}


@pytest.fixture(scope="module")
def sandbox():
    return open_sandbox(Settings(sandbox="bubblewrap"), print)


@pytest.fixture
def run(model, sandbox):
    def run(case, sandbox=sandbox, **settings):
        return repair(case, settings_for(model, **settings), sandbox, print)

    return run


def test_a_mechanical_fix_costs_no_call(model, run):
    outcome = run(case_of(NO_IMPORT, incident=NAME_ERROR))
    assert outcome.offer.draft.source == "mechanical"
    assert (outcome.spent.calls, model.requests) == (0, [])


@pytest.mark.parametrize("by", ["reviewer", "probation"])
def test_the_ladder_moves_past_a_draft_that_was_turned_down(model, run, by):
    first = run(case_of(NO_IMPORT, incident=NAME_ERROR)).offer.draft.content
    other = "from math import ceil\n\n\n" + NO_IMPORT.replace("math.", "")
    model.fix(first)
    model.fix(other)
    refused = [Refusal(content=first, reason="import only what is used", by=by)]
    outcome = run(case_of(NO_IMPORT, incident=NAME_ERROR, refused=refused))
    assert outcome.offer.draft.content == other
    assert "import only what is used" in model.prompts[0]
    assert "repeats" in outcome.refused[0].reason


def test_the_next_attempt_hears_why_a_draft_was_rejected(model, run):
    model.fix(UNPARSABLE)
    model.fix(FIXED)
    outcome = run(case_of())
    [refusal] = outcome.refused
    assert (outcome.offer.draft.content, refusal.content) == (FIXED, UNPARSABLE)
    assert "line 6" in refusal.reason
    assert refusal.reason in model.prompts[1]


def test_what_a_rejected_draft_raised_is_masked(model, run):
    model.fix(f'PASSWORD = "__MASKED_1__"\n{FIXED}int(PASSWORD)\n')
    model.error(401)
    outcome = run(case_of(f'PASSWORD = "swordfish"\n{BROKEN}'))
    assert "__MASKED_1__" in outcome.refused[0].reason
    assert "swordfish" not in outcome.refused[0].reason + model.prompts[1]


def test_three_bad_drafts_end_the_repair(model, run):
    for _ in range(4):
        model.fix(UNPARSABLE)
    outcome = run(case_of())
    assert (outcome.result, outcome.spent.calls, len(outcome.refused)) == ("no-fix", 3, 3)


def test_an_inconclusive_check_causes_no_redraft(model, run):
    model.fix("import hub_of_the_host\n\n" + FIXED)
    outcome = run(case_of("import hub_of_the_host\n\n" + BROKEN, incident={"line": 7}))
    assert "inconclusive" in [check.result for check in outcome.offer.verdict.checks]
    assert (outcome.offer.verdict.proof, outcome.spent.calls) == ("parsed", 1)


@pytest.mark.parametrize(
    ("case", "settings", "result", "reason"),
    [
        (case_of(incident={"repairable": False, "advice": "free the disk"}), {}, "no-fix", "disk"),
        (case_of(), {"gate": {"protect": "average.py"}}, "no-fix", "protect"),
        (case_of(), {"model": None}, "no-fix", "--model"),
        (
            case_of(FIXED, incident={"source_line": "sum(hours) / len(hours)"}),
            {},
            "edited",
            "logged",
        ),
        (case_of(edited_since=True, check_only=True), {}, "edited", "nothing shows"),
        (case_of(allowance=Usage(calls=0, tokens=9000)), {}, "over-budget", "calls_per_day"),
        (case_of(allowance=Usage(calls=3, tokens=50)), {}, "over-budget", "tokens_per_day"),
    ],
)
def test_cases_that_get_no_draft(model, sandbox, case, settings, result, reason):
    outcome = repair(case, Settings(**dict(settings_for(model)) | settings), sandbox, print)
    assert (outcome.result, model.requests) == (result, [])
    assert reason in outcome.reason


def test_an_edit_that_left_the_failure_is_repaired(model, run):
    model.fix(FIXED)
    inputs = [Call(file="average.py", function="run", args=([],), error="ZeroDivisionError")]
    outcome = run(case_of(incident={"inputs": inputs, "function": None}, edited_since=True))
    assert outcome.offer.verdict.proof == "reproduced"


def test_the_allowance_stops_further_attempts(model, run):
    model.fix(UNPARSABLE)
    model.fix(FIXED)
    outcome = run(case_of(allowance=Usage(calls=1, tokens=9000)))
    assert (outcome.result, len(model.requests), len(outcome.refused)) == ("over-budget", 1, 1)


def test_a_model_that_dies_loses_nothing(model, run):
    model.fix(UNPARSABLE)
    model.error(401)
    outcome = run(case_of())
    assert (outcome.result, outcome.error_code) == ("unavailable", "model-key")
    assert (outcome.spent.calls, outcome.spent.tokens, len(outcome.refused)) == (1, 150, 1)


def test_a_sandbox_that_dies_loses_no_spending(model, run):
    class Dead(NoSandbox):
        runs_code = True

        def run(self, job):
            raise UnavailableError("engine-down", "the engine stopped")

    model.fix(FIXED)
    outcome = run(case_of(), Dead())
    assert (outcome.result, outcome.reason) == ("unavailable", "the engine stopped")
    assert outcome.spent.calls == 1


def test_a_broken_prompt_is_a_usage_error(run, tmp_path):
    (tmp_path / "repair.j2").write_text("{{ nothing }}")
    with pytest.raises(UsageError, match="nothing"):
        run(case_of(), drafting={"prompts": tmp_path})


def test_a_draft_that_mends_nothing_is_rejected_for_a_name_lost_from_a_shared_module(site, model):
    site.use(model)
    site.configure(drafting={"attempts": 1, "reproduce": False})
    site.write("units.py", "INCH = 2.54\n")
    for user in ("ruler", "tape"):
        site.write(
            f"{user}.py", "from units import furlong\n\n\ndef handle():\n    return furlong()\n"
        )
    lost = "ImportError: cannot import name 'furlong' from 'units' (/srv/skills/units.py)"
    site.fail("ruler.py", "import furlong", lost, "<module>")
    model.fix("INCH = 2.54\nFOOT = 12 * INCH\n")
    replayed = site.run("replay", "--json").json
    assert [incident["file"] for incident in replayed["incidents"]] == ["units.py"]
    assert (replayed["proposals"], len(model.requests)) == ([], 1)
    assert "cannot import name 'furlong'" in replayed["incidents"][0]["note"]


@pytest.mark.parametrize("calls", [0, 1])
def test_only_a_call_that_the_budget_allows_is_announced(model, calls):
    said = []
    model.reply("Perhaps.")
    case = case_of(allowance=Usage(calls=calls, tokens=9000))
    repair(case, settings_for(model), NoSandbox(), said.append)
    asked = [line for line in said if line.startswith("asking")]
    assert asked == ["asking openai/scripted for a fix"] * calls


RENAMED = (
    "import base64\n\n\ndef handle(text):\n    return base64.encodestring(text.encode()).decode()\n"
)


def renamed_case(folder):
    snapshot = failing(snapshot_of(RENAMED), folder, "a")
    incident = snapshot.incident.but(inputs=())
    return Case(
        **dict(snapshot) | {"incident": incident, "allowance": Usage(calls=6, tokens=60_000)}
    )


def test_no_call_is_paid_for_a_mechanical_draft_if_no_test_is_wanted(model, run, tmp_path):
    outcome = run(renamed_case(tmp_path))
    assert (outcome.offer.draft.source, model.requests) == ("mechanical", [])
    assert outcome.offer.verdict.unproven


def test_a_remembered_draft_that_cannot_be_proven_does_not_hide_one_that_can(model, run):
    evasive = "import math\n" + NO_IMPORT.replace(":\n", ":\n    if area:\n        return 0\n")
    outcome = run(case_of(NO_IMPORT, incident=NAME_ERROR, remembered=[evasive]))
    assert (outcome.offer.draft.source, outcome.offer.verdict.verdict) == ("mechanical", "pass")
