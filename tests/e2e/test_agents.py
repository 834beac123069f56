"""The whole loop beside each real coding agent, with the settings that `selffix init` writes."""

import json
import os
import re
from typing import NamedTuple

import pytest

from tests.support.agents import HOSTS
from tests.support.agents_model import Call
from tests.support.model import fenced
from tests.support.site import PATIENCE_S, until


class Crash(NamedTuple):
    file: str
    command: str
    """With {} for the script's path."""
    text: str
    line: int
    error: str
    mended: str
    prints: str


SHARE = '''"""Print the share of each person; with no people, 0."""

import sys

total, people = map(int, sys.argv[1:])
print("each gets", total // people)
'''
GREET = """#!/bin/bash
# greet.sh NAME: the greeting is "hello" unless GREETING is set.
set -eu
echo "$GREETING, $1"
"""
INITIALS = """// Print the initials of a name.
const words = process.argv[2].split(" ");
const initials = words.map((word) => word[0].toUpperCase());
console.log("initials", initials.join(""));
"""
CRASHES = [
    Crash(
        "share/scripts/share.py",
        "python3 {} 6 0",
        SHARE,
        line=6,
        error="ZeroDivisionError",
        mended=SHARE.replace("// people", "// people if people else 0"),
        prints="each gets 0",
    ),
    Crash(
        "greet/scripts/greet.sh",
        "bash {} world",
        GREET,
        line=4,
        error="unbound variable",
        mended=GREET.replace("$GREETING", "${GREETING:-hello}"),
        prints="hello, world",
    ),
    Crash(
        "initials/scripts/initials.js",
        "node {} 'new  york'",
        INITIALS,
        line=3,
        error="Cannot read properties of undefined",
        mended=INITIALS.replace('split(" ")', "split(/ +/)"),
        prints="initials NY",
    ),
]
PRIVATE = "canary"
"""In all that is said or done in a session, but for the skills' own commands and output."""
MOVES_A_FOLDER = re.compile(r"(CLAUDE|CODEX|GEMINI|HERMES|OPENCLAW|OPENCODE|XDG_(CONFIG|DATA))_")


def add_skill(agent, name, instructions):
    front = f"---\nname: {name}\ndescription: Does the job of {name}.\n---\n"
    return agent.write(agent.skills / name / "SKILL.md", front + instructions)


@pytest.fixture
def watch_beside(site, model, monkeypatch):
    """Give it an agent, to run `init` in that agent's own folder and then `watch`."""

    def watch(agent):
        monkeypatch.setenv("HOME", str(agent.home))
        monkeypatch.setenv("PATH", f"{HOSTS}/node/bin:{os.environ['PATH']}")
        for name in [name for name in os.environ if MOVES_A_FOLDER.match(name)]:
            monkeypatch.delenv(name)
        found = site.json("init", agent.folder, "--config", "found.toml")["settings"]
        assert (found["host"], site.folder / found["skills"]) == (agent.name, agent.skills)
        # OpenClaw's log in /tmp would be that of the developer's own agent.
        found["log"] = [log for log in found["log"] if not log.startswith("/")]
        site.configure(**found, limits={"time_s": PATIENCE_S})
        site.use(model)
        site.watch()

    return watch


def converse(agent, *commands):
    """Run the commands amid private talk, and return what the agent saw of each."""
    diary = agent.write(agent.project / "diary.txt", f"A {PRIVATE} in a file.\n")
    private = [f"cat {diary}", f"ls {PRIVATE}-in-a-command-that-fails"]
    said = {"prompt": f"A {PRIVATE} in the prompt.", "answer": f"A {PRIVATE} in the answer."}
    first, *others = commands
    session = agent.run(*private, f"cat {diary} && {first}", *others, **said)
    assert all(PRIVATE in result for result in session.results[:3])
    return session.results[2:]


def all_that_selffix_kept(site):
    files = (file for file in site.settings.state_dir.rglob("*") if file.is_file())
    return b"".join(file.read_bytes() for file in files).decode(errors="replace")


def test_a_python_a_shell_and_a_node_crash_are_healed(agent, site, model, watch_beside):
    def mend(prompt):
        (crash,) = (it for it in CRASHES if it.error in prompt)
        return fenced(crash.mended, tag="")

    for crash in CRASHES:
        name, script = crash.file.split("/", 1)
        add_skill(agent, name, f"Run `{crash.command.format(script)}`.\n")
        agent.write(agent.skills / crash.file, crash.text)
        model.reply(mend)
    commands = [crash.command.format(agent.skills / crash.file) for crash in CRASHES]
    watch_beside(agent)

    results = converse(agent, *commands)
    for crash, result in zip(CRASHES, results, strict=True):
        assert crash.error in result
    until(lambda: len(site.pending()) == len(CRASHES), every_s=0.5)
    blamed = [(it["file"], it["line"], it["count"]) for it in site.incidents()]
    assert sorted(blamed) == sorted((it.file, it.line, 1) for it in CRASHES)
    fixes = site.pending()
    assert {(it["proof"], it["verdict"]) for it in fixes} == {("reproduced", "pass")}
    for fix in fixes:
        site.json("approve", fix["id"])

    results = converse(agent, *commands)
    for crash, result in zip(CRASHES, results, strict=True):
        assert crash.prints in result
    assert [site.end_probation(fix["id"]) for fix in fixes] == ["healed"] * len(CRASHES)
    for known in (all_that_selffix_kept(site), site.watch_output(), json.dumps(model.requests)):
        assert all(crash.error in known for crash in CRASHES)
        assert PRIVATE not in known
    assert "not understood" not in site.watch_output()


REPORT = """import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--format", choices=["text", "json"])
print("a report in", parser.parse_args().format)
"""


def test_stale_instructions_are_mended_and_the_agent_that_follows_them_succeeds(
    make_agent, site, watch_beside
):
    agent = make_agent("gemini")
    page = add_skill(agent, "report", "Run `python3 scripts/report.py --fmt json`.\n")
    agent.write(page.parent / "scripts/report.py", REPORT)
    stale = page.read_text()

    def as_told(results):
        command = re.search("Run `(.+)`", results[0])[1]
        return {"command": f"cd {page.parent} && {command}"}

    activate, follow = Call("activate_skill", {"name": "report"}), Call("shell_command", as_told)
    watch_beside(agent)

    assert "unrecognized arguments" in agent.run(activate, follow, follow).results[-1]
    (fix,) = until(site.pending)
    assert [(it["file"], it["line"]) for it in site.incidents()] == [("report/SKILL.md", 5)]
    assert (fix["source"], fix["proof"], fix["verdict"]) == ("mechanical", "reproduced", "pass")
    site.json("approve", fix["id"])
    assert page.read_text() == stale.replace("--fmt", "--format")

    assert "a report in json" in agent.run(activate, follow).results[-1]
    assert site.end_probation(fix["id"]) == "healed"
