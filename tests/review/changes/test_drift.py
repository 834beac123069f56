from types import SimpleNamespace

import pytest

from selffix.review.changes.drift import is_gone


@pytest.mark.parametrize(
    ("original", "fixed", "now", "gone"),
    [
        ("a\nbad\n", "a\ngood\n", "a\nbad\nmore\n", True),
        ("a\nbad\n", "a\ngood\n", "rewritten\n", True),
        ("a\nbad\n", "a\ngood\n", "\ufeffif a:\r\n\tgood", False),
        ("a\n", "guard\nreturn\na\n", "guard\nraise\na\n", False),
        ("x\na\n", "x\na\nx\n", "x\na\nb\n", True),
        ("a\nbad\n", "a\n", "b\nbad\n", True),
        ("a\nbad\n", "a\n", "b\n", False),
        ("a\nb\n", "a\n  b\n", "c\na\nb\n", True),
        ("a\nb\n", "a\n  b\n", "c\na\n  b\n", False),
        ("b\na\n", "a\nb\n", "b\na\n", True),
    ],
)
def test_a_fix_is_gone_only_when_its_edit_is(original, fixed, now, gone):
    assert is_gone(SimpleNamespace(original=original, content=fixed), now) is gone
