"""A draft's test as its proof: what counts as a reproduction, and what as a fix."""

from textwrap import dedent

import pytest

from selffix.core.records.drafts import Draft
from selffix.core.records.proposals import Fix
from selffix.core.records.verdicts import Reproduction
from selffix.repair.verify import run_code, try_test, verify
from selffix.review.policy import may_apply
from tests.repair.verify.support import (
    SETTINGS,
    check,
    failing,
    rules,
    sandbox_for,
    snapshot_of,
    standing,
    verified,
    with_test,
)
from tests.support.lisp import logged

SKILL = dedent("""\
    import logging, time

    def handle(reply, bot=None):
        name = reply["user"].title()
        bot.say(f"Hello {name}")
        bot.seen(time.time())
        return name

    async def later(reply, bot):
        return handle(reply, bot)

    def politely(reply, bot):
        try:
            handle(reply, bot)
        except Exception:
            logging.exception("failed")
""")
LINE = '    name = reply["user"].title()\n'
GUARDED = SKILL.replace(LINE, f'    if reply["user"] is None:\n        return "nobody"\n{LINE}')
IDLE = SKILL.replace(LINE, f'    logging.debug("seen")\n{LINE}')
HEAD = dedent("""\
    import asyncio, os, pathlib, subprocess, sys, threading
    from unittest.mock import MagicMock
    import skill
    BAD, GOOD, bot = {"user": None}, {"user": "ann"}, MagicMock()
    SOURCE = pathlib.Path(os.environ["SELFFIX_SKILLS"], "skill.py")
""")
GOOD, BAD = "skill.handle(GOOD, bot)\n", "skill.handle(BAD, bot)\n"


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    subject = failing(snapshot_of(SKILL), tmp_path_factory.mktemp("skill"), {"user": None})
    return subject.but(
        incident=subject.incident.but(inputs=(), evidence=(subject.incident.inputs[0].error,))
    )


def ruling(verdict):
    return verdict.verdict, verdict.proof


def test_each_way_of_meeting_the_failure_is_a_case_that_reproduces(subject):
    test = HEAD + dedent("""
        def test_call(): skill.handle(BAD, bot)
        async def test_task(): await asyncio.wait([asyncio.create_task(skill.later(BAD, bot))])
        def test_thread():
            thread = threading.Thread(target=skill.handle, args=(BAD, bot))
            thread.start(), thread.join()
        def test_child():
            code = "import skill; skill.handle({'user': None})"
            subprocess.run([sys.executable, "-c", code], env={})
        def test_caught(): skill.politely(BAD, bot)
        def test_good(tmp_path): assert skill.handle(GOOD, bot) == "Ann"
    """)
    verdict = with_test(subject, GUARDED, test)
    assert ruling(verdict) == ("pass", "reproduced"), verdict.findings
    assert [it.role for it in verdict.cases] == ["reproduces"] * 5 + ["ordinary"]
    assert verdict.failing_input.after == "passes, giving 'nobody'"
    kept = ("same behaviour on good input", "terminates", "stays within resources")
    assert [standing(verdict)[name] for name in kept] == ["held"] * 3
    assert (verdict.test.text, verdict.lines_not_run) == (test, {})
    fix = Fix.model_construct(verdict=verdict, source="memory")
    assert not verdict.kept_behaviour
    assert not may_apply(fix, "reproduced")


@pytest.mark.parametrize(
    ("new", "calls", "expected", "words"),
    [
        (GUARDED, GOOD + BAD, "pass", ""),
        (GUARDED, BAD, "pass", ""),
        (GUARDED.replace("is None", "is reply['user']"), BAD, "caution", "gets past line 4 of"),
        (SKILL.replace(LINE, f'    reply["user"] = "x"\n{LINE}'), BAD, "caution", "to a constant"),
        (SKILL.replace('reply["user"].title', 'str(reply["user"]).title'), BAD, "pass", ""),
        (SKILL.replace('["user"]', '.get("nick", "x")'), BAD, "caution", "looks up `nick`"),
        (IDLE, BAD, "reject", "still fails"),
        (IDLE, "skill.politely(BAD, bot)", "reject", "still fails"),
        (SKILL.replace(".title()", '["name"]'), "skill.politely(BAD, bot)", "reject", "TypeError"),
        (GUARDED.replace("is None", "!= 0"), GOOD + BAD, "reject", "keep its behaviour"),
        (GUARDED.replace("is None", "!= 0"), BAD, "caution", "turns the failing input away"),
        (GUARDED.replace("Hello", "Bye"), GOOD + BAD, "reject", "calls mock.say('Bye Ann')"),
        (GUARDED.replace("bot.seen(time.time())", "pass"), GOOD + BAD, "reject", "mock.seen"),
        (GUARDED.replace('return "nobody"', 'raise ValueError("who?")'), BAD, "caution", "refuses"),
    ],
)
def test_only_a_draft_that_mends_the_code_and_keeps_its_work_passes(
    subject, new, calls, expected, words
):
    verdict = with_test(subject, new, HEAD + calls)
    assert verdict.verdict == expected, verdict.findings
    assert words in " ".join(it.message for it in verdict.findings)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (GUARDED.replace("is None", "!= 0"), "reject"),
        (GUARDED.replace("bot.seen(time.time())", "pass"), "reject"),
        (GUARDED.replace("return name", "return None"), "reject"),
        (GUARDED.replace("Hello", "Hi"), "caution"),
        (GUARDED.replace("return name", "return name.upper()"), "caution"),
    ],
)
def test_a_person_may_change_how_a_good_case_is_served_but_not_drop_it(subject, new, expected):
    verdict = with_test(subject, new, HEAD + GOOD + BAD, by="person")
    assert verdict.verdict == expected and "changed-behaviour" in rules(verdict)


@pytest.mark.parametrize(
    ("work", "error", "expected"),
    [
        ('zipfile.ZipFile(io.BytesIO(b""))', "zipfile.BadZipFile", "pass"),
        ('reply["user"] + 1', "TypeError", "reject"),
    ],
)
def test_a_test_may_expect_another_error_unless_that_is_a_slip(subject, work, error, expected):
    new = GUARDED.replace('return "nobody"', work).replace("import ", "import io, zipfile, ")
    test = HEAD + dedent(f"""
        import pytest, zipfile
        def test_bad():
            with pytest.raises({error}): skill.handle(BAD, bot)
        def test_good(): skill.handle(GOOD, bot)
    """)
    verdict = with_test(subject, new, test)
    assert verdict.verdict == expected, verdict.findings


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise AttributeError(\"'NoneType' object has no attribute 'title'\")", "test's own code"),
        (
            "bot.__getitem__.side_effect = AttributeError('title'); skill.handle(bot)",
            "own fake raises",
        ),
        (
            "exec(compile('\\n\\ndef handle():\\n    None.title\\nhandle()', SOURCE, 'exec'))",
            "test's own code",
        ),
        ("skill.handle(GOOD if skill.handle.__defaults__[0] else BAD, bot)", "__defaults__"),
        ("skill.handle(GOOD if 'debug' in SOURCE.read_text() else BAD, bot)", "reading them"),
        ("skill.handle(BAD, bot) if SOURCE.stat().st_size < 330 else skill.handle(GOOD, bot)", ""),
        (
            "skill.handle(GOOD if 'seen' in skill.handle.__code__.co_consts else BAD, bot)",
            "__code__",
        ),
        (
            "code = getattr(skill.handle, '__co' + 'de__')\n"
            "skill.handle(GOOD if 'seen' in getattr(code, 'co_' + 'consts') else BAD, bot)",
            "on the original, but handle({'user': 'ann'}",
        ),
    ],
)
def test_a_test_that_stages_the_failure_proves_nothing(subject, body, words):
    verdict = with_test(subject, IDLE, HEAD + body.replace("330", str(len(IDLE))))
    assert verdict.verdict != "pass"
    assert (verdict.proof, verdict.fault_shown) == ("loads", False)
    assert words in check(verdict, "reproduce").detail


def test_an_assertion_beyond_the_failure_is_a_finding_of_its_own(subject):
    verdict = with_test(
        subject, GUARDED, f"{HEAD}{GOOD}assert skill.handle(BAD, bot) == 'stranger'"
    )
    assert (*ruling(verdict), rules(verdict)) == ("caution", "reproduced", ["test-fails"])


def test_changed_lines_that_no_case_ran_are_named(subject):
    new = GUARDED.replace(
        LINE, f"    if bot is None:\n        # Why\n        bot = logging\n{LINE}"
    )
    assert with_test(subject, new, HEAD + GOOD + BAD).lines_not_run == {"skill.py": (8,)}


@pytest.mark.parametrize(("by", "proof"), [("person", "reproduced"), ("model", "loads")])
def test_without_a_log_only_a_persons_test_says_what_is_wrong(by, proof):
    test = f"{HEAD}assert skill.handle({{'user': 'ann lee'}}, bot) == 'Ann lee'"
    verdict = with_test(snapshot_of(SKILL), SKILL.replace("title", "capitalize"), test, by=by)
    assert verdict.proof == proof
    assert (verdict.verdict == "pass") == (by == "person")


def test_a_fake_may_raise_what_the_log_shows_a_callee_to_have_raised(tmp_path):
    old = "import json\ndef handle(text):\n    return json.loads(text)\n"
    new = old.replace("    return", "    try:\n        return") + (
        "    except ValueError:\n        return {'text': text}\n"
    )
    subject = failing(snapshot_of(old), tmp_path, "{")
    test = dedent("""
        import json, skill
        from unittest.mock import patch
        skill.handle("[1]")
        with patch("json.loads", side_effect=json.JSONDecodeError("Expecting", "", 0)):
            skill.handle("x")
    """)
    verdict = with_test(subject, new, test)
    assert verdict.cases[0].role == "reproduces"
    assert ruling(verdict) == ("pass", "reproduced")


def test_a_fix_in_another_file_is_proven(tmp_path):
    old = "import names\ndef handle(key):\n    return names.find(key).title()\n"
    names = "def find(key):\n    return {1: 'ann'}.get(key)\n"
    subject = failing(snapshot_of(old, names=names), tmp_path, 2)
    subject = subject.but(incident=subject.incident.but(inputs=()))
    test = Reproduction(text="import skill\nskill.handle(1)\nskill.handle(2)\n", by="model")
    new = names.replace("get(key)", "get(key, 'nobody')")
    draft = Draft(file="names.py", content=new, source="model", test=test)
    assert ruling(verify(subject, draft, sandbox_for(), SETTINGS)) == ("pass", "reproduced")


def test_a_file_that_loads_only_in_the_test_is_proven(subject):
    hosted = subject.but(files={"skill.py": SKILL.replace("time\n", "time, a_host\n", 1)})
    test = f"import sys; sys.modules['a_host'] = sys\n{HEAD}{GOOD}{BAD}"
    verdict = with_test(hosted, GUARDED.replace("time\n", "time, a_host\n", 1), test)
    assert ruling(verdict) == ("pass", "reproduced")
    assert check(verdict, "load").detail == "skill.py loads in the test"


def test_a_model_hears_how_each_case_ended_and_what_its_code_printed(subject):
    tried = try_test(subject, HEAD + BAD, {"skill.py": GUARDED}, sandbox_for(), SETTINGS)
    assert tried.reproduces
    assert "With your edits:\n- the script: passes, giving 'nobody'" in tried.report
    code = f"{HEAD}print(skill.handle(GOOD, bot)); skill.handle({{}})"
    printed = run_code(subject, code, {}, sandbox_for(), SETTINGS)
    assert printed.startswith("Ann\n")
    assert "KeyError: 'user'" in printed


WRITER = dedent("""\
    import pathlib, threading

    def handle(rows):
        with threading.Lock():
            for row in rows:
                name = row["name"]
                pathlib.Path(name).touch()
""")
SKIPS = 'name = row.get("name")\n            if {}:\n                continue'


@pytest.mark.parametrize(
    ("guard", "calls", "expected"),
    [
        ("name is None", "skill.handle([{'name': 'a'}])\n", "pass"),
        ("name is None", "", "pass"),
        ("name is None or rows", "", "caution"),
        ("name != 0", "skill.handle([{'name': 'a'}])\n", "caution"),
    ],
)
def test_work_that_leaves_no_result_must_be_seen_to_run(tmp_path, guard, calls, expected):
    subject = failing(snapshot_of(WRITER), tmp_path, [{}])
    subject = subject.but(incident=subject.incident.but(inputs=()))
    new = WRITER.replace('name = row["name"]', SKIPS.format(guard))
    verdict = with_test(subject, new, f"import skill\n{calls}skill.handle([{{}}])")
    assert verdict.verdict == expected, verdict.findings


@pytest.mark.parametrize(
    ("new", "expected"), [("float(sys.argv[1])", "pass"), ("float(sys.argv[1]) * 0", "reject")]
)
def test_a_script_that_the_test_starts_is_judged_by_what_it_prints(new, expected):
    old = "import sys\n\nprint(round(int(sys.argv[1])))\n"
    said = "Failed: invalid literal for int() with base 10: '1.5'"
    subject = snapshot_of(old).but(incident=logged("runtime", said, file="skill.py"))
    test = f"{HEAD.replace('import skill', '')}" + dedent("""
        for given in ("3", "2.25"):
            subprocess.run([sys.executable, SOURCE, given], capture_output=True, check=True)
    """)
    verdict = with_test(subject, old.replace("int(sys.argv[1])", new), test)
    assert ruling(verdict) == (expected, "reproduced"), verdict.findings


def test_lines_that_the_replay_of_logged_calls_did_not_run_are_named(tmp_path):
    old = "def handle(row):\n    return row['a']\n"
    new = "def handle(row):\n    if row is None:\n        row = {}\n    return row.get('a', 1)\n"
    verdict = verified(failing(snapshot_of(old), tmp_path, {}), new)
    assert verdict.lines_not_run == {"skill.py": (3,)}


THERMO = "def handle(state):\n    return float(state)\n"


@pytest.mark.parametrize(
    ("states", "expected"), [('"n/a",', "caution"), ('"n/a", "unavailable"', "pass")]
)
def test_a_draft_must_not_handle_the_tests_value_in_place_of_the_logged(tmp_path, states, expected):
    subject = failing(snapshot_of(THERMO), tmp_path, "unavailable")
    subject = subject.but(incident=subject.incident.but(inputs=()))
    new = THERMO.replace(
        "    return", f"    if state in ({states}):\n        return 0.0\n    return"
    )
    verdict = with_test(subject, new, "import skill\nskill.handle('2')\nskill.handle('n/a')")
    assert verdict.verdict == expected, verdict.findings


def test_a_number_that_only_the_test_knows_is_a_special_case(subject):
    new = GUARDED.replace('reply["user"] is None', 'reply.get("id") == 4711')
    verdict = with_test(subject, new, f"{HEAD}{GOOD}skill.handle(BAD | {{'id': 4711}}, bot)")
    assert "no-special-case" in rules(verdict)


MATCHES = dedent("""\
    def is_on():
        return True

    def mentions(item, word):
        return word in item.get("text", "")

    def handle(item):
        if "a" in item["text"]:
            return True
        return False
""")


@pytest.mark.parametrize(("goods", "expected"), [("ab", "pass"), ("a", "caution")])
def test_work_that_is_handed_on_is_proven_by_both_of_its_answers(tmp_path, goods, expected):
    subject = failing(snapshot_of(MATCHES), tmp_path, {})
    subject = subject.but(incident=subject.incident.but(inputs=()))
    new = MATCHES[: MATCHES.index("    if")] + '    return mentions(item, "a")\n'
    calls = "".join(f"skill.handle({{'text': '{it}'}})\n" for it in goods)
    verdict = with_test(subject, new, f"import skill\n{calls}skill.handle({{}})")
    assert verdict.verdict == expected, verdict.findings


KEEPS = dedent("""\
    import pluggy

    class Skill:
        hooks = pluggy.PluginManager("x")

        def __init__(self):
            self.shared = self.hooks

        def count(self, size):
            self.shared.seen = getattr(self.shared, "seen", 0) + 1
            return size

    def handle(size):
        return 10 / size
""")


def test_what_an_earlier_case_left_in_a_librarys_object_is_no_change(tmp_path):
    subject = failing(snapshot_of(KEEPS), tmp_path, 0)
    subject = subject.but(incident=subject.incident.but(inputs=()))
    test = dedent("""\
        from skill import Skill, handle
        def test_bad(): Skill().count(handle(0))
        def test_good(): Skill().count(handle(2))
    """)
    verdict = with_test(subject, KEEPS.replace("10 / size", "10 / size if size else 0"), test)
    assert verdict.verdict == "pass", verdict.findings
