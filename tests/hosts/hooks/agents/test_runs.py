import json

import pytest

from selffix.hosts.hooks.agents.transcripts import MOST_REMEMBERED
from tests.hosts.hooks.agents.agent_bench import (
    AGENTS,
    SCRIPT,
    THERE,
    codex,
    codex_call,
    codex_output,
    hermes,
)

RUN = f"python {THERE}/{SCRIPT}"
CATCH = "except Exception as e:\n    print(f'Error: {e}')\n    sys.exit(1)\n"


@pytest.mark.parametrize("host", AGENTS)
def test_a_crash_is_blamed_on_the_script_and_keeps_its_arguments(bench, host):
    ran = bench.run(f"{RUN} 1 0")
    for reader in (host, "agent-skills"):
        [incident] = bench.diagnose(AGENTS[host](*ran) + AGENTS[host](*ran, id="c2"), host=reader)
        assert (incident.skill, incident.file, incident.line) == ("divide", SCRIPT, 4)
        assert (incident.kind, incident.count, incident.repairable) == ("runtime", 2, True)
        assert [(call.function, call.args) for call in incident.inputs] == [
            ("__main__", ("1", "0"))
        ]


@pytest.mark.parametrize("host", AGENTS)
def test_a_good_run_loads_the_script_and_is_a_success(bench, host):
    events = bench.read(AGENTS[host](f"{RUN} 1 1", "0 errors, one ERROR", 0), host=host)
    assert [(it.kind, it.entry.file) for it in events] == [("loaded", SCRIPT), ("success", SCRIPT)]


@pytest.mark.parametrize(
    ("words", "output", "told"),
    [
        ("1 1", "1.0", [("success", ("1", "1"))]),
        ('"$A" 1', "1.0", [("success", None)]),
        ("sum --help", "Adds up.", []),
        ("-h", "Adds up.", []),
        ("", "Usage: run.py A B", []),
        ("1 0", "Error: cannot divide", [("failure", ("1", "0"))]),
        ("1 0", '{"error": "cannot divide"}', [("failure", ("1", "0"))]),
    ],
)
def test_exit_code_0_is_a_success_only_if_the_script_did_its_work(bench, words, output, told):
    events = bench.read(codex(f"{RUN} {words}", output, 0))
    assert [(it.kind, it.run and it.run.args) for it in events] == [("loaded", None), *told]


@pytest.mark.parametrize(
    "command",
    [
        f"cd {THERE}/divide && python scripts/run.py 1 0",
        f"DIR={THERE}/divide; python $DIR/scripts/run.py 1 0",
        f"{RUN} 1 0 2>&1 | tail -20",
        f"python {THERE}/other/scripts/run.py 1 1 && {RUN} 1 0",
    ],
)
def test_a_crash_is_found_however_the_script_was_started(bench, command):
    [incident] = bench.diagnose(codex(*bench.run(command)))
    assert (incident.file, incident.error_type) == (SCRIPT, "ZeroDivisionError")


def test_gemini_tells_its_working_folder_in_the_sessions_context(bench):
    context = "<session_context>\nHello.\n- **Workspace Directories:**\n  - /home/user/work\n- More"
    opening = {"id": "m0", "type": "user", "content": [{"text": context}]}
    [incident] = bench.diagnose([opening, *AGENTS["gemini"](*bench.run(f"{RUN} 1 0"))])
    assert incident.inputs[0].folder.rstrip("/") == "/home/user/work"


def test_a_relative_path_starts_from_the_sessions_folder_and_the_calls(bench):
    session = {"type": "session_meta", "payload": {"cwd": THERE}}
    log = [session, *codex("python scripts/run.py", "", 0, workdir="other")]
    assert {event.entry.file for event in bench.read(log)} == {"other/scripts/run.py"}


@pytest.mark.parametrize(
    ("name", "source", "kind", "line", "repairable"),
    [
        ("a.py", "x = (\n", "syntax", 1, True),
        ("a.py", "import jsno\n", "load", 1, True),
        ("a.py", "print(1 / 0)\n", "runtime", 1, True),
        ("a.py", "import pdfplumber\n", "environment", 1, False),
        ("a.py", "import os\nos.environ['NO_SUCH_KEY']\n", "environment", 2, False),
        ("a.py", "raise ConnectionRefusedError('connection refused')\n", "environment", 1, False),
        ("a.py", "raise SystemExit('usage: a.py FILE')\n", "rejection", None, False),
        ("a.py", "raise SystemExit('error: invalid API key')\n", "environment", None, False),
        ("a.sh", "true\nif true; then\nfi\n", "syntax", 3, True),
        ("a.sh", "set -u\necho $nmae\n", "runtime", 2, True),
        ("a.sh", "echo $((1 / 0))\n", "runtime", 1, True),
        ("a.sh", "true\nno-such-program\n", "environment", 2, False),
        ("a.sh", "set -u\necho $NO_SUCH_TOKEN\n", "environment", 2, False),
        ("a.sh", "set -u\necho $1\n", "rejection", 2, False),
        ("a.sh", "exit 3\n", "rejection", None, False),
    ],
)
def test_only_a_scripts_own_mistake_is_repairable(bench, name, source, kind, line, repairable):
    bench.write({f"divide/{name}": source})
    program = "python" if name.endswith(".py") else "bash"
    [incident] = bench.diagnose(codex(*bench.run(f"{program} {THERE}/divide/{name}")))
    assert (incident.file, incident.kind) == (f"divide/{name}", kind)
    assert (incident.line, incident.repairable) == (line, repairable)


@pytest.mark.parametrize("argument", ["absent.txt", "/", "~/absent.txt", "no/where | tail"])
@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "import sys\npath = sys.argv[1]\nopen(path)\n"),
        ("a.py", f"import sys\ntry:\n    open(sys.argv[1])\n{CATCH}"),
        ("a.sh", 'set -e\nread -r line < "$1"\ncat "$1"\n'),
        ("a.sh", 'n=$(cat "$1" | wc -l)\necho $((1 / n))\n'),
    ],
)
def test_a_file_that_the_caller_named_is_not_the_scripts_bug(bench, name, source, argument):
    bench.write({f"divide/{name}": source})
    program = "python" if name.endswith(".py") else "bash"
    ran = bench.run(f"{program} {THERE}/divide/{name} {argument}")
    assert "directory" in ran[1]
    assert {(it.kind, it.repairable) for it in bench.diagnose(codex(*ran))} <= {
        ("rejection", False)
    }


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "open('tempalte.txt')\n"),
        ("a.py", f"import sys\ntry:\n    open('tempalte.txt')\n{CATCH}"),
        ("a.sh", "wc -l < tempalte.txt\n"),
        ("a.sh", 'cat "$(dirname "$0")/tempalte.txt"\n'),
    ],
)
def test_a_file_that_the_script_named_is_its_bug(bench, name, source):
    bench.write({f"divide/{name}": source})
    program = "python" if name.endswith(".py") else "bash"
    [incident] = bench.diagnose(codex(*bench.run(f"{program} {THERE}/divide/{name} input.txt")))
    assert (incident.kind, incident.repairable) == ("runtime", True)


@pytest.mark.parametrize(
    ("body", "handler", "kind"),
    [
        ("1 / 0", CATCH, "runtime"),
        ("{}['unit price']", CATCH, "runtime"),
        ("[][0]", "except Exception as e:\n    sys.exit(e)", "runtime"),
        ("[][0]", "except:\n    sys.exit('Something went wrong')", "runtime"),
        ("[][0]", "except Exception:\n    traceback.print_exc()", "runtime"),
        ("[][0]", "except Exception as e:\n    sys.exit(json.dumps({'error': str(e)}))", "runtime"),
        ("os.environ['NO_SUCH']", CATCH, "environment"),
        ("os.write(os.open('/dev/full', os.O_WRONLY), b'x')", CATCH, "environment"),
        ("raise ValueError(f'{3} is not a size')", CATCH, "rejection"),
        ("sys.exit('Error: give a file')", CATCH, "rejection"),
        ("argparse.ArgumentParser().error('no')", CATCH, "rejection"),
        ("int('x')", f"{CATCH.replace('Exception', 'ValueError')}{CATCH}", "rejection"),
    ],
)
def test_a_crash_that_a_script_catches_and_prints_is_no_refusal(bench, body, handler, kind):
    source = f"import argparse, json, os, sys, traceback\ntry:\n    {body}\n{handler}\n"
    bench.write({"divide/a.py": source})
    events = bench.read(codex(*bench.run(f"python {THERE}/divide/a.py")))
    assert [it.kind for it in events] == ["loaded", "failure"]
    assert (events[1].incident.kind, events[1].incident.repairable) == (kind, kind == "runtime")


def test_a_script_without_its_execute_bit_gets_the_advice_to_set_it(bench):
    bench.write({"divide/a.sh": "#!/bin/sh\n"})
    [incident] = bench.diagnose(codex(*bench.run(f"{THERE}/divide/a.sh")))
    assert (incident.repairable, "chmod +x" in incident.advice) == (False, True)


def test_a_reader_that_stops_early_is_no_failure(bench):
    bench.write({"divide/a.py": "while True: print('row')\n"})
    ran = bench.run(f"python {THERE}/divide/a.py | head -1")
    assert "BrokenPipeError" in ran[1]
    assert bench.diagnose(codex(*ran)) == []


def test_a_script_in_another_language_gets_advice(bench):
    bench.write({"divide/a.rb": ""})
    [incident] = bench.diagnose(codex(f"ruby {THERE}/divide/a.rb", "undefined method", 1))
    assert (incident.file, incident.repairable) == ("divide/a.rb", False)


@pytest.mark.parametrize(
    "command",
    [
        "python scripts/run.py 1 0",
        "python -c 1/0",
        f"grep absent {THERE}/{SCRIPT}",
        f"{RUN} 1 1 && python -c 1/0",
        f"{RUN} 1 1 | grep absent",
    ],
)
def test_a_failure_that_is_no_skills_is_no_event(bench, command):
    bench.write({"../scripts/run.py": "1 / 0"})
    ran = bench.run(command)
    assert ran[2] == 1
    assert bench.read(codex(*ran)) == []


def test_a_traceback_that_is_only_quoted_is_no_event(bench):
    _, pasted, _ = bench.run(f"{RUN} 1 0")
    log = [
        {"type": "event_msg", "payload": {"type": "user_message", "message": pasted}},
        {"type": "user", "message": f"ERROR {pasted}"},
        {"role": "user", "content": pasted},
        {"session_id": "s", "text": pasted},
        *codex("cat old.log", pasted, 0),
    ]
    assert bench.read(log, json.dumps(log[0])[:-5]) == []


def test_a_slow_run_is_followed_to_its_end_and_dated_by_its_start(bench):
    command, output, _ = bench.run(f"{RUN} 1 0")
    log = [
        codex_call("c1", cmd=command),
        codex_output("c1", "running with session ID 7", output[:50]),
        codex_call("c2", "write_stdin", session_id=7),
        codex_output("c2", "exited with code 1", output[50:]),
    ]
    failure = bench.read(log)[-1]
    assert (failure.incident.error_type, failure.position) == ("ZeroDivisionError", 0)


def test_calls_that_never_end_are_forgotten(bench):
    calls = [codex_call(f"c{n}", cmd=RUN) for n in range(MOST_REMEMBERED + 1)]
    ends = [codex_output(id, "exited with code 0", "") for id in ("c0", "c1")]
    assert [event.kind for event in bench.read(calls + ends)] == ["loaded", "success"]


def hermes_line(output):
    preview = json.dumps({"output": output, "exit_code": 1, "error": None})[:200]
    prefix = "2026-08-01 10:00:00,123 WARNING [s1] agent.tool_executor: "
    return f"{prefix}Tool terminal returned error (0.12s): {preview}\n"


def test_hermes_cut_line_names_the_script_until_the_transcript_gives_the_cause(bench):
    ran = bench.run(f"{RUN} 1 0")
    [vague] = bench.diagnose(hermes_line(ran[1]), host="hermes")
    [exact] = bench.diagnose(hermes_line(ran[1]), hermes(*ran), host="hermes")
    assert (vague.file, vague.repairable, "transcript" in vague.advice) == (SCRIPT, False, True)
    assert (exact.error_type, exact.count) == ("ZeroDivisionError", 1)


@pytest.mark.parametrize("padding", range(0, 100, 7))
def test_no_cut_makes_a_missing_package_repairable(bench, padding):
    frame = f'  File "/{"s" * padding}/{SCRIPT}", line 1, in <module>\n    import bs4\n'
    error = "ModuleNotFoundError: No module named 'bs4'"
    line = hermes_line(f"Traceback (most recent call last):\n{frame}{error}")
    assert [(it.file, it.repairable) for it in bench.diagnose(line)] == [(SCRIPT, False)]


@pytest.mark.parametrize(
    "line", [hermes_line, lambda output: f"10:00:00 [tools] exec failed: {output}"]
)
def test_a_log_line_is_tied_to_a_skill_by_its_output_alone(bench, line):
    bench.write({"divide/a.sh": ""})
    [incident] = bench.diagnose(line(f"{THERE}/divide/a.sh: line 3: jq: command not found"))
    assert (incident.file, incident.kind) == ("divide/a.sh", "environment")
    assert bench.read(line("fatal: error: not a git repository")) == []
