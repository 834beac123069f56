import pytest

from selffix.draft.views import View, views_of
from selffix.errors import RefusedError
from selffix.masking import Masker
from selffix.settings import Settings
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
    views = views_of(case_of(BROKEN + PADDING + rest))
    assert views[1].definition.name == "run"
    for view in views:
        assert read(reply.replace("@", FIXED + PADDING + rest), view) == FIXED + PADDING + rest


@pytest.mark.parametrize("reply", REPLIES)
def test_a_small_file_is_told_from_the_other_blocks(reply):
    assert read(reply.replace("@", FIXED).replace("\n", "\r\n"), View(case_of())) == FIXED


def test_a_quote_of_the_original_is_not_the_fix():
    assert read(f"```\n{BROKEN}```\nbecomes\n```\n{FIXED}```", View(case_of())) == FIXED


def test_a_block_inside_a_list_item_loses_its_indent():
    block = "".join(f"   {line}\n" for line in f"```python\n{FIXED}```".split("\n"))
    assert read(f"1. Save this:\n{block}", View(case_of())) == FIXED


def test_one_definition_is_spliced_into_the_file():
    view = views_of(case_of((BROKEN + PADDING).replace("\n", "\r\n")))[1]
    reply = f"```\n{view.code}```\nbecomes\n```\n{FIXED[FIXED.index('def') :]}```\n{USAGE}"
    assert read(reply, view) == (FIXED + PADDING).replace("\n", "\r\n")


def test_a_reply_without_the_definition_is_refused():
    with pytest.raises(RefusedError, match="valid `run`"):
        read(USAGE, views_of(case_of(BROKEN + PADDING))[1])


def test_a_failure_outside_any_function_needs_the_whole_file():
    case = case_of(BROKEN + PADDING, incident={"function": None, "line": 1})
    assert [view.definition for view in views_of(case)] == [None, None]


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
        read(reply, View(case_of()))
    assert refused.value.code == code
