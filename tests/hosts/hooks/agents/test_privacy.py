import json
from contextlib import closing

import pytest

from tests.hosts.hooks.agents.agent_bench import AGENTS, CHAT, SCRIPT, THERE, AgentBench, codex
from tests.hosts.hooks.agents.test_runs import hermes_line
from tests.support.canaries import Canaries
from tests.support.site import Beats

RUN = f"python {THERE}/{SCRIPT}"
CHAINED = "import json\ntry:\n    json.loads('')\nexcept ValueError:\n    {}['size']\n"
NODE = f"""\
{THERE}/divide/a.js:2
  text.toLowercase();
       ^

TypeError: text.toLowercase is not a function
    at Object.<anonymous> ({THERE}/divide/a.js:2:8)
    at Module._compile (node:internal/modules/cjs/loader:1956:14)"""


@pytest.mark.parametrize("host", AGENTS)
def test_nothing_of_a_session_but_the_skills_own_runs_is_stored_or_sent(
    site, model, inbox, make_transcript, caplog, host
):
    site.skills.rmdir()
    bench, transcript = AgentBench(site.folder), make_transcript(host)
    site.configure(host=host, log=transcript.path.name)
    canaries = Canaries(site, site.skills, model, inbox)
    caplog.set_level("DEBUG", "selffix")
    beats = Beats(site)
    transcript.add(CHAT[host]("user", canaries.chat))
    for number, command in enumerate(canaries.commands):
        ran = bench.run(command.replace("python3", "python").replace(str(site.skills), THERE))
        transcript.add(*AGENTS[host](*ran, id=f"c{number}"))
    transcript.add(CHAT[host]("assistant", canaries.chat))
    with closing(beats):
        canaries.check(beats.until, lambda: f"{caplog.text} {beats.news}")
    assert sorted(it["count"] for it in site.incidents()) == [1, 3]


@pytest.mark.parametrize(
    ("name", "source", "last_line"),
    [
        ("a.py", CHAINED, "KeyError: 'size'"),
        ("a.py", "x = (\n", "SyntaxError: '(' was never closed"),
        ("a.sh", "set -u\necho $nmae\n", "nmae: unbound variable"),
    ],
)
def test_a_compound_command_gives_the_same_error_as_the_script_alone(
    bench, name, source, last_line
):
    bench.write({f"divide/{name}": source, "../notes": "  canary: 1\nKeyError: canary\n  canary\n"})
    run = f"{'python' if name.endswith('.py') else 'bash'} {THERE}/divide/{name}"
    [alone] = bench.diagnose(codex(*bench.run(run)))
    [mixed] = bench.diagnose(codex(*bench.run(f"cat notes; {run}; cat notes; false")))
    assert (mixed.id, mixed.evidence) == (alone.id, alone.evidence)
    assert last_line in mixed.evidence[0]


def test_a_stack_of_nodes_is_cut_out_of_other_output(bench):
    bench.write({"divide/a.js": "const text = '';\n  text.toLowercase();\n"})
    command = f"cat notes; node {THERE}/divide/a.js; cat notes"
    [incident] = bench.diagnose(codex(command, f"canary\n{NODE}\n\nNode.js v26.1.0\ncanary", 0))
    assert (incident.file, incident.line) == ("divide/a.js", 2)
    assert "toLowercase is not" in incident.evidence[0]
    assert "canary" not in incident.model_dump_json()


def test_an_old_traceback_that_is_shown_before_a_good_run_is_no_failure(bench):
    bench.write({"../old.log": bench.run(f"{RUN} 1 0")[1]})
    events = bench.read(codex(*bench.run(f"cat old.log && {RUN} 1 1")))
    assert [event.kind for event in events] == ["loaded", "success"]


def test_a_log_line_without_its_command_keeps_only_the_skills_error(bench):
    bench.write({"divide/a.sh": ""})
    [incident] = bench.diagnose(hermes_line(f"canary\n{THERE}/divide/a.sh: line 3: x: bad\ncanary"))
    assert "canary" not in incident.model_dump_json()


@pytest.mark.parametrize(
    "line",
    [
        lambda said: json.dumps({"message": said, "_meta": {"logLevelName": "INFO"}}),
        lambda said: json.dumps({"type": "system", "level": "warning", "message": said}),
        lambda said: json.dumps({"kind": "turn", "text": said}),
        lambda said: json.dumps({"type": "user", "message": said})[12:],
        lambda said: f"2026-08-01 10:00:00,123 INFO agent.turn_context: turn: msg={said!r}",
        lambda said: f"2026-08-01 10:00:00,123 ERROR gateway.run: could not send {said!r}",
    ],
)
def test_chat_is_no_incident_in_an_agents_log_or_in_a_record_of_unknown_layout(bench, line):
    assert bench.read(line(f"ERROR in {SCRIPT}\n{bench.run(f'{RUN} 1 0')[1]}")) == []
