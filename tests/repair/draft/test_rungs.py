import pytest

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import Usage
from selffix.repair.draft import rungs
from tests.support.drafting import BROKEN, FIXED, PADDING, case_of, context_for
from tests.support.model import fenced

SECRET = 'PASSWORD = "swordfish"\n'
MASKED = 'PASSWORD = "__MASKED_1__"\n'


def first_draft(context):
    rungs.model(context)
    return context.candidates[0].draft.content


def test_cut_off_empty_and_prose_replies_are_refused_and_charged(model):
    model.cut_off(FIXED)
    model.reply(None)
    model.reply("Check the length first.")
    model.fix(FIXED)
    context = context_for(model)
    rungs.model(context)
    assert context.candidates == []
    assert [refusal.content for refusal in context.refused] == [None] * 3
    assert context.budget.spent == Usage(calls=3, tokens=450)
    assert "cut off" in model.prompts[1]
    assert "was empty" in model.prompts[2]


def test_a_response_with_no_choices_is_an_empty_reply(model):
    model.raw({"choices": []})
    model.fix(FIXED)
    context = context_for(model)
    assert first_draft(context) == FIXED
    assert context.refused[0].reason == "the reply was empty"


def test_a_secret_is_hidden_from_the_model_and_back_in_the_draft(model):
    model.fix(MASKED + FIXED)
    assert first_draft(context_for(model, case_of(SECRET + BROKEN))) == SECRET + FIXED
    assert MASKED in model.prompts[0]
    assert "swordfish" not in model.prompts[0]


def test_a_secret_of_the_log_never_reaches_the_skill(model):
    model.fix(MASKED + FIXED)
    model.fix(FIXED)
    context = context_for(model, case_of(incident={"evidence": ["boom with api_key=a1b2c3d4"]}))
    assert first_draft(context) == FIXED
    assert "does not belong" in context.refused[0].reason


def test_a_model_that_uses_no_tools_is_asked_for_the_definition_and_at_last_for_all(model):
    for _ in range(2):
        model.reply("Sorry.")
    model.fix(FIXED + PADDING)
    assert first_draft(context_for(model, case_of(BROKEN + PADDING))) == FIXED + PADDING
    assert ["value * 149" in prompt for prompt in model.prompts] == [True, False, True]
    assert 'UNIT = "h"' in model.prompts[0]


def test_an_overflow_is_tried_again_with_less(model):
    for _ in range(3):
        model.overflow()
    model.fix(FIXED[FIXED.index("def") :])
    case = case_of(BROKEN + PADDING, incident={"evidence": ["frame\n" * 900]})
    context = context_for(model, case, drafting={"whole_file_chars": 50_000})
    assert first_draft(context) == FIXED + PADDING
    assert (
        len(model.prompts[0])
        > len(model.prompts[1])
        > len(model.prompts[2])
        > len(model.prompts[3])
    )
    assert context.budget.spent.calls == 1


def test_a_file_that_never_fits_is_given_up(model):
    for _ in range(4):
        model.overflow()
    with pytest.raises(RefusedError, match="does not fit"):
        first_draft(context_for(model))


def test_a_small_allowance_buys_a_smaller_prompt(model):
    model.fix(FIXED)
    allowance = Usage(calls=1, tokens=600)
    case = case_of(incident={"evidence": ["frame\n" * 900]}, allowance=allowance)
    assert first_draft(context_for(model, case)) == FIXED
    assert len(model.prompts[0]) / 3 + model.requests[0]["max_tokens"] <= 600


@pytest.mark.parametrize(
    ("before", "after", "remark"),
    [
        ("", "", ""),
        ("Sure, I can help with that. Here is the fixed file:\n", "", ""),
        (
            "<think>It may be the unit.</think>The list may be empty. So:\n",
            "",
            "The list may be empty.",
        ),
        ("Here it is:\n", "- It divided by **zero** hours.", "It divided by zero hours."),
        ("It is not about __MASKED_1__ at all.\n", "", "It is not about (masked) at all."),
        ("word " * 99 + "end.\n", "", ("word " * 99)[:297] + "..."),
    ],
)
def test_a_sentence_that_the_model_volunteers_is_kept_as_its_own(model, before, after, remark):
    model.reply(before + fenced(MASKED + FIXED) + after)
    context = context_for(model, case_of(SECRET + BROKEN))
    rungs.model(context)
    made = context.candidates[0].draft
    assert made.explanation == (remark and f'In the model\'s own words: "{remark}"')
