"""Each agent's transcript under the sidecar and the commands."""

import json

import pytest

from selffix.cli.commands.doctor.host import check_logs
from tests.hosts.hooks.agents.agent_bench import (
    AGENTS,
    CHAT,
    DIVIDE,
    SCRIPT,
    THERE,
    AgentBench,
    codex_event,
)
from tests.hosts.hooks.agents.test_transcripts import cell
from tests.support.site import Beats

RUN = f"python {THERE}/{SCRIPT}"
TYPO = DIVIDE.replace("print(", "pritn(")


@pytest.fixture
def bench(site):
    site.skills.rmdir()
    made = AgentBench(site.folder)
    for name in ("divide", "other"):
        site.write(f"{name}/SKILL.md", f"---\nname: {name}\ndescription: Divides.\n---\nRun it.\n")
    return made


@pytest.fixture
def start(site):
    """Start a sidecar, in place of the one before."""
    running = []

    def restart():
        for beats in running:
            beats.close()
        running[:] = [Beats(site)]
        return running[0]

    yield restart
    for beats in running:
        beats.close()


@pytest.fixture
def transcript(host, site, make_transcript):
    made = make_transcript(host)
    site.configure(host=host, log=f"{made.path.name}*")
    return made


@pytest.mark.parametrize("host", [it for it in AGENTS if it != "opencode"])
def test_a_run_that_spans_a_restart_is_seen_and_no_earlier_one_is_seen_again(
    site, bench, transcript, start, host
):
    ran = bench.run(f"{RUN} 1 0")
    transcript.add(*AGENTS[host](*ran, id="history"))
    beats = start()
    first, *rest = AGENTS[host](*ran, id="slow")
    transcript.add(*AGENTS[host](*ran), first)
    beats.beat()
    beats = start()
    transcript.add(*rest)
    beats.beat()
    assert [(it["file"], it["count"]) for it in site.incidents()] == [(SCRIPT, 2)]


@pytest.mark.parametrize("host", ["claude-code", "hermes", "openclaw"])
def test_a_run_from_before_a_swap_that_fails_after_it_is_not_laid_to_the_fix(
    site, bench, transcript, start, host
):
    site.write(SCRIPT, TYPO)
    beats, crash = start(), bench.run(f"{RUN} 1 1")
    transcript.add(*AGENTS[host](*crash))
    [fix] = beats.until(site.pending)
    call, result = AGENTS[host](*crash, id="slow")
    transcript.add(call)
    site.json("approve", fix["id"])
    transcript.add(*AGENTS[host](*bench.run(f"{RUN} 1 1"), id="good"), result)
    beats.beat()
    with beats.workspace.store.read() as tx:
        seen = {it.kind for it in tx.proposals.get(fix["id"]).observed.sightings}
    assert (site.state(fix["id"]), seen) == ("probation", {"loaded", "success-again"})


def renamed(records, old, new):
    text = json.dumps(records)
    assert old in text
    return json.loads(text.replace(old, new))


@pytest.mark.parametrize(
    ("host", "old", "new"),
    [
        ("claude-code", '"tool_use"', '"tool_call"'),
        ("claude-code", '"tool_result"', '"tool_outcome"'),
        ("claude-code", '"Bash"', '"Shell"'),
        ("claude-code", '"message"', '"body"'),
        ("codex", '"function_call"', '"tool_call"'),
        ("gemini", '"toolCalls"', '"calls"'),
        ("hermes", "exit_code", "returncode"),
        ("openclaw", '"toolCall"', '"toolUse"'),
        ("opencode", '"exit"', '"code"'),
        ("opencode", '"type": "tool"', '"type": "call"'),
    ],
)
def test_a_changed_layout_is_reported_until_a_run_is_understood_again(
    site, bench, transcript, host, old, new
):
    transcript.add(*AGENTS[host]("ls", "", 0), CHAT[host]("user", "Divide."))
    assert not complaints(site)
    transcript.add(*renamed(AGENTS[host](*bench.run(f"{RUN} 1 0"), id="c2"), old, new))
    assert complaints(site) == {"diagnose", "doctor", "status"}
    transcript.add(*AGENTS[host]("ls", "", 0, id="c3"))
    assert not complaints(site)


def complaints(site):
    """The commands that say that the log is not understood."""
    logs = [remark for _, remark in check_logs(site.settings)]
    said = {name: site.run(name) for name in ("diagnose", "status")}
    texts = {"doctor": " ".join(logs)} | {name: it.out + it.err for name, it in said.items()}
    return {name for name, text in texts.items() if "is not understood" in " ".join(text.split())}


@pytest.mark.parametrize("host", ["codex"])
@pytest.mark.parametrize(
    ("records", "understood"),
    [
        ([{"kind": "turn", "text": "Hello"}] * 2, False),
        (renamed(codex_event(RUN, "", 1), "CommandExecution", "Run"), False),
        (cell("c1", RUN, '{"exit_code":1}'), False),
        (renamed(codex_event("ls", "", 1), "CommandExecution", "Run"), True),
        ([{"type": "session_meta"}, {"type": "mode", "sessionId": "s"}] * 2, True),
        ([{"type": "call-started", "sessionId": "s", "input": {"command": RUN}}], True),
        ([CHAT["codex"]("user", RUN), *[{"type": "novelty", "text": RUN}] * 5], True),
    ],
)
def test_only_a_novelty_that_hides_something_is_reported(
    site, bench, transcript, records, understood
):
    transcript.add(*records)
    assert complaints(site) == (set() if understood else {"diagnose", "doctor", "status"})


@pytest.mark.parametrize("host", ["gemini", "openclaw"])
def test_the_sidecar_says_once_that_it_is_blind_and_probation_waits(
    site, bench, transcript, start, host
):
    site.write(SCRIPT, TYPO)
    beats = start()
    transcript.add(*AGENTS[host](*bench.run(f"{RUN} 1 1")))
    [fix] = beats.until(site.pending)
    site.json("approve", fix["id"])
    transcript.add(*[{"kind": "turn"}] * 60)
    beats.beat()
    reasons = [it["detail"] for it in site.json("status")["health"]["reasons"]]
    assert sum("is not understood" in reason for reason in reasons) == 1
    with beats.workspace.store.read() as tx:
        assert tx.proposals.get(fix["id"]).observed.blind_s > 0
    assert beats.sidecar.errors.of("listen")
    beats.skip(3600)
    assert not beats.sidecar.errors.of("listen")


@pytest.mark.parametrize("host", ["hermes"])
def test_the_commands_take_a_store_as_they_take_a_log(site, bench, transcript):
    site.write(SCRIPT, TYPO)
    transcript.add(*AGENTS["hermes"](*bench.run(f"{RUN} 1 1")))
    site.configure(log=["store.db", "absent/*.jsonl"])
    assert [status for status, _ in check_logs(site.settings)] == ["ok", "warning"]
    assert [it["file"] for it in site.json("diagnose")["incidents"]] == [SCRIPT]
    (site.folder / "draft.py").write_text(DIVIDE)
    queued = site.json("propose", "draft.py", "--file", SCRIPT, "--log", "store.db")
    assert queued["proof"] == "reproduced"


@pytest.mark.parametrize("host", AGENTS)
def test_a_backlog_is_sifted_for_the_skills_as_they_are_now(site, bench, transcript, start, host):
    beats = start()
    for number, name in enumerate(("first", "second"), 1):
        site.write(f"other/scripts/{name}.py", TYPO)
        crash = AGENTS[host](*bench.run(f"python {THERE}/other/scripts/{name}.py 1 1"), id=name)
        idle = [it for n in range(80) for it in AGENTS[host]("ls", "a", 0, id=f"{name}-{n}")]
        transcript.add(*idle[:40], *crash, *idle[40:])
        beats.skip(2)
        assert [it["count"] for it in site.incidents()] == [1] * number
