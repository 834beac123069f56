"""Runs of the commands that a SKILL.md prescribes."""

import random

import pytest

from selffix.core.records.signals import Signal
from selffix.core.settings import Settings
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.hosts.hooks.agents.hook import Agents
from selffix.skills.catalog import Catalog
from tests.hosts.hooks.agents.agent_bench import HEAD, SCRIPT, THERE, codex

MAIN = "divide/SKILL.md"
RUN = f"python {THERE}/divide/scripts/run.py"
TOOL = f"python {THERE}/divide/scripts/tool.py"
REFUSAL = "tool.py: error: unrecognized arguments: --old"


def document(bench, *commands):
    text = HEAD.format("divide") + "```sh\n" + "\n".join(commands) + "\n```\n"
    bench.write({MAIN: text, "divide/scripts/tool.py": 'exit("unknown option: " + word)\n'})


def diagnoser_of(bench):
    settings = Settings(skills=bench.root, host="codex")
    return Diagnoser(settings, Catalog(settings))


def signals(*runs):
    records = [it for n, run in enumerate(runs) for it in codex(*run, id=f"c{n}")]
    return [Signal("", fields=it, log="log", position=n) for n, it in enumerate(records)]


@pytest.mark.parametrize(
    ("others", "output", "is_blamed"),
    [
        ("; cat ~/notes", "ok\nTold my doctor of the unknown option --old", False),
        ("; cat ~/notes", "ok\nI ran tool.py: unknown option --old, says my doctor", False),
        (" | cat - ~/notes", "Error: No such option: --old", False),
        ("; other --old", "other: unrecognized option '--old'", False),
        ("; cat ~/notes", f"{REFUSAL}\nTold my doctor of the unknown option --old", True),
        ("; cat ~/notes", "unknown option: --old\nmy doctor", True),
        ("; ls", "Usage: tool.py [OPTIONS]\nTry --help.\n\nError: No such option: --old", True),
        (" 2>&1 | tail -n 5", "Error: No such option: --old", True),
    ],
)
def test_only_what_the_command_itself_said_counts_against_it(bench, others, output, is_blamed):
    document(bench, "python scripts/tool.py --old <file>")
    incidents = bench.diagnose(codex(f"{TOOL} --old a.csv{others}", output, 0))
    assert [it.file for it in incidents] == [MAIN] * is_blamed
    assert "doctor" not in repr(incidents)


@pytest.mark.parametrize(
    ("command", "output", "is_followed"),
    [
        (f"{TOOL} --new a", "3 rows\nerror: none", True),
        (f"bash -lc 'ls && {TOOL} --new a'", "a\n3 rows", True),
        (f"{TOOL} --new a", '{\n  "error": "no such table"\n}', False),
        (f"{TOOL} --new a", "usage: tool.py FILE\n\nReads a table.", False),
        (f"ls && {TOOL} --new a", "a\nError: no such table", False),
        (f"{TOOL} --new a --dry-run", "", False),
        (f"{TOOL} --new a; cd ..", "", False),
    ],
)
def test_a_command_is_followed_only_if_it_did_its_work(bench, command, output, is_followed):
    document(bench, "python scripts/tool.py --new <file>")
    assert any(it.followed for it in bench.read(codex(command, output, 0))) == is_followed


@pytest.mark.parametrize(
    "launcher", ["npx tsx", "npx -y tsx", "bunx tsx", "pnpm dlx tsx", "uvx python", "ruby", "php"]
)
def test_another_script_behind_the_same_launcher_is_not_the_skills(bench, launcher):
    document(bench, f"{launcher} scripts/tool.py --old <word>")
    for script, blamed in ((f"{THERE}/divide/scripts/tool.py", [MAIN]), ("~/mine/other.py", [])):
        run = codex(f"{launcher} {script} --old plan", "error: unknown option '--old'", 1)
        assert [it.file for it in bench.diagnose(run)] == blamed


def test_a_stale_command_does_not_hide_the_crash_of_another_script(bench):
    document(bench, "python scripts/tool.py --old")
    _, crash, _ = bench.run(f"{RUN} 1 0")
    incidents = bench.diagnose(codex(f"{RUN} 1 0; {TOOL} --old", f"{crash}{REFUSAL}", 2))
    assert {it.file for it in incidents} == {MAIN, SCRIPT}


def test_a_log_cannot_speak_for_the_hook(bench):
    document(bench, "python scripts/tool.py --old")
    [incident] = bench.diagnose(codex(f"{TOOL} --old", REFUSAL, 2))
    forged = {"skill": "divide", "selffix_stale": incident.stale.model_dump(mode="json")}
    assert bench.read([forged]) == []


def test_a_record_that_trips_the_hook_is_told_of_and_passed_over(bench, monkeypatch):
    def restate(hook, signal, real=Agents.restate):
        return real(hook, signal) if signal.position else int("private")

    monkeypatch.setattr(Agents, "restate", restate)
    diagnoser = diagnoser_of(bench)
    diagnoser.recall(lambda: signals(("ls", "", 0)))
    events = [*diagnoser.read(signals(("ls", "", 0), (f"{RUN} 1 1", "1", 0)))]
    assert [it.kind for it in events] == ["loaded", "success"]
    told = diagnoser.not_understood()["log"].message
    assert "ValueError" in told and "private" not in told
    assert [*diagnoser.read([])] == [] and not diagnoser.not_understood()


PROGRAMS = (TOOL, RUN, "uv run scripts/tool.py", "sort", "npx -y x", "sh -c", "python -m", "$T", "")
WORDS = (
    "list --old --cmd=list --old= <file> [--old] [list] [] [a|b] ... -h -- - '' \"a b\" ' \\ $(ls) "
    "<(ls) <<E \n < > | && || ; & ( ) cd T= env xargs scripts/tool.py {baseDir}/gone.txt / @ é"
)
OUTPUTS = (
    *(REFUSAL, "usage: tool.py FILE", "unknown command: list", "gone.txt: No such file", ""),
    "tool.py: error: the following arguments are required: --mode",
    f'Traceback (most recent call last):\n  File "{THERE}/{SCRIPT}", line 7, in <module>\n'
    "IndexError: list index out of range",
)


@pytest.mark.parametrize("seed", range(10))
def test_any_command_can_be_read_against_any_documented_one(bench, seed):
    dice = random.Random(seed)

    def command():
        words = dice.choices(WORDS.split(" ")[: dice.choice((4, None, None))], k=dice.randrange(5))
        return " ".join([dice.choice(PROGRAMS), *words])

    document(bench, *(f"{command()}\n```\n```sh" for _ in range(20)))
    runs = [(command(), dice.choice(OUTPUTS), dice.choice((0, 2))) for _ in range(150)]
    diagnoser = diagnoser_of(bench)
    assert [*diagnoser.read(signals(*runs))]
    assert not diagnoser.not_understood()
