import pytest

from selffix.detect.diagnose.failures import failure_in


@pytest.mark.parametrize(
    ("body", "first", "second", "same"),
    [
        ("return int(x)", "ten", "it's 5", True),
        ("return {}[x]", "attic", "x", True),
        ("raise RuntimeError(f'no room {x}')", "attic", "cellar", True),
        ("return 1 / x", 0, 0.0, True),
        ("return x < 1", None, "3", True),
        ("return x.upper()", None, 3, True),
        ("return getattr(str, x)", "foo", "bar", True),
        ("return x['a'] + x['b']", {"a": 1}, {"b": 1}, False),
        ("return foo if x else bar", 0, 1, False),
        ("return x.foo if x else x.bar", 0, 1, False),
        ("return len(x) + x", 1, "a", False),
        ("return 1 / int(x)", "0", "ten", False),
        ("a = 1 / x\n    return 1 / (x - 1)", 0, 1, False),
    ],
)
def test_values_do_not_matter_and_faults_do(bench, body, first, second, same):
    source = f"def handle(x):\n    {body}\n"
    incidents = bench.incidents(bench.crash(source, first), bench.crash(source, second))
    assert [incident.count for incident in incidents] == ([2] if same else [1, 1])


def test_equal_lines_in_two_functions_are_two_faults(bench):
    source = "def a():\n  return 1 / 0\ndef b():\n  return 1 / 0\ndef handle(x):\n  (a, b)[x]()\n"
    assert len(bench.incidents(bench.crash(source, 0), bench.crash(source, 1))) == 2


def test_two_syntax_errors_with_one_message_are_two_faults(bench):
    assert len(bench.incidents(bench.crash("def a()\n"), bench.crash("def b()\n"))) == 2


@pytest.mark.parametrize("source", ["def handle():\n    return 1 / 0\n", "def handle()\n"])
def test_a_sandbox_with_other_paths_and_lines_gives_the_logged_id(bench, source):
    [logged] = bench.incidents(bench.crash(source))
    sandboxed = bench.crash("\n\n" + source).replace("/srv/host/skills", "/job/run-0")
    assert failure_in(sandboxed, ["weather.py"]).id == logged.id
