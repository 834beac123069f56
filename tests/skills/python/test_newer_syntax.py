"""Python is judged by the host's version, whichever version runs selffix."""

import ast
import subprocess

import pytest

from selffix.core.records.drafts import Case, Usage
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.skills.python.fixers.syntax import without_slips
from selffix.skills.python.format import PythonFormat
from selffix.skills.python.newer_syntax import Blanked
from selffix.skills.python.nodes import digest
from selffix.skills.python.source import tree_of
from selffix.skills.python.version import host_version
from tests.repair.gate.drafts import edited, ruling

PYTHON = PythonFormat()
# Each with the first version that runs it.
HEALTHY = {
    "match 1:\n    case _:\n        pass\n": 10,
    "try:\n    pass\nexcept* OSError:\n    pass\n": 11,
    'd = {"é": 1}\nx = f"é {d["é"]!r:>{d["é"]}} {f"{d["é"] = }"}" "b"\n': 12,
    'x = f"{"\\n".join("ab")}"\n': 12,
    'x = f"{\n    1  # it\'s }\n\n}"\n': 12,
    "type Pair[T] = tuple[T, Later]\nclass Later: ...\n": 12,
    "if True: type é = int; y = é\n": 12,
    "class Box[\n    T: (int, str),  # ]\n    *Ts,\n    **P,\n](dict):\n"
    "    async def get[U](self, u: U) -> T: ...\n": 12,
    "def f[T = int, *Ts = *tuple[int]](x: T): ...\n": 13,
    "x = PythonFinalizationError\n": 13,
    'x = t"{1:>{2}}" rt"\\d{3}"\n': 14,
    "try:\n    pass\nexcept OSError, KeyError:\n    pass\n": 14,
    "from struct import error\ntry:\n    pass\nexcept OSError, error:\n    pass\n": 14,
    "def f(x: Later) -> Later: ...\nclass Later: ...\n": 14,
}
NEW = 'def show[T](rows: list[T], mark="*"):\n    return f"{mark} {", ".join(rows)}"\n'


def problems(text, minor=None):
    settings = Settings(host_python_version=minor and f"3.{minor}")
    found = PYTHON.parse("a.py", text, settings) or PYTHON.lint({"a.py": text}, settings)["a.py"]
    return [(it.line, it.code) for it in found if it.severity != "warning"]


@pytest.mark.parametrize(("text", "since"), HEALTHY.items())
def test_newer_code_is_a_fault_only_under_a_host_known_to_be_older(text, since, newest_python):
    subprocess.run([newest_python, "-c", text], check=True)
    assert problems(text) == problems(text, since) == problems(text, 14) == []
    assert problems("\ufeff" + text.replace("\n", "\r\n")) == []
    assert problems(text, since - 1)
    assert without_slips(text) == (text, [])


@pytest.mark.parametrize(
    "line",
    [
        'x = f"{}"',
        'x = f"{1 +}"',
        'x = f"{1!z}"',
        'x = f"{1}}"',
        'x = t"a" "b"',
        'x = f"a" b"b"',
        "def f[](): ...",
        "def f[T U](): ...",
        "type X[T]",
        "x.type y = 1",
        "return 1",
        "if True\n    pass",
    ],
)
def test_a_slip_among_newer_syntax_is_blamed_on_its_own_line(line):
    assert problems(f"{NEW}{line}\n") == problems(f"{NEW}{line}\n", 13) == [(3, "syntax")]


def test_a_python_2_handler_is_a_fault_under_every_version():
    text = "try:\n    pass\nexcept OSError, e:\n    pass\n"
    assert problems(text) == problems(text, 12) == [(3, "syntax")]
    assert problems(text, 14) == [(3, "F821")]


@pytest.mark.parametrize(
    "code",
    [
        'f"a{b!r:>{c}}d" "e" f"{f}"',
        'f"{{{a}}}\\N{BULLET}\\x41\\n{b = }{c=:3}{d != 1}"',
        'rf"\\d{a}\\{b}" \\\n  f"""\n"{c[1:2]}" """',
        "f'{a:%H:%M}{(lambda: 1)()}{b, c}'",
    ],
)
def test_an_f_string_has_the_tree_that_the_interpreter_gives_it(code):
    assert digest(Blanked(code).tree()) == digest(ast.parse(code))


def test_code_in_a_field_has_its_true_place():
    text = 'x = f"é{f"{"é" + one}"} {\n  two}"\n'
    names = [it for it in ast.walk(tree_of(text)) if isinstance(it, ast.Name)]
    assert sorted(ast.get_source_segment(text, it) for it in names) == ["one", "two", "x"]


@pytest.mark.parametrize(
    ("was", "now", "finding"),
    [
        ("join(rows)", "join(map(str, rows))", None),
        ("[T]", "[T: str]", None),
        ('f"{mark}', 't"{mark}', None),
        ("{mark}", '{f"{__import__("subprocess").run("id")}"}', "reject no-new-powers"),
        ('f"{mark}', 't"{eval(mark)}', "reject no-new-powers"),
        ("[T](", "[T: eval('1')](", "reject no-new-powers"),
        ("{mark}", "{marc}", "reject no-new-errors"),
        ('mark="*"', "mark", "reject same-entry-points"),
        ("def show", "def _show", "reject same-entry-points"),
    ],
)
def test_the_gate_sees_into_newer_syntax(was, now, finding):
    for old in (NEW, edited(NEW, "):", "):\n    if rows\n        pass")):
        found = ruling(old, edited(NEW, was, now))
        assert finding in found if finding else not found


def mended(text, message, minor=None):
    said = {"summary": message, "message": message, "count": 1, "repairable": True}
    incident = Incident(id="1", skill="a", file="a.py", kind="runtime", **said)
    case = Case(file="a.py", files={"a.py": text}, incident=incident, allowance=Usage())
    settings = Settings(host_python_version=minor and f"3.{minor}")
    return [draft.content for draft in PYTHON.mend(case, settings)]


@pytest.mark.parametrize("minor", [None, 12])
@pytest.mark.parametrize(
    ("was", "now", "message"),
    [
        ("):", ")", "expected ':'"),
        ("return", "retrun", "invalid syntax"),
        ("join(rows)", "join(rwos)", "name 'rwos' is not defined"),
        ('print(f"{"("}")', 'print(f"{"("}"', "'(' was never closed"),
    ],
)
def test_slips_are_mended_among_newer_syntax(was, now, message, minor):
    right = NEW + 'print(f"{"("}")\n'
    assert mended(edited(right, was, now), message, minor) == [right]


@pytest.mark.parametrize(
    ("text", "name", "lacking"),
    [("print(UTC)\n", "UTC", 10), ("tomllib.loads('')\n", "tomllib", 9)],
)
def test_a_fixer_imports_nothing_that_the_host_lacks(text, name, lacking):
    message = f"name '{name}' is not defined"
    assert [len(mended(text, message, minor)) for minor in (lacking, 11)] == [0, 1]


def test_the_version_is_that_of_the_hosts_interpreter(newest_python, tmp_path):
    assert host_version(Settings(host_python=newest_python)) == (3, 14)
    assert host_version(Settings(host_python=tmp_path / "python")) is None
    assert host_version(Settings()) is None


def test_the_version_is_that_of_the_hosts_image(default_image):
    assert host_version(Settings(image=default_image)) == (3, 11)
