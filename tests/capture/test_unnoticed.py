"""The host behaves with capture as it does without."""

import os
import signal
import subprocess
import sys

from tests.support.captures import PYTHONS, RUN
from tests.support.site import PATIENCE_S, until

SKILL = '''
    """The module's words."""
    from __future__ import annotations
    import functools, inspect, json, types, warnings
    from os.path import *

    ran = []

    class Trap(type):
        def __getattr__(cls, name): ran.append(name); raise AttributeError(name)
        def __eq__(cls, other): ran.append("=="); return cls is other
        def __hash__(cls): ran.append("hash"); return 1

    class Touchy(dict, metaclass=Trap):
        @property
        def costly(self): ran.append("property")
        @property
        def __dict__(self): ran.append("dict"); return {}
        @property
        def __class__(self): ran.append("class"); return dict
        def __getattribute__(self, name): ran.append(name); return super().__getattribute__(name)
        def __repr__(self): ran.append("repr"); return ""
        def items(self): ran.append("items")
        def __iter__(self): ran.append("iter")
        def __len__(self): ran.append("len")
        def __bool__(self): ran.append("bool")

    class Released:
        def __del__(self): print("released")

    class Base:
        def name(self): return "base"

    class Skill(Base):
        @functools.lru_cache
        def __hidden(self, fail: Undefined = False):
            """Its words."""
            kept, touchy = Released(), Touchy(a=1)
            fail = not not fail
            warnings.warn("old", stacklevel=1)
            return {}["key"] if fail else super().name()
        def handle(self, fail): return self.__hidden(fail)

    def sees_locals(a):
        a = str(a).strip()[0]
        return sorted(locals())

    def logs():
        kept = Released()
        try:
            kept.missing
        except AttributeError as error:
            print(error)
        del kept
        print("after")

    def lets_go(fail):
        class Inner: pass
        pair, queue = (lambda: (Released(), 1)), [Released()]
        first = pair()[0]
        first = queue.pop()
        del first
        print("let go", Inner.__qualname__, [it for it in json.loads("[1]")])
        error = OSError("held")
        error.held = Released()
        if fail:
            raise KeyError((Touchy(),)) from None
        del error

    @types.coroutine
    def old_style(fail):
        yield
        return 1 / fail

    def stepped():
        try:
            sent = yield 1
            yield {"a": 1}[sent]
        finally:
            print("closed")
'''
HOST = """
    import inspect, pickle, traceback, skill
    for fail in (True, False, 0, True):
        try:
            print(skill.Skill().handle(fail))
        except KeyError as error:
            print([it[1:] for it in traceback.extract_tb(error.__traceback__)], vars(error))
    skill.logs()
    async def wait(fail): return await skill.old_style(fail)
    for fail in (1, 0, 1):
        call(skill.lets_go, not fail), print(call(asyncio.run, wait(fail)))
    bare = {"__builtins__": {}}
    exec(compile("def f(): return 1 / 0", "skills/bare.py", "exec"), bare), call(bare["f"])
    for sent in "baa":
        steps = skill.stepped()
        print(next(steps), call(steps.send, sent), steps.close())
    def deep(): return skill.sees_locals(1) and deep()
    try:
        deep()
    except RecursionError as error:
        print("too deep")
    print(skill.ran, skill.__doc__, skill.Skill._Skill__hidden.__doc__, skill.sees_locals(1))
    print(inspect.getsource(skill.logs), inspect.signature(skill.Skill._Skill__hidden))
    print(sys.path, sys.gettrace(), threading.active_count())
    print(pickle.loads(pickle.dumps(compile)) is compile)
    exec(compile("def f(a: int): pass", "<text>", "exec")); print(f.__annotations__)
    sys.exit(7)
"""


def test_it_prints_the_same_and_none_of_a_skills_code_runs_unasked(any_host):
    plain = any_host.run(HOST, SKILL, capture=False, status=7)
    for _ in ("compiled", "from the cache, and watched from the start"):
        captured = any_host.run(HOST, status=7)
        assert (captured.stdout, captured.stderr) == (plain.stdout, plain.stderr)
    assert {it["function"] for it in any_host.successes} >= {
        "Skill.__hidden",
        "lets_go",
        "old_style",
    }
    assert any_host.values()["touchy"] == "Touchy({'a': 1})"


def test_no_bytecode_with_the_additions_is_left_among_the_skills(host):
    host.site.write("skill.py", "def handle():\n    return 1 / 0\n")
    code = "import sys, py_compile; sys.path.insert(0, 'skills'); import skill, os;"
    code += "assert os.listdir('skills') == ['skill.py']; py_compile.compile('skills/skill.py')"
    env = {name: it for name, it in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([*RUN, sys.executable, "-c", code], check=True, env=env)
    (written,) = host.site.skills.glob("__pycache__/*")
    assert b"selffix__" not in written.read_bytes()


def test_a_record_that_cannot_be_written_is_not_the_hosts_concern(host):
    code = "import os, skill; os.remove('record.jsonl'); os.mkdir('record.jsonl'); skill.handle()"
    done = host.run(code, "def handle():\n    return 1 / 0\n", status=1)
    assert done.stderr.count("Traceback") == 1
    assert done.stderr.endswith("ZeroDivisionError: division by zero\n")


def test_a_signal_reaches_the_host_and_its_death_the_caller(site):
    with subprocess.Popen([*RUN, "sh", "-c", "touch up; exec sleep 600"]) as process:
        until((site.folder / "up").exists)
        process.send_signal(signal.SIGPIPE)
        assert process.wait(PATIENCE_S) == -signal.SIGPIPE


def test_the_hosts_own_sitecustomize_still_runs(host, monkeypatch):
    (own := host.site.folder / "own").mkdir()
    (own / "sitecustomize.py").write_text("print('own')")
    monkeypatch.setenv("PYTHONPATH", str(own))
    done = host.run("import skill; call(skill.f)", "def f():\n    1 / 0\n")
    assert (done.stdout.split()[-1], len(host.failures)) == ("own", 1)


def test_one_file_and_one_line_or_one_variable_do_the_same(host, monkeypatch):
    host.python, fails = PYTHONS["3.9"], "import skill; call(skill.f)"
    (host.site.folder / "mounted").mkdir()
    for file in ("selffix_on.py", "mounted/sitecustomize.py"):
        host.site.json("run", "--skills=skills", "--record=record.jsonl", "--write", file)
    host.run(f"import selffix_on; {fails}", "def f():\n    1 / 0\n", capture=False)
    monkeypatch.setenv("PYTHONPATH", "mounted")
    host.run(fails, capture=False)
    assert len(host.failures) == 2


def test_a_folder_that_others_can_write_to_supplies_no_code(site):
    (site.folder / ".record.jsonl.d").mkdir()
    (site.folder / ".record.jsonl.d").chmod(0o777)
    done = subprocess.run([*RUN, "true"], capture_output=True, text=True)
    assert (done.returncode, "is not private" in done.stderr) == (2, True)


def test_a_wrong_call_is_named(site):
    wrong = {
        "no program": ["--record=r", "--", "no-such-program"],
        "does not exist": ["--record=r", "--skills=absent", "--", "true"],
        "either": ["--record=r"],
    }
    for words, arguments in wrong.items():
        result = site.run("run", *arguments)
        assert (result.code, words in result.err) == (2, True)


def test_a_function_that_numba_compiles_is_left_as_it_is(host):
    """Numba reads bytecode, and refuses a handler that raises again."""
    numba = """
def njit(function=None, **options):
    if function:
        print(function.__name__, function.__code__.co_names)
    return function or njit
"""
    (host.site.folder / "numba.py").write_text(numba)
    skill = """
        import numba
        from numba import njit
        @njit
        def bare(n): return n
        @numba.njit(cache=False)
        def with_options(n): return n
        def handed_over(n): return n
        fast = njit(cache=False)(handed_over)
        def handle(): return {}["key"]
    """
    done = host.run("import skill; call(skill.handle)", skill)
    assert done.stdout == "bare ()\nwith_options ()\nhanded_over ()\n"
    assert host.errors == ["KeyError: 'key'"]


def test_a_watched_function_does_not_keep_its_unloaded_module_alive(any_host):
    skill = """
        class Connection:
            def __del__(self): print("closed")
        connection = Connection()
        def handle(): return {}["key"]
    """
    code = """
        import gc, skill
        call(skill.handle)
        del skill, sys.modules["skill"]
        gc.collect()
        print("unloaded")
    """
    assert any_host.run(code, skill).stdout == "closed\nunloaded\n"
