import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selffix.runners.probing import comparable


@given(st.dictionaries(st.text(), st.none() | st.integers() | st.floats() | st.text()))
def test_key_order_and_layout_do_not_matter(value):
    backwards = dict(reversed(value.items()))
    assert comparable(json.dumps(value)) == comparable(json.dumps(backwards, indent=2))


@pytest.mark.parametrize(
    ("one", "other"),
    [("1", "true"), ("1", '"1"'), ("0.1", "0.100000001"), ("[1, 2]", "[2, 1]"), ("0", "null")],
)
def test_different_values_stay_different(one, other):
    assert comparable(one) != comparable(other)
