import pytest
from hypothesis import given
from hypothesis import strategies as st

from selffix.review.endings import saved_like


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
