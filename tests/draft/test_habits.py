import pytest
from hypothesis import given
from hypothesis import strategies as st

from selffix.draft.habits import plain, saved_like


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        ("a\nb\n", "a\nc\n"),
        ("a\r\nb\r\n", "a\r\nc\r\n"),
        ("\ufeffa\r\nb", "\ufeffa\r\nc"),
        ("a\nb\n\n", "a\nc\n\n"),
        ("a\r\nb\nd\n", "a\r\nc\n"),
        ("", "a\nc"),
    ],
)
@pytest.mark.parametrize("draft", ["a\nc\n", "a\nc", "\ufeffa\r\nc\r\n\r\n"])
def test_a_draft_takes_the_habits_of_the_original(original, draft, expected):
    assert saved_like(original, draft) == expected


@given(st.lists(st.sampled_from(["a", "b", " ", "\f", "\n", "\r\n", "\r"])).map("".join))
def test_an_unchanged_text_gets_its_exact_bytes_back(original):
    assert saved_like(original, plain(original)) == original
