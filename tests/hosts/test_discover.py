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
            "~/.gemini/tmp/*/chats/*.jsonl",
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
