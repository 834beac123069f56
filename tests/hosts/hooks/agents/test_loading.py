import json

import pytest

from tests.detect.diagnose.bench import events_of
from tests.hosts.hooks.agents.agent_bench import THERE, gemini_tool
from tests.support import ROOT

FILE = "divide/SKILL.md"
YAML = "invalid YAML: mapping values are not allowed in this context at line 2 column 22"
CODEX = "2026-08-01T10:00:00.123456Z ERROR codex_core::session: failed to load skill "
HERMES = "2026-08-01 10:00:00,123 WARNING [s1] agent.prompt_builder: Failed to parse skill file "
OPENCLAW = {
    "0": '{"subsystem":"skills"}',
    "1": {"source": "workspace", "filePath": f"{THERE}/{FILE}", "error": "description is required"},
    "2": "Skipping invalid skill.",
    "_meta": {"logLevelName": "WARN"},
}
SKIPPING = f"10:00:00 [skills] Skipping invalid skill: file=~/.openclaw/skills/{FILE} error="


@pytest.mark.parametrize(
    ("host", "log", "kind"),
    [
        ("codex", f"{CODEX}{THERE}/{FILE}: {YAML}", "syntax"),
        ("codex", f"⚠ C:\\Users\\A B\\.codex\\skills\\divide\\SKILL.md: {YAML}", "syntax"),
        ("codex", f"⚠ ~/.codex/skills/{FILE}: invalid YAML: missing field `name`", "load"),
        ("gemini", f"[2026-08-01T10:00:00Z] [LOG] Error parsing skill file /s/{FILE}: bad", "load"),
        ("openclaw", json.dumps(OPENCLAW), "load"),
        ("openclaw", f"{SKIPPING}invalid frontmatter: BAD_INDENT", "syntax"),
        ("hermes", f"{HERMES}{THERE}/{FILE}: 'utf-8' codec can't decode byte 0xff", "load"),
        ("agent-skills", "Validation failed for divide:\n  - Missing required field: name", "load"),
        ("agent-skills", "Validation failed for s/divide/:\n- Invalid YAML in it: x", "syntax"),
    ],
)
def test_a_load_error_is_blamed_on_its_skill(bench, host, log, kind):
    for reader in {host, "agent-skills"}:
        [incident] = bench.diagnose(log, host=reader)
        assert (incident.skill, incident.file, incident.kind) == ("divide", FILE, kind)
        assert incident.repairable


def test_wrapped_and_repeated_warnings_are_one_incident(bench):
    banner = "⚠ Skipped loading 1 skill(s) due to invalid SKILL.md files.\n\n"
    screen = (
        f"{CODEX}{THERE}/{FILE}: {YAML}\n"
        f"{banner}⚠ {THERE}/{FILE}: {YAML.replace('invalid ', 'invalid' + chr(10) + '  ')}\n\n"
        f"{banner}⚠ {THERE}/\n  {FILE}:\n  {YAML}\n\n"
        "> why is there an error?\n"
    )
    [incident] = bench.diagnose(screen, host="codex")
    assert (incident.file, incident.line, incident.summary) == (FILE, 3, YAML)


def test_a_warning_in_both_of_hermes_logs_counts_once(bench):
    line = f"{HERMES}{THERE}/{FILE}: unreadable\n"
    [incident] = bench.diagnose(line, line, host="hermes")
    assert incident.count == 1


@pytest.mark.parametrize(
    ("log", "file"),
    [
        (f"⚠ {THERE}/stranger/SKILL.md: {YAML}", None),
        ("[2026-08-01T10:00:00Z] [DEBUG] Failed to load skills from /s. The directory is", None),
        (f"{SKIPPING}symlink prefix resolves outside the root ancestry", FILE),
    ],
)
def test_a_load_error_that_no_edit_would_mend_gives_advice(bench, log, file):
    [incident] = bench.diagnose(log)
    assert (incident.file, incident.repairable, bool(incident.advice)) == (file, False, True)


def test_a_skill_that_gemini_dropped_shows_when_it_is_asked_for(bench):
    asked = [
        gemini_tool(name, "activate_skill", {"name": name}, f'Error: Skill "{name}" not found.')
        for name in ("divide", "invented")
    ]
    assert [(it.file, it.kind) for it in bench.diagnose(asked, host="gemini")] == [(FILE, "load")]


def test_a_validation_that_passes_is_a_success(bench):
    events = bench.read("Valid skill: skills/divide")
    assert [(it.kind, it.entry.file) for it in events] == [("loaded", FILE), ("success", FILE)]


def test_the_sample_log_blames_the_example_skill():
    skills, log = ROOT / "skills/agent-skills/skills", ROOT / "logs/agent-skills.log"
    [incident] = {it.incident.id: it.incident for it in events_of(skills, "codex", log)}.values()
    assert (incident.kind, incident.repairable) == ("syntax", True)
