import pytest

from selffix.repair.verify.protocol import Answer, ProbeStep, Trial


@pytest.mark.parametrize(
    ("file", "call", "result"),
    [
        ("it.py", 'handle("a \\"true\\" one", [None], strong=True)', 'returns {"null": False}'),
        ("it.js", 'handle("a \\"true\\" one", [null], strong=true)', 'returns {"null": false}'),
    ],
)
def test_a_call_and_its_result_are_shown_in_the_skills_language(file, call, result):
    given = {"args": ('a "true" one', [None]), "kwargs": {"strong": True}}
    step = ProbeStep(action="call", file=file, function="handle", **given)
    answer = Answer(outcome="ok", result='{"null": false}')
    example = Trial(step, answer, answer).example
    assert (example.input, example.after) == (call, result)
