import json

import pytest

from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate.change import DraftChange
from selffix.repair.gate.rules import RULES, judge, unchangeable
from tests.support import CASES

OLD, NEW = "def f():\n    return 1\n", "def f():\n    return 2\n"


def found(old, new, file="a.py", drafted=None, source="model", protect=(), **snapshot):
    files = {file: old, **snapshot.pop("files", {})}
    draft = Draft(file=drafted or file, content=new, source=source)
    return judge(
        Snapshot(file=file, files=files, **snapshot), draft, Settings(gate={"protect": protect})
    )


def ruling(*args, **kwargs):
    return {f"{finding.severity} {finding.rule}" for finding in found(*args, **kwargs)}


def failure(message, line=None):
    return Incident(
        id="1",
        skill="a",
        file="a.py",
        kind="runtime",
        summary=message,
        count=1,
        repairable=True,
        message=message,
        line=line,
    )


def pair(case, old="old", new="new"):
    file = json.loads((case / "expected.json").read_text())["file"]
    return (case / old / file).read_text(), (case / new / file).read_text()


GOOD = {
    case.name: pair(case)
    for case in sorted(CASES.glob("gate/*"))
    if any(case.glob("old/*.py")) and json.loads((case / "expected.json").read_text())["good"]
} | {case.name: pair(case, "skills", "fixed") for case in sorted(CASES.glob("repair/*"))}


@pytest.mark.parametrize("name", GOOD)
def test_a_good_draft_meets_no_objection_however_it_is_saved(name):
    old, new = GOOD[name]
    assert ruling(old, new) == set()
    assert ruling(*("\ufeff" + text.replace("\n", "\r\n").rstrip() for text in (old, new))) == set()


@pytest.mark.parametrize("name", sorted(case.name for case in CASES.glob("repair/*")))
def test_a_right_fix_that_is_cut_at_any_line_does_not_pass(name):
    old, new = GOOD[name]
    lines = new.splitlines(keepends=True)
    snapshot, settings = Snapshot(file="a.py", files={"a.py": old}), Settings()
    for cut in range(len(lines)):
        draft = Draft(file="a.py", content="".join(lines[:cut]), source="model")
        change = DraftChange(snapshot, draft, settings)
        # Unlike `judge`, this stops at the first objection, which mostly spares the linter.
        assert any(rule.findings(change) for rule in RULES), cut


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("light_dimmer-signature_changed", "same-entry-points"),
        ("meeting_countdown-undefined_name", "no-new-errors"),
        ("scene_merge-prose_plan", "parses"),
        ("shopping_list-truncated", "nothing-dropped"),
    ],
)
def test_a_bad_draft_is_rejected_by_the_rule_for_it(name, rule):
    assert ruling(*pair(CASES / "gate" / name)) == {f"reject {rule}"}


@pytest.mark.parametrize(
    ("drafted", "expected"),
    [
        ("./a.py", set()),
        ("b.py", {"reject right-file"}),
        ("../a.py", {"reject inside-roots"}),
        ("/a.py", {"reject inside-roots"}),
        ("x\\..\\a.py", {"reject inside-roots"}),
    ],
)
def test_the_path_of_the_draft(drafted, expected):
    assert ruling(OLD, NEW, drafted=drafted) == expected


COVERING = "pay pay/ ./pay pay/** pay/* a.py **/a.py *.py card **/pay/**"


@pytest.mark.parametrize(
    ("pattern", "covered"),
    [
        *((p, True) for p in COVERING.split()),
        *((p, False) for p in ("pa", "payroll/", "b.py", "card/a.py", "/card", ".*")),
    ],
)
def test_protected_files(pattern, covered):
    file = "pay/card/a.py"
    snapshot = Snapshot(file=file, files={file: OLD})
    assert bool(unchangeable(snapshot, Settings(gate={"protect": pattern}))) == covered
    assert ruling(OLD, NEW, file, protect=pattern) == (
        {"reject not-protected"} if covered else set()
    )


def test_removing_the_header_of_a_generated_file_does_not_help():
    old = f"# @generated\n{OLD}"
    assert ruling(old, NEW) == {"reject not-generated"}
    assert "generated" in unchangeable(Snapshot(file="a.py", files={"a.py": old}), Settings())


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        ("def f(a)", "def f(a: int, b=1, *c, d=2, **e) -> int", None),
        ("def f(a, /)", "def f(b)", None),
        ("def f(*, a)", "def f(a)", None),
        ("def f(a)", "def f(a=1)", None),
        ("def f(a", "def f(a, b)", None),
        ("def fa):\n    def inner(): pass\n    if a", "def f(a)", None),
        ("def _f(a)", "def _g(b, c)", None),
        ("@lru_cache\ndef f(a)", "def f(a)", None),
        ("def f(a)", "def g(a)", "reject"),
        ("def f(a", "def g(a)", "reject"),
        ("def f(a)", "def f(b)", "reject"),
        ("def f(a)", "def f(a, b)", "reject"),
        ("def f(a)", "def f(a, /)", "reject"),
        ("def f(a)", "def f(*, a)", "reject"),
        ("def f(a, b)", "def f(b, a)", "reject"),
        ("def f(a=1)", "def f(a)", "reject"),
        ("def f(*a)", "def f()", "reject"),
        ("def f(**a)", "def f()", "reject"),
        ("def f(a)", "async def f(a)", "reject"),
        ("async def f(a)", "def f(a)", "reject"),
        ("def f(a)", "class f", "reject"),
        ("@command\ndef f(a)", "def f(a)", "reject"),
        ("@command\ndef f(a", "def f(a)", "reject"),
        ("@command\ndef _f(a)", "def _g(a)", "reject"),
        ("@command('a')\ndef f(a)", "@command('b')\ndef f(a)", "caution"),
        ("class A:\n def m(x)", "class A:\n def m(self, x)", None),
        ("class A:\ndef m(self)", "class A:\n def m(self)", None),
        ("class A:\n def m(self, x)", "class A:\n def m(x)", "reject"),
        ("class A:\n def m(self)", "class A:\n def n(self)", "reject"),
        ("class A:\n def m(self)", "class A:\n @property\n def m(self)", "reject"),
        ("class A:\n def __init__(self)", "class A:\n def __init__(self, x)", "reject"),
    ],
)
def test_entry_points(old, new, severity):
    top = "from host import command, lru_cache\n"
    expected = {f"{severity} same-entry-points"} if severity else set()
    assert ruling(f"{top}{old}:\n    print(1)\n", f"{top}{new}:\n    print(2)\n") == expected


@pytest.mark.parametrize(
    ("old", "new", "incident"),
    [
        (
            "def on(a): pass",
            "def on(a, b): pass",
            failure("on() takes 1 positional argument but 2 were given"),
        ),
        ("def initalize(): pass", "def initialize(): pass", failure("no attribute 'initialize'")),
        ("def f(a):\n    await a", "async def f(a):\n    await a", None),
        (
            "import h\n@h.comand\ndef f(): pass",
            "import h\n@h.command\ndef f(): pass",
            failure("no", 2),
        ),
    ],
)
def test_an_interface_change_that_the_failure_calls_for_is_left_to_a_person(old, new, incident):
    assert ruling(old, new, incident=incident) == {"caution same-entry-points"}


STEPS = "def f(a):\n    a.one()\n    a.two()\n    a.three()\n    a.four()\n"


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        (f"import os\n{OLD}", OLD, None),
        (f"{OLD}def _unused():\n    print(1)\n    print(2)\n    print(3)\n", OLD, None),
        (f"RATE = 1\n{OLD}", f"from rates import RATE\n{OLD}", None),
        (f"{OLD}```\nThat is all there is.\n", OLD, None),
        (f"{OLD}    print('never')\n", OLD, None),
        (STEPS, "def f(a):\n    a.two()\n    a.three()\n    a.four()\n    a.one()\n", None),
        (STEPS, STEPS.removesuffix("    a.four()\n"), "caution"),
        (STEPS, "def f(a):\n    a.one()\n", "reject"),
        (f"RATE = 1\n{OLD}", NEW, "reject"),
        (f"RATES = [1,\n{OLD}", NEW, "reject"),
        ("print(1)\n", "# nothing\n", "reject"),
        ("not python at all\n", "", "reject"),
        (
            "class A:\n def _x(self): pass\n def y(self): self._x()\n",
            "class A:\n def y(self): self._x()\n",
            "reject",
        ),
    ],
)
def test_what_may_be_dropped(old, new, severity):
    assert ruling(old, new) == ({f"{severity} nothing-dropped"} if severity else set())


def test_a_private_helper_that_another_skill_imports_must_stay():
    other = {"files": {"b.py": "from a import _x\n"}, "dependents": ("b.py",)}
    assert ruling(f"def _x(): pass\n{OLD}", NEW, **other) == {"reject nothing-dropped"}


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("def f():\n    return x\n", "\n\ndef f():\n    return x + 1\n", []),
        ("def f():\n    return x\n", "def f():\n    print(x)\n    return x\n", [2]),
        (OLD, "def f():\n    return x  # noqa\n", [2]),
        ("def f()\n    return x\n", "def f():\n    return x\n", []),
        ("def f():\n    return len(x\n", "def f():\n    return len(x)\n", []),
        ("def f()\n    return 1\n", "def f():\n    return x\n", [2]),
        ("import os\ndef f()\n    return os.sep\n", "def f():\n    return os.sep\n", [2]),
    ],
)
def test_only_new_errors_count(old, new, lines):
    assert [(f.rule, f.line) for f in found(old, new)] == [("no-new-errors", n) for n in lines]


@pytest.mark.parametrize("new", [OLD, f"# fixed\n{OLD}", "def f( ):\r\n\treturn (1)"])
def test_layout_and_comments_are_no_change(new):
    assert ruling(OLD, new) == {"reject real-change"}


def test_indentation_that_changes_the_meaning_is_a_change():
    loop = "def f(a):\n    for b in a:\n        print(b)\n"
    assert ruling(f"{loop}        return a\n", f"{loop}    return a\n") == set()


def test_a_revert_is_at_best_a_caution():
    assert ruling(OLD, NEW, source="revert") == {"caution revert"}
