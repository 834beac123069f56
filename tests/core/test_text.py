import pytest
from hypothesis import given
from hypothesis import strategies as st

from selffix.core.text import ending_like, saved_like, with_unix_endings


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        ("a\nb\n", "a\nc\n"),
        ("a\r\nb\r\n", "a\r\nc\r\n"),
        ("\ufeffa\r\nb", "\ufeffa\r\nc"),
        ("a\nb\n\n", "a\nc\n\n"),
        ("a\r\nb\nd\n", "a\r\nc\n"),
    ],
)
@pytest.mark.parametrize("draft", ["a\nc\n", "a\nc", "\ufeffa\r\nc\r\n\r\n"])
def test_a_draft_takes_the_habits_of_the_original(original, draft, expected):
    assert saved_like(ending_like(draft, original), original) == expected


@given(st.lists(st.sampled_from(["a", "b", " ", "\f", "\n", "\r\n", "\r"])).map("".join))
def test_an_unchanged_text_gets_its_exact_bytes_back(original):
    assert saved_like(ending_like(with_unix_endings(original), original), original) == original


@pytest.mark.parametrize(
    ("before", "edited", "kept"),
    [
        ("a\nb\n", "a\r\nc\r\n", "a\nc\n"),
        ("\ufeffa\r\nb\r\n", "a\nc\nd", "\ufeffa\r\nc\r\nd\r\n"),
        ("a\nb", "\ufeffa\nb\nc\n", "a\nb\nc"),
        ("a\r\nb\nc\r\n", "new\na\nb\nc\n", "new\r\na\r\nb\nc\r\n"),
        ("a\f\u2028b\n", "a\f\u2028c\n", "a\f\u2028c\n"),
        ("", "a", "a\n"),
    ],
)
def test_an_edit_is_saved_as_the_file_was(before, edited, kept):
    assert saved_like(edited, before) == kept


@given(st.lists(st.sampled_from(["a", "b", "\n", "\r\n"]), min_size=1).map("".join))
def test_a_trip_through_a_browser_changes_nothing(text):
    assert saved_like(text.replace("\r\n", "\n").replace("\n", "\r\n"), text) == text
