"""What the agents' transcripts have beyond a plain call and its result."""

import json

import pytest

from selffix.detect.diagnose.grouping import summarise
from selffix.hosts.hooks.agents import outputs
from tests.detect.diagnose.bench import events_of
from tests.hosts.hooks.agents.agent_bench import (
    AGENTS,
    SCRIPT,
    THERE,
    claude_code,
    claude_tool,
    codex,
    codex_call,
    codex_event,
    codex_output,
    gemini_tool,
    hermes,
    openclaw,
    opencode,
    opencode_tool,
)
from tests.support.transcripts import SCHEMAS

RUN = f"python {THERE}/{SCRIPT}"
SKILL = "divide/SKILL.md"
NOON_MS = 1_798_545_600_000


def kinds(events):
    return [event.kind for event in events if event.kind != "loaded"]


def at(second, *records):
    return [record | {"timestamp": NOON_MS + 1000 * second} for record in records]


def cell(id, command, answer):
    code = f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}));"
    call = {"type": "custom_tool_call", "name": "exec", "input": code}
    output = {"type": "custom_tool_call_output", "output": [{"text": answer}]}
    return [{"type": "response_item", "payload": it | {"call_id": id}} for it in (call, output)]


def hermes_tool(id, name, arguments, result):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "tool_calls": [{"id": id, "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": json.dumps(result)},
    ]


@pytest.mark.parametrize("host", SCHEMAS)
def test_sessions_that_share_a_store_and_an_id_are_kept_apart(bench, make_transcript, host):
    store = make_transcript(host)
    command, output, status = bench.run(f"{RUN} 1 0")
    crash = AGENTS[host](command, "long enough to be compressed\n" * 50 + output, status)
    sessions = {"a": crash, "b": AGENTS[host](f"{RUN} 1 1", "1.0", 0), "c": crash}
    for step in range(len(crash)):
        for session, records in sessions.items():
            store.add(records[step], session=session)
    for reader in (host, "agent-skills"):
        events = events_of(bench.root, reader, store.path)
        assert kinds(events) == ["failure", "success", "failure"]
        [incident] = summarise(events).incidents
        assert (incident.line, incident.count, incident.inputs[0].args) == (4, 2, ("1", "0"))


@pytest.mark.parametrize(
    ("host", "session"),
    [
        ("hermes", f"INSERT INTO sessions VALUES ('s1', '{THERE}/other', 1)"),
        ("opencode", f"INSERT INTO session VALUES ('s1', '{THERE}/other')"),
        (
            "openclaw",
            f"""INSERT INTO transcript_events
            VALUES ('s1', 0, '{{"type": "session", "cwd": "{THERE}/other"}}', 1, NULL)""",
        ),
    ],
)
def test_a_relative_path_starts_from_its_own_sessions_folder(bench, make_transcript, host, session):
    store = make_transcript(host)
    store.db.execute(session)
    for name in ("s1", "s2"):
        store.add(*AGENTS[host]("python scripts/run.py 1 1", "1.0", 0), session=name)
    events = events_of(bench.root, host, store.path)
    assert [it.entry.file for it in events if it.kind == "success"] == ["other/scripts/run.py"]


def test_a_command_execution_is_a_run_with_its_arguments(bench):
    [incident] = bench.diagnose(codex_event(*bench.run(f"{RUN} 1 0")))
    assert (incident.file, incident.line, incident.inputs[0].args) == (SCRIPT, 4, ("1", "0"))


@pytest.mark.parametrize("slow", [False, True])
@pytest.mark.parametrize("event_first", [False, True])
def test_a_run_that_codex_tells_of_twice_counts_once(bench, slow, event_first):
    command, output, status = bench.run(f"{RUN} 1 0")
    *log, answer = codex(command, output, status)
    if slow:
        log += [codex_output("c1", "running with session ID 7", "")]
        log += [codex_call("c2", "write_stdin", session_id=7)]
        answer = codex_output("c2", "exited with code 1", output)
    [event] = codex_event(command, output, status, id="c1")
    log += [event, answer] if event_first else [answer, event]
    events = bench.read([record | {"timestamp": NOON_MS + n} for n, record in enumerate(log)])
    assert (kinds(events), events[-1].position) == (["failure"], 0)


def test_a_run_in_a_cell_is_placed_where_its_cell_began(bench):
    ran = bench.run(f"{RUN} 1 0")
    log = [
        *at(0, *cell("c1", ran[0], '{"session_id":7}')),
        *at(5, cell("c2", "sleep 9", "")[0]),
        *at(9, *codex_event(*ran, started_at_ms=NOON_MS + 1000)),
    ]
    assert [event.position for event in bench.read(log)] == [0, 0]


STARTED = claude_tool(
    "c1", "Bash", {"command": f"{RUN} 1 0"}, "Command running in background with ID: b7."
)
NOTICE = (
    "<task-notification>\n<task-id>b7</task-id>\n<tool-use-id>c1</tool-use-id>\n"
    "<output-file>/t/tasks/b7.output</output-file>\n<status>{}</status>\n"
    '<summary>Background command "x" {}</summary>\n</task-notification>'
)


@pytest.mark.parametrize(
    ("state", "summary", "told"),
    [("completed", "completed (exit code 0)", ["success"]), ("failed", "with exit code 1", [])],
)
def test_a_job_of_claude_codes_is_a_success_only_when_it_has_ended_well(
    bench, state, summary, told
):
    notice = {"type": "queue-operation", "content": NOTICE.format(state, summary)}
    assert (kinds(bench.read(STARTED)), kinds(bench.read([*STARTED, notice]))) == ([], told)


@pytest.mark.parametrize(
    ("tool", "arguments", "prefix"),
    [
        ("Read", {"file_path": "/t/tasks/b7.output"}, "12\t"),
        ("Bash", {"command": "tail -n 50 /t/tasks/b7.output"}, ""),
    ],
)
def test_a_job_of_claude_codes_has_crashed_when_its_output_says_so(bench, tool, arguments, prefix):
    lines = f"{bench.run(f'{RUN} 1 0')[1]}\n[exited with code 1]".split("\n")
    early = claude_tool("c2", tool, arguments, prefix + lines[0])
    late = claude_tool("c3", tool, arguments, "\n".join(prefix + line for line in lines))
    [incident] = bench.diagnose(STARTED + early + late)
    assert (incident.error_type, incident.line, incident.count) == ("ZeroDivisionError", 4, 1)


def test_a_job_of_geminis_is_seen_to_crash_in_its_output(bench):
    command, output, _ = bench.run(f"{RUN} 1 0")
    moved = "<untrusted_context>\nCommand moved to background (PID: 47). Output hidden."
    log = [gemini_tool("c1", "run_shell_command", {"command": command}, moved)] * 2
    for id, shown in (("c2", "working"), ("c3", output)):
        log += [gemini_tool(id, "read_background_output", {"pid": 47}, f"Full Log:\n{shown}")]
    assert [it.incident.line for it in bench.read(log) if it.kind != "loaded"] == [4]


def test_output_whose_end_claude_code_dropped_is_not_taken_for_a_refusal(bench):
    [incident] = bench.diagnose(claude_code(RUN, "a\n... [30000 characters truncated] ...\nb", 1))
    assert (incident.kind, incident.repairable) == ("runtime", False)
    assert "dropped the end" in incident.advice


def test_a_command_that_openclaw_stopped_has_timed_out(bench):
    call, result = openclaw(RUN, "start\n\nCommand timed out after 2 seconds.", 0)
    result["message"]["details"] = {"status": "failed", "exitCode": None, "timedOut": True}
    assert [(it.kind, it.summary) for it in bench.diagnose([call, result])] == [
        ("timeout", "start")
    ]


def test_a_job_of_hermes_is_followed_to_its_end(bench):
    command, output, _ = bench.run(f"{RUN} 1 0")
    job = {"session_id": "proc_1", "pid": 9}
    log = [
        *hermes_tool("c1", "terminal", {"command": command}, job | {"exit_code": 0}),
        *hermes_tool("c2", "process", job, {"status": "timeout", "output": "Trace"}),
        *hermes_tool("c3", "process", job, {"status": "exited", "exit_code": 1, "output": output}),
    ]
    assert [it.incident.line for it in bench.read(log) if it.kind != "loaded"] == [4]


@pytest.mark.parametrize(
    "log",
    [
        claude_tool("c1", "Bash", {"command": RUN}, "The user doesn't want to proceed", True),
        [opencode_tool("c1", "bash", {"command": RUN}, status="error", error="rejected")],
        opencode(RUN, "terminated command after exceeding timeout", None),
        codex_event(RUN, "", None),
        hermes(RUN, "", -1),
    ],
)
def test_a_command_that_was_refused_or_cut_off_tells_nothing(bench, log):
    assert bench.read(log) == []


def asked_for(name, answer):
    return {
        "claude-code": claude_tool("c1", "Skill", {"skill": name}, answer),
        "gemini": [gemini_tool("c1", "activate_skill", {"name": name}, answer)],
        "hermes": hermes_tool("c1", "skill_view", {"name": name}, answer),
        "opencode": [opencode_tool("c1", "skill", {"name": name}, output=answer)],
    }


@pytest.mark.parametrize(
    ("host", "answer", "told"),
    [
        ("claude-code", "Launching skill: divide", ["success"]),
        ("claude-code", "<tool_use_error>Unknown skill: divide</tool_use_error>", ["failure"]),
        ("gemini", '<activated_skill name="divide">', ["success"]),
        ("gemini", "params/name must be equal to one of the allowed values", ["failure"]),
        ("hermes", {"success": True, "name": "divide"}, ["success"]),
        ("hermes", {"success": False, "error": "Skill 'divide' not found."}, ["failure"]),
        ("opencode", '<skill_content name="divide">', ["success"]),
        ("opencode", 'Skill "divide" not found. Available skills: other', ["failure"]),
        ("opencode", "ripgrep execution failed", []),
    ],
)
def test_an_activation_shows_whether_the_skill_was_loaded(bench, host, answer, told):
    events = bench.read(asked_for("divide", answer)[host], host=host)
    assert kinds(events) == told
    assert {(it.incident or it.entry).file for it in events} <= {SKILL}
    assert bench.read(asked_for("invented", answer)[host], host=host) == []


def test_a_skill_that_codex_puts_before_the_model_was_loaded(bench):
    text = f"<skill>\n<name>divide</name>\n<path>{THERE}/{SKILL}</path>\n---"
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    events = bench.read([{"type": "response_item", "payload": message}])
    assert [(it.kind, it.entry.file) for it in events] == [("loaded", SKILL), ("success", SKILL)]


def test_a_fork_repeats_no_run_and_its_history_is_no_news(bench):
    ran = bench.run(f"{RUN} 1 0")
    first = at(0, *claude_code(*ran))
    fork = [*at(600, {"type": "queue-operation"}), *first, *at(601, *claude_code(*ran, id="c2"))]
    assert kinds(bench.read(first, fork)) == ["failure"] * 2
    assert [it.position >= 0 for it in bench.read(fork) if it.incident] == [False, True]


def test_the_copies_that_hermes_makes_of_a_compacted_session_are_no_runs(bench):
    records = hermes(*bench.run(f"{RUN} 1 0")) * 3
    seconds = [0, 1, 60, 60.000001, 90, 91]
    log = [it | {"timestamp": 1.8e9 + s} for it, s in zip(records, seconds, strict=True)]
    assert kinds(bench.read(log)) == ["failure"] * 2


def test_a_result_of_hermes_whose_output_has_another_name_is_not_understood():
    assert outputs.of_hermes('{"output": "", "exit_code": 1, "error": null}').status == 1
    assert outputs.of_hermes('{"stdout": "Traceback", "exit_code": 1, "error": null}') is None
