import pytest

from selffix.repair.verify.protocol import Lack, ProbeStep
from tests.runners.support import call, load, run, run_apart

ONE = "ONE = 1"


def using(statement):
    return f"{statement}\ndef handle(): return ONE"


@pytest.mark.parametrize(
    ("file", "files"),
    [
        ("a/s.py", {"a/s.py": using("from near import ONE"), "a/near.py": ONE}),
        ("a/s.py", {"a/s.py": using("from top import ONE"), "top.py": ONE}),
        ("a/s.py", {"a/s.py": using("from far import ONE"), "b/far.py": ONE}),
        ("a/s.py", {"a/s.py": using("from . import ONE"), "a/__init__.py": ONE}),
        ("a/b/s.py", {"a/b/s.py": using("from ..near import ONE"), "a/near.py": ONE}),
        ("s.py", {"s.py": using("from .top import ONE"), "top.py": ONE}),
        ("s.py", {"s.py": using("from skills.top import ONE"), "top.py": ONE}),
        ("a-b.c/__init__.py", {"a-b.c/__init__.py": using("from .x import *"), "a-b.c/x.py": ONE}),
        ("json.py", {"json.py": using("import json; ONE = json.loads('1')")}),
        ("calendar.py", {"calendar.py": using("from calendar import TUESDAY as ONE")}),
    ],
)
def test_files_load_as_hosts_load_them(file, files):
    [answer] = run(files, call(file=file))
    assert answer.result == "1", str(answer)


def test_a_module_runs_once_keeps_its_state_and_leaves_no_bytecode():
    files = {
        "skill.py": "SEEN = []\ndef handle(): SEEN.append(1)",
        "user.py": "import os, skill\ndef handle(): return skill.SEEN, sorted(os.listdir())",
    }
    answers = run(files, load(), call(), call(), call(file="user.py"))
    assert answers[-1].result == '[[1, 1], ["skill.py", "user.py"]]'


def test_kinds_of_function():
    results = {
        "async def handle(n): return n": "2",
        "def handle(n): yield n": "[2]",
        "async def handle(n): yield n": "[2]",
        "def handle(n): return {n, 1}": "[1, 2]",
        "def handle(n): return {(1, n): 0}": '"{(1, 2): 0}"',
        "class A: pass\ndef handle(n): a = A(); a.n = n; return a": '{"n": 2}',
    }
    assert {text: it.result for text, [it] in run_apart(results, call(2)).items()} == results


def test_kinds_of_method():
    texts = [
        "class A:\n  def on(self, n): return n",
        "class A:\n  def __init__(s, host): ...\n  @staticmethod\n  def on(n): return n",
    ]
    assert [it.result for [it] in run_apart(texts, call(2, function="A.on")).values()] == ["2", "2"]


def test_a_class_that_needs_its_host_is_not_called():
    text = "class A:\n  def __init__(self, host): ...\n  def on(self): ..."
    assert run(text, call(function="A.on"))[0].outcome == "unavailable"


def test_long_results_are_short_in_the_record_and_still_differ():
    first, second = run("def handle(n): return ['x' * 9_000_000, n]", call(1), call(2))
    assert first.result != second.result
    assert len(first.result) < 1000


@pytest.mark.parametrize(
    ("text", "lacks"),
    [
        ("import absent.part", Lack(kind="package", name="absent")),
        ("try: import absent\nexcept ImportError: exit('no')", Lack(kind="package", name="absent")),
        ("import os; os.environ['KEY']", Lack(kind="variable", name="KEY")),
        ("open('/absent')", Lack(kind="file", name="/absent")),
        ("import errno; raise OSError(errno.ENETUNREACH, 'down')", Lack(kind="network")),
        ("try: import absent\nexcept ImportError: slip", None),
        ("import os; os.getenv('KEY'); 1 / 0", None),
        ("{}['KEY']", None),
        ("from os import absent", None),
    ],
)
def test_a_failure_says_what_the_sandbox_lacked(text, lacks):
    [answer] = run(text, load())
    assert (answer.outcome, answer.file, answer.lacks) == ("raised", "skill.py", lacks)


@pytest.mark.parametrize(
    "text",
    [
        "class E(Exception):\n  def __str__(self): 1 / 0\nraise E",
        "raise ValueError('\\udc80' * 1_000_000)",
        "def f(): f()\nf()",
    ],
)
def test_an_awkward_exception_is_still_described(text):
    assert run(text, load())[0].outcome == "raised"


def test_lint_names_what_is_undefined():
    [answer] = run("def handle():\n    return totl\n", ProbeStep(action="lint", file="skill.py"))
    assert [(it.line, "totl" in it.message) for it in answer.problems] == [(2, True)]
