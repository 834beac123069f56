import pytest

from selffix.core.errors import RefusedError
from selffix.core.masking.masker import Masker
from selffix.core.settings import Settings
from selffix.repair.draft.reply import explanation_in
from selffix.repair.draft.scope import Scope, scopes_of
from tests.support.drafting import BROKEN, FIXED, PADDING, case_of

USAGE = "```python\nprint(run([]))\n```\n"
REPLIES = [
    "```python\n@```",
    "```\n@```\n",
    "Here it is:\n\n```Python title=average.py\n@```\n\nIt now guards the length.",
    "Here it is: ```py\n@```",
    "~~~python\n@~~~",
    "`````\n@`````",
    f"<think>Perhaps\n```python\n{BROKEN}# no\n```\n</think>\n```python\n@```",
    f"```python\n@```\nUse it so:\n{USAGE}",
    f"{USAGE}fails, so:\n```\n@```",
    "```diff\n-a\n+b\n```\n```python\n@```",
]


def read(reply, view):
    return view.file_from(reply, Masker(Settings()))


@pytest.mark.parametrize("reply", REPLIES)
@pytest.mark.parametrize(
    "rest", ["", '\n\nHELP = """\n```sh\nrun\n```\nor\n```\nrun 1\n```\n"""\n']
)
def test_a_whole_file_in_a_block_is_understood_whatever_was_asked_for(reply, rest):
    views = scopes_of(case_of(BROKEN + PADDING + rest))
    assert views[1].definition.name == "run"
    for view in views:
        assert read(reply.replace("@", FIXED + PADDING + rest), view) == FIXED + PADDING + rest


@pytest.mark.parametrize("reply", REPLIES)
def test_a_small_file_is_told_from_the_other_blocks(reply):
    assert read(reply.replace("@", FIXED).replace("\n", "\r\n"), Scope(case_of())) == FIXED


def test_the_failing_function_alone_is_understood_when_the_whole_file_was_asked_for():
    rest = PADDING * 3
    assert read(f"So:\n```python\n{FIXED}```", Scope(case_of(BROKEN + rest))) == FIXED + rest


def test_a_quote_of_the_original_is_not_the_fix():
    assert read(f"```\n{BROKEN}```\nbecomes\n```\n{FIXED}```", Scope(case_of())) == FIXED


def test_a_block_inside_a_list_item_loses_its_indent():
    block = "".join(f"   {line}\n" for line in f"```python\n{FIXED}```".split("\n"))
    assert read(f"1. Save this:\n{block}", Scope(case_of())) == FIXED


def test_one_definition_is_spliced_into_the_file():
    view = scopes_of(case_of((BROKEN + PADDING).replace("\n", "\r\n")))[1]
    reply = f"```\n{view.code}```\nbecomes\n```\n{FIXED[FIXED.index('def') :]}```\n{USAGE}"
    assert read(reply, view) == (FIXED + PADDING).replace("\n", "\r\n")


def test_a_reply_without_the_definition_is_refused():
    with pytest.raises(RefusedError, match="valid `run`"):
        read(USAGE, scopes_of(case_of(BROKEN + PADDING))[1])


def test_a_failure_outside_any_function_needs_the_whole_file():
    case = case_of(BROKEN + PADDING, incident={"function": None, "line": 1})
    assert [view.definition for view in scopes_of(case)] == [None, None]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (" \n", "empty"),
        (f"<think>```python\n{FIXED}```", "empty"),
        ("Check the length first.", "prose"),
        ("```python\n\n```", "prose"),
        (f"```python\n{FIXED}", "prose"),
        (f"```python\n{BROKEN}```\n{USAGE}", "unchanged"),
    ],
)
def test_a_reply_without_a_new_file_is_refused(reply, code):
    with pytest.raises(RefusedError) as refused:
        read(reply, Scope(case_of()))
    assert refused.value.code == code


DISCARDED = f"```python\n{BROKEN.replace('len(', '1 + len(')}```"
ANSWER = f"The list may be empty here.\n```python\n{FIXED}```"


@pytest.mark.parametrize(
    "reply",
    [
        "Okay, so one more will do.\n#\n</think>\n\n@",
        "Okay, so one more will do.\n#</think>@",
        "Okay, so one more will do.\n#\n```python\nleft open\n</think>\n@",
        "Sure.\n<think>Okay, so one more will do.\n#\n</think>@",
        "<think>Okay, so `</think>` ends this.\n#\n</think>@",
        "<think>Hm.</think><think>Okay, so one more will do.\n#\n</think>@",
        "@\n<think>Okay, so one more might do.\n#",
        "[THINK]Okay, so one more will do.\n#\n[/THINK]@",
        "◁think▷Okay, so one more will do.\n#\n◁/think▷@",
        "<seed:think>Okay, so one more will do.\n#\n</seed:think>@",
        "<|channel|>analysis<|message|>Okay, so.\n#\n<|end|><|channel|>final<|message|>@",
        "Okay, so one more will do.\n#\nWait, that changes every result.\n@",
    ],
)
def test_what_the_model_discarded_is_neither_draft_nor_explanation(reply):
    reply = reply.replace("#", DISCARDED).replace("@", ANSWER)
    assert read(reply, Scope(case_of())) == FIXED
    assert explanation_in(reply, BROKEN) == "The list may be empty here."


@pytest.mark.parametrize(
    "reply",
    [
        "Adding one will do it.\n#\nOr better:\n@",
        "@\nI also considered this:\n#",
        "Not this:\n#\n@",
    ],
)
def test_of_two_versions_the_one_that_the_model_stands_by_counts(reply):
    reply = reply.replace("#", DISCARDED).replace("@", ANSWER)
    assert read(reply, Scope(case_of())) == FIXED
    assert "Adding" not in explanation_in(reply, BROKEN)


@pytest.mark.parametrize("reply", ["Well.\n<think>\n#", "#\nWait, no.", "#\n</think>I cannot."])
def test_a_reply_with_only_discarded_code_is_no_draft(reply):
    with pytest.raises(RefusedError):
        read(reply.replace("#", DISCARDED), Scope(case_of()))


@pytest.mark.parametrize("thought", ["", f"{DISCARDED}\n</think>\n", "<think>Hm.</think>"])
@pytest.mark.parametrize("is_new", [False, True])
def test_a_file_that_has_such_tags_as_text_stays_whole(thought, is_new):
    tags = '\nEND = "</think>"\nFORM = """\n<think>\nWait, no.\n</think>\n"""\n'
    reply = f"{thought}```python\n{FIXED}{tags}```\nIt keeps `</think>` as it is."
    assert read(reply, Scope(case_of(BROKEN + ("" if is_new else tags)))) == FIXED + tags
