import pytest
from hypothesis import given
from hypothesis import strategies as st

from selffix.core.logtext.tracebacks import parse
from selffix.detect.diagnose.failures import failure_in
from tests.detect.diagnose.bench import printed

OLD = """Traceback (most recent call last):
  File "/srv/skills/weather.py", line 2, in handle
    return [round(x / y,
  File "/srv/skills/weather.py", line 2, in <listcomp>
    return [round(x / y,
ZeroDivisionError: division by zero
"""
NEW = """Traceback (most recent call last):
  File "C:\\bot\\skills\\weather.py", line 12, in handle
    return [round(x / y,
            ~~~~~^^^^^^^
    ...<2 lines>...
        ) for x, y in pairs]
ZeroDivisionError: float division by zero
""".replace("\n", "\r\n")

GROUP = """
def one():
    return {}["key"]

def caught(function):
    try:
        function()
    except Exception as error:
        return error

def handle():
    inner = ExceptionGroup("inner", [caught(one), OSError("never raised")])
    raise ExceptionGroup("outer", [inner, caught(lambda: 1 / 0)])
"""


def test_old_and_new_pythons_print_one_fault():
    old, new = failure_in(OLD, ["weather.py"]), failure_in(NEW, ["weather.py"])
    assert (old.id, old.function, old.file) == (new.id, "handle", "weather.py")


def test_a_message_keeps_all_its_lines(bench):
    [raised] = parse(bench.crash("def handle():\n    raise OSError('one\\nNote: two')\n"))
    assert (raised.type, raised.message) == ("OSError", "one\nNote: two")


def test_each_member_of_nested_groups_is_a_failure(bench):
    found = [(it.error_type, it.function) for it in bench.incidents(bench.crash(GROUP))]
    assert found == [("KeyError", "one"), ("OSError", "handle"), ("ZeroDivisionError", "<lambda>")]


@pytest.mark.parametrize(
    ("handler", "error", "line"),
    [
        ("raise RuntimeError('wrapped') from error", "ZeroDivisionError", 3),
        ("print(eror)", "NameError", 5),
    ],
)
def test_a_chain_is_blamed_where_the_fault_is(bench, handler, error, line):
    source = f"def handle():\n  try:\n    1 / 0\n  except Exception as error:\n    {handler}\n"
    [incident] = bench.incidents(bench.crash(source))
    assert (incident.error_type, incident.line) == (error, line)


def test_a_hosts_wrapper_does_not_hide_the_skill(bench):
    link = "\nThe above exception was the direct cause of the following exception:\n\n"
    wrapper = printed(("/srv/host.py", "run", "raise Failed from e"), error="host.Failed")
    [incident] = bench.incidents(OLD + link + wrapper)
    assert incident.id == failure_in(OLD, ["weather.py"]).id


def test_recursion_keeps_its_source_line(bench):
    [incident] = bench.incidents(bench.crash("def handle():\n    return handle()\n"))
    assert (incident.error_type, incident.source_line) == ("RecursionError", "return handle()")


def test_text_without_a_traceback_is_no_failure():
    assert failure_in("all is well", ["weather.py"]) is None


@given(st.lists(st.sampled_from([*NEW.split("\n"), "  +-+--- 1 ---", "  | x", "+---", "\x00"])))
def test_shuffled_lines_never_blame_another_file(lines):
    text = "+ Exception Group Traceback (most recent call last):\n" + "\n".join(lines)
    incident = failure_in(text, ["weather.py", "other.py"])
    assert incident is None or incident.file in (None, "weather.py")


def test_tracebacks_that_differ_in_their_last_line_leave_no_trace_in_each_other():
    above = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n'
    lasts = ("    g()", '  File "b.py", line 2, in g', "KeyError: 1", "OSError: 2\n")
    found = [parse(above + last) for last in lasts]
    assert [[(it.type, it.message) for it in each] for each in found] == [
        *([], []),
        *([("KeyError", "1")], [("OSError", "2")]),
    ]
    assert [(frame.path, frame.source) for frame in found[-1][0].frames] == [("a.py", None)]
