"""A transcript that is sifted gives what it gives when every record is read."""

import json
import random

import pytest

from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.wanted_records import prefilter_for
from selffix.detect.logs import read_excerpts
from selffix.detect.logs.prefilter import sifting
from selffix.hosts.hooks.agents.concerns import Concerns
from selffix.skills.catalog import Catalog
from tests.hosts.hooks.agents import test_transcripts as told
from tests.hosts.hooks.agents.agent_bench import (
    AGENTS,
    CHAT,
    DIVIDE,
    HEAD,
    SCRIPT,
    THERE,
    claude_tool,
    codex,
    codex_event,
)
from tests.support import CASES
from tests.support.transcripts import SCHEMAS

REAL = CASES / "agents"
RUN = f"python {THERE}/{SCRIPT}"
CRASH = (
    'Traceback (most recent call last):\n  File "{}", line 4, in main\n'
    "    print(int(a) / int(b))\nZeroDivisionError: division by zero\n"
)
OURS, THEIRS = CRASH.format(f"{THERE}/{SCRIPT}"), CRASH.format("/work/run.py")
OF_SKILLS = [
    (f"{RUN} 1 0", OURS, 1),
    (f"{RUN} 1 1", "1.0", 0),
    (f"ls | head; cd {THERE}/divide && timeout 5 python -m scripts.run 2 0", OURS, 1),
    (f"S=ru; python {THERE}/divide/scripts/${{S}}n.py 3 0", OURS, 1),
    ("python C:\\skills\\divide\\scripts\\run.py 4 0", OURS, 1),
    (f"bash -c '{THERE}/divide/scripts/\"r\"un.py 5 0'", OURS, 1),
    (f"python '{THERE}/größe/mess en.py' 6 0", CRASH.format(f"{THERE}/größe/mess en.py"), 1),
    ("npm run split", OURS, 1),
    ("git lg --stat", "git: 'lg' is not a git command. See 'git --help'.", 1),
    ("git log --stat", "commit 1", 0),
    ("jq --old . a.json", "jq: Unknown option: --old", 2),
    ("jq . a.json", "{}", 0),
]
OF_NONE = [
    (f"cat {THERE}/{SCRIPT}", DIVIDE, 0),
    ("git status", "error: none", 0),
    ("pytest -x | tail", THEIRS, 1),
    ("python tools/sum.py", THEIRS, 1),
    ("ruff run", OURS, 0),
]
SPELLINGS = {
    "plain": lambda it: json.dumps(it, separators=(",", ":"), ensure_ascii=False),
    "escaped": lambda it: json.dumps(it, sort_keys=True).replace("/", "\\/") + "\r",
}


@pytest.fixture
def skills(bench):
    documented = "```sh\npython scripts/run.py A B\ngit lg --stat\njq --old . <file>\n```\n"
    bench.write({"divide/SKILL.md": HEAD.format("divide") + documented})
    bench.write({"größe/SKILL.md": HEAD.format("größe"), "größe/mess en.py": DIVIDE})
    return bench.root


def both_ways(skills, *logs):
    """Return the events, the logs that are not understood, and the share of records read."""
    settings = Settings(skills=skills, host="agent-skills")
    catalog, found, counts = Catalog(settings), [], []
    for prefilter in (None, prefilter_for(settings, catalog)):
        signals = [*read_excerpts([*map(str, logs)], host_of(settings).framing, prefilter)]
        diagnoser = Diagnoser(settings, catalog)
        events = [*diagnoser.read(signals)]
        found.append((events, [it.message for it in diagnoser.not_understood().values()]))
        counts.append(len(signals))
    assert found[1] == found[0]
    return *found[0], counts[1] / counts[0]


def in_a_cell(command, output, status, id):
    call, answer = told.cell(id, command, json.dumps({"exit_code": status, "output": output}))
    return [call, *codex_event(command, output, status, id=f"exec-{id}"), answer]


def told_twice(command, output, status, id):
    call, answer = codex(command, output, status, id)
    return [call, *codex_event(command, output, status, id), answer]


LAYOUTS = AGENTS | {"codex-cells": in_a_cell, "codex-events": told_twice}


def session(layout, dice, share=0.1):
    """Chat and runs, some of them side by side, and a few under an id that was used before."""
    host, records = layout if layout in CHAT else "codex", []
    for number in range(300):
        run = dice.choice(OF_SKILLS if dice.random() < share else OF_NONE)
        id = f"c{dice.randrange(number + 1) if dice.random() < 0.03 else number}"
        first, *rest = LAYOUTS[layout](*run, id=id)
        records.insert(len(records) - dice.choice((0, 0, 0, 2)), first)
        records += [*rest, CHAT[host](dice.choice(("user", "assistant")), f"{RUN}\n{OURS}")]
    return [it | {"timestamp": told.NOON_MS + 1000 * n} for n, it in enumerate(records)]


def written(folder, records, spelling="plain", name="session.jsonl"):
    lines = (it if isinstance(it, str) else SPELLINGS[spelling](it) for it in records)
    (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder / name


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_most_of_a_session_is_let_go_and_nothing_changes(skills, tmp_path, layout, spelling):
    dice = random.Random(layout + spelling)
    logs = [written(tmp_path, session(layout, dice), spelling, name) for name in "ab"]
    events, _, share = both_ways(skills, *logs)
    assert {it.incident.skill for it in events if it.incident} == {"divide", "größe"}
    assert share < 0.25


@pytest.mark.parametrize("host", SCHEMAS)
def test_sessions_that_share_a_store_are_sifted_apart(skills, make_transcript, host, monkeypatch):
    monkeypatch.setattr("selffix.detect.logs.rows._BYTES_AT_ONCE", 400_000)
    store, dice = make_transcript(host), random.Random(host)
    for pair in zip(session(host, dice), session(host, dice), strict=True):
        for name, record in zip("ab", pair, strict=True):
            store.add(record, session=name)
    events, _, share = both_ways(skills, store.path)
    assert {"failure", "success"} <= {it.kind for it in events}
    assert share < 0.4


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_call_and_its_answer_may_be_read_in_different_pieces(
    skills, tmp_path, layout, monkeypatch
):
    monkeypatch.setattr(sifting, "_BYTES_AT_ONCE", 1)
    monkeypatch.setattr("selffix.detect.logs.excerpts._CHUNK_BYTES", 20_000)
    log = written(tmp_path, session(layout, random.Random(layout), share=0.3))
    events, _, share = both_ways(skills, log)
    assert events
    assert share < 0.7


@pytest.mark.parametrize("seed", range(6))
def test_real_logs_may_be_shuffled_and_torn(tmp_path, seed):
    dice, logs = random.Random(seed), []
    for real in sorted((REAL / "logs").iterdir()):
        lines = []
        for copy in range(12):
            text = real.read_text().replace("call_", f"call{copy}_").replace("u_", f"u{copy}_")
            folder = "/scripts/" if copy % 3 == 0 else "/not_"
            lines += text.replace("_0", f"_{copy}").replace("/scripts/", folder).splitlines()
        for _ in range(5 * seed):
            line = lines.pop(dice.randrange(len(lines)))
            lines.insert(dice.randrange(len(lines)), line[: dice.choice((90, None, None))])
        logs.append(written(tmp_path, lines, name=real.name))
    events, _, share = both_ways(REAL / "skills", *logs)
    assert {it.incident.skill for it in events if it.incident} >= {"tally", "greet", "slug"}
    assert share < 0.8


def damage(value, dice):
    """Remove one thing from a JSON value, or put in its place a thing of another kind."""
    key = dice.choice([*value] if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and dice.random() < 0.8:
        damage(value[key], dice)
    elif dice.random() < 0.3:
        del value[key]
    else:
        value[key] = dice.choice([None, 7, "", "new", [], {}, [7], {"command": f"{RUN} 1 0"}])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_records_of_an_odd_shape_change_nothing(skills, tmp_path, layout, seed):
    dice = random.Random(seed)
    records = json.loads(json.dumps(session(layout, dice)))
    for record in dice.sample(records, 150):
        damage(record, dice)
    events, _, _ = both_ways(skills, written(tmp_path, records))
    assert events


def amid_idle_records(*records):
    idle = session("claude-code", random.Random(0), share=0)
    idle = json.loads(json.dumps(idle).replace('"c1"', '"idle"'))
    return [*idle[:100], *records, *idle[100:]]


@pytest.mark.parametrize(
    "records",
    [
        [
            *told.STARTED,
            *claude_tool("j", "Read", {"file_path": "/tasks/b7.output"}, "[exited with code 0]"),
        ],
        [
            *told.STARTED,
            {"type": "queue-operation", "content": told.NOTICE.format("completed", "exit code 0")},
        ],
        claude_tool("s", "Skill", {"skill": "divide"}, "Launching skill: divide"),
        [CHAT["codex"]("user", "<skill>\n<name>divide</name>\n<path>")],
        [
            {"type": "system", "cwd": f"{THERE}/divide"},
            *codex("python scripts/run.py 1 1", "", 0, "f"),
        ],
        [
            {"type": "turn_context", "payload": {"cwd": f"{THERE}/divide"}},
            *codex("scripts/run.py", "", 0, "f"),
        ],
        [{"type": "error", "level": "error", "message": f"It failed\n{OURS}"}],
    ],
)
def test_what_is_no_plain_run_is_still_read(skills, tmp_path, records):
    events, _, share = both_ways(skills, written(tmp_path, amid_idle_records(*records)))
    assert events
    assert share < 0.1


@pytest.mark.parametrize("then_runs", [False, True])
@pytest.mark.parametrize(
    "strange",
    [
        claude_tool("n", "NewShell", {"job": {"command": f"{RUN} 1 0"}}, OURS),
        [{"type": "gemini", "content": "", "steps": [{"command": f"{RUN} 1 0"}]}],
        [{"kind": "new"}] * 60,
    ],
)
def test_a_layout_is_not_understood_until_it_is_again(skills, tmp_path, strange, then_runs):
    records = amid_idle_records(*strange)[: None if then_runs else 100 + len(strange)]
    _, errors, _ = both_ways(skills, written(tmp_path, [*records, *[{"type": "summary"}] * 9]))
    assert bool(errors) != then_runs


@pytest.mark.parametrize(("runs", "matters"), [(OF_SKILLS, True), (OF_NONE, False)])
def test_only_a_command_that_may_run_a_skill_or_follow_one_matters(skills, runs, matters):
    concerns = Concerns(Catalog(Settings(skills=skills, host="codex")))
    assert [it for it, *_ in runs if concerns.may_include(it) != matters] == []
