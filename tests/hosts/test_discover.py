import pytest

from selffix.hosts.discover.discovery import discover
from tests.cli.test_init import lay_out

SKILL = "---\nname: a\ndescription: Does a thing.\n---\n"
ERRBOT = (
    "\ufeffBOT_DATA_DIR = 'data'\r\nBOT_EXTRA_PLUGIN_DIR = r'bots'\r\nBOT_LOG_FILE = \"e.txt\"\r\n"
)
OPSDROID = "logging:\n  path: o.txt\nskills:\n  dance:\n  a:\n    path: mine/a\n"
ROLLOUTS = "~/.codex/sessions/*/*/*/rollout-*.jsonl"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "~"))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)


@pytest.mark.parametrize(
    ("files", "host", "skills", "log"),
    [
        ({"config.py": ERRBOT}, "errbot", "bots", "e.txt"),
        ({"config.py": "BOT_DATA_DIR = here()\n", "e.log": ""}, "errbot", "plugins", "e.log"),
        ({"configuration.yaml": OPSDROID}, "opsdroid", "mine", "o.txt"),
        (
            {"config/.HA_VERSION": "2026.2.3", "config/configuration.yaml": "light:"},
            "home-assistant",
            "config/custom_components",
            "config/home-assistant.log",
        ),
        (
            {"custom_components/a/manifest.json": "{}"},
            "home-assistant",
            "custom_components",
            "home-assistant.log",
        ),
        ({"mycroft/mycroft.conf": "{}"}, "ovos", "skills", "~/.local/state/mycroft/skills.log"),
        ({"skills/a.org": "(defskill :a)", "brain.log": ""}, "org-agent", "skills", "brain.log"),
        ({".codex/skills/a/SKILL.md": SKILL}, "codex", ".codex/skills", ROLLOUTS),
        (
            {".gemini/skills/a/SKILL.md": SKILL},
            "gemini",
            ".gemini/skills",
            "~/.gemini/tmp/*/chats/**/*.jsonl",
        ),
        (
            {".openclaw/workspace/skills/a/SKILL.md": SKILL},
            "openclaw",
            ".openclaw/workspace/skills",
            "~/.openclaw/agents/*/agent/openclaw-agent.sqlite",
        ),
        ({".agents/skills/a/SKILL.md": SKILL}, "agent-skills", ".agents/skills", None),
        ({"skills/a/SKILL.md": SKILL}, "agent-skills", "skills", None),
        ({"a/SKILL.md": SKILL}, "agent-skills", ".", None),
        ({"config.py": "DEBUG = 1", "configuration.yaml": "light: ["}, "python", "skills", None),
        ({"plugins/a.py": "", ".codex/skills/a/SKILL.md": SKILL}, "python", "plugins", None),
        ({"skills/notes.org": "* Notes"}, "python", "skills", None),
    ],
)
def test_a_host_is_known_by_its_files(tmp_path, files, host, skills, log):
    lay_out(tmp_path, files)
    found = discover(tmp_path)
    assert (found.host, found.layout.skills) == (host, tmp_path / skills)
    assert found.layout.logs[:1] == ((tmp_path / log,) if log else ())


def test_an_agents_own_folder_holds_its_logs(tmp_path):
    lay_out(tmp_path, {".hermes/skills/maths/a/SKILL.md": SKILL})
    found = discover(tmp_path / ".hermes")
    assert (found.host, found.layout.skills) == ("hermes", tmp_path / ".hermes/skills")
    assert tmp_path / ".hermes/state.db" in found.layout.logs


def test_a_named_agent_takes_the_shared_skills_folder(tmp_path):
    lay_out(tmp_path, {".agents/skills/a/SKILL.md": SKILL})
    layout = discover(tmp_path, "codex").layout
    assert (layout.skills, layout.logs) == (tmp_path / ".agents/skills", (tmp_path / ROLLOUTS,))


CLAUDE = "~/.claude/projects/**/*.jsonl"
OPENCODE = "~/.local/share/opencode/opencode.db"
OPENCLAW = "agents/*/agent/openclaw-agent.sqlite"


@pytest.mark.parametrize(
    ("variables", "folder", "host", "skills", "log"),
    [
        ({}, "~/.claude", "claude-code", "~/.claude/skills", CLAUDE),
        ({}, "~", "claude-code", "~/.claude/skills", CLAUDE),
        ({}, "work", "claude-code", "work/.claude/skills", CLAUDE),
        ({}, "work/.claude", "claude-code", "work/.claude/skills", CLAUDE),
        ({}, "~/.codex", "codex", "~/.agents/skills", ROLLOUTS),
        ({}, "~/.config/opencode", "opencode", "~/.config/opencode/skill", OPENCODE),
        ({}, "~", "opencode", "~/.config/opencode/skills", OPENCODE),
        ({}, "work", "opencode", "work/.opencode/skills", OPENCODE),
        (
            {},
            "~/.openclaw/workspace",
            "openclaw",
            "~/.openclaw/workspace/skills",
            f"~/.openclaw/{OPENCLAW}",
        ),
        ({"CLAUDE_CONFIG_DIR": "c"}, "c", "claude-code", "c/skills", "c/projects/**/*.jsonl"),
        ({"CODEX_HOME": "c"}, "w", "codex", "w/.codex/skills", "c/sessions/*/*/*/rollout-*.jsonl"),
        (
            {"GEMINI_CLI_HOME": "g"},
            "~",
            "gemini",
            "g/.gemini/skills",
            "g/.gemini/tmp/*/chats/**/*.jsonl",
        ),
        ({"HERMES_HOME": "h"}, "h", "hermes", "h/skills", "h/state.db"),
        ({"OPENCLAW_STATE_DIR": "o"}, "o", "openclaw", "o/workspace/skills", f"o/{OPENCLAW}"),
        (
            {"XDG_CONFIG_HOME": "c", "XDG_DATA_HOME": "d"},
            "c/opencode",
            "opencode",
            "c/opencode/skills",
            "d/opencode/opencode.db",
        ),
        ({"OPENCODE_DB": "my.db"}, "w", "opencode", "w/.opencode/skills", "my.db"),
    ],
)
def test_an_agent_is_found_before_it_has_a_transcript(
    tmp_path, monkeypatch, variables, folder, host, skills, log
):
    own = ("~/.claude/settings.json", "~/.codex/skills/.system/a/SKILL.md", "work/.git/HEAD")
    lay_out(tmp_path, {f"{skills}/a/SKILL.md": SKILL} | dict.fromkeys(own, SKILL))
    for name, path in variables.items():
        monkeypatch.setenv(name, str(tmp_path / path))
    for named in (None, host):
        found = discover(tmp_path / folder, named)
        assert (found.host, found.layout.skills) == (host, tmp_path / skills)
        assert found.layout.logs[0] == tmp_path / log


def test_a_named_agent_in_a_project_without_skills_takes_the_users(tmp_path):
    lay_out(tmp_path, {"~/.claude/skills/a/SKILL.md": SKILL, "work/main.py": ""})
    assert discover(tmp_path / "work", "claude-code").layout.skills == tmp_path / "~/.claude/skills"


def test_shared_skills_get_the_transcripts_of_each_installed_agent_that_loads_them(tmp_path):
    homes = ("~/.codex", "~/.config/opencode", "~/.claude")
    lay_out(tmp_path, {".agents/skills/a/SKILL.md": SKILL} | {f"{it}/x": "" for it in homes})
    assert discover(tmp_path).layout.logs == (tmp_path / ROLLOUTS, tmp_path / OPENCODE)


def test_other_agents_with_skills_in_the_folder_are_named(tmp_path):
    lay_out(tmp_path, {f"{it}/skills/a/SKILL.md": SKILL for it in (".claude", ".gemini")})
    found = discover(tmp_path)
    assert found.host == "claude-code"
    assert ["--host gemini" in note for note in found.layout.notes] == [True]


def test_an_older_release_is_read_from_its_files(tmp_path):
    lay_out(tmp_path, {"copy/skills/a/SKILL.md": SKILL, "copy/agents/main/sessions/1.jsonl": ""})
    found = discover(tmp_path / "copy")
    assert (found.host, found.layout.logs[0].parent.name) == ("openclaw", "sessions")
