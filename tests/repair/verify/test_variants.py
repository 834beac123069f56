import pytest

from selffix.repair.verify.variants import MAX_VARIANTS, Literals, Nearby, touched_lines, variants
from selffix.skills.python.samples import sample_calls
from tests.repair.verify.support import call

NEARBY = Nearby(Literals.of(['if n > 100 or unit == "kg":']), True, lambda text: text == "s3cret")


def varied(good, failing=()):
    return [it.args for it in variants(good, failing, NEARBY, NEARBY)]


def test_variants_are_bounded_and_always_the_same():
    good = [call([{"n": n, "unit": "g"}] * 3, n) for n in range(40)]
    assert 0 < len(varied(good)) <= MAX_VARIANTS
    assert varied(good) == varied(good)


def test_the_type_that_made_a_call_fail_is_not_tried_again():
    made = varied([call(3, "g")], [call("3", "g").but(error="TypeError")])
    assert {(type(n), type(unit)) for n, unit in made} == {(int, str)}
    assert {(99, "g"), (100, "g"), (101, "g"), (3, "kg")} <= set(made)
    assert all(n >= 0 and unit for n, unit in made)


def test_a_secret_is_never_altered_as_that_would_unmask_it():
    assert {secret for secret, _ in varied([call("s3cret", 1)])} == {"s3cret"}


def test_a_changed_line_brings_in_the_constant_that_it_uses():
    old = "LIMIT = 70\nOTHER = 5\nok = n > LIMIT\n"
    assert Literals.of(touched_lines(old, old.replace(">", ">="))).numbers == [70]


@pytest.mark.parametrize(
    ("text", "kwargs"),
    [
        ("\ufeffdef f(a: list[int], b=2, c=None): ...", [{"a": [3, 1, 2], "b": 2}]),
        ("def f(a: int, b): ...", []),
        ("@route\ndef f(a: int): ...", []),
        ("def helper(a: int): ...\ndef f(): helper(1)", []),
        ("def f(a: int", []),
    ],
)
def test_samples_are_made_only_where_the_file_vouches_for_them(text, kwargs):
    assert [it.kwargs for it in sample_calls("skill.py", text)] == kwargs
