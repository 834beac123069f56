"""The six real coding agents, each with only loopback, a scratch home and a dummy key."""

import json
import platform
import sys
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.agents_model import Call, PlannedModel

HOSTS = (ROOT / ".cache/hosts").resolve()
PORT = 8099
_URL = f"http://127.0.0.1:{PORT}"
_LINUX = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


@dataclass(frozen=True)
class Recipe:
    """How to run one agent. Paths are relative to its installation, or else to its home."""

    program: str
    arguments: tuple[str, ...]
    """Those that come before the prompt."""
    folder: str
    shell_tool: str
    skills: str = "skills"
    """In its `folder`."""
    project: str = "project"
    command_key: str = "command"
    shell_arguments: dict = field(default_factory=dict)
    """Such as keep a slow command from being put in the background."""
    env: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)


_CODEX = f"""model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "{_URL}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
"""
_GEMINI = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
}
# Without `security`, it tries to download a scanner and packages as it starts.
_HERMES = f"""model:
  default: mock
  provider: custom
  base_url: {_URL}/v1
  api_key: dummy
  context_length: 200000
security: {{allow_lazy_installs: false, tirith_enabled: false}}
"""
_OPENCLAW = {
    "models": {
        "providers": {
            "mock": {
                "baseUrl": f"{_URL}/v1",
                "apiKey": "dummy",
                "api": "openai-completions",
                "models": [{"id": "mock", "name": "mock", "contextWindow": 200_000}],
            }
        }
    },
    "agents": {"defaults": {"model": {"primary": "mock/mock"}}},
    "logging": {"file": "~/openclaw.log"},  # By default, all homes share one in /tmp.
}
_OPENCODE = {
    "model": "mock/mock",
    "autoupdate": False,
    "permission": {"bash": "allow", "external_directory": "allow"},
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{_URL}/v1", "apiKey": "dummy"},
            "models": {"mock": {"name": "mock"}},
        }
    },
}

RECIPES = {
    "claude-code": Recipe(
        f"node_modules/@anthropic-ai/claude-code-{_LINUX}/claude",
        ("--allowedTools", "Bash,Skill,mcp__selffix", "-p"),
        folder=".claude",
        shell_tool="Bash",
        env={
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": _URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
    ),
    "codex": Recipe(
        "node_modules/.bin/codex",
        ("exec", "--skip-git-repo-check", "--sandbox", "workspace-write"),
        folder=".codex",
        shell_tool="exec_command",
        command_key="cmd",
        shell_arguments={"yield_time_ms": 30_000},
        env={"MOCK_KEY": "dummy"},
        files={".codex/config.toml": _CODEX},
    ),
    "gemini": Recipe(
        "node_modules/.bin/gemini",
        ("--model", "gemini-2.5-flash", "--yolo", "-p"),
        folder=".gemini",
        shell_tool="run_shell_command",
        env={
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": _URL,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        files={".gemini/settings.json": json.dumps(_GEMINI)},
    ),
    "hermes": Recipe(
        "bin/hermes",
        ("chat", "-q"),
        folder=".hermes",
        shell_tool="terminal",
        files={".hermes/config.yaml": _HERMES},
    ),
    "openclaw": Recipe(
        "node_modules/.bin/openclaw",
        ("agent", "--local", "--agent", "main", "-m"),
        folder=".openclaw",
        skills="workspace/skills",
        shell_tool="exec",
        shell_arguments={"yieldMs": 120_000},
        project=".openclaw/workspace",
        files={".openclaw/openclaw.json": json.dumps(_OPENCLAW)},
    ),
    "opencode": Recipe(
        f"node_modules/opencode-{_LINUX}/bin/opencode",
        ("run",),
        folder=".config/opencode",
        shell_tool="bash",
        env={"OPENCODE_DISABLE_MODELS_FETCH": "1"},
        files={".config/opencode/opencode.json": json.dumps(_OPENCODE)},
    ),
}


@dataclass(frozen=True)
class Session:
    requests: list[dict]
    """What the agent sent to its model. The first lists the skills that it loaded."""
    results: list[str]
    """What it told the model of each call."""
    output: str


class Agent:
    """`name` is also the name of its host profile. It works in `project`, inside its `home`."""

    def __init__(self, name, namespace, home):
        self.name = name
        self.home = home
        self._recipe = recipe = RECIPES[name]
        self.project = home / recipe.project
        self.folder = home / recipe.folder
        self.skills = self.folder / recipe.skills
        self._program = HOSTS / name / recipe.program
        if not self._program.exists():
            pytest.fail(f"{name} is not installed; run scripts/setup --hosts", pytrace=False)
        path = f"{HOSTS}/node/bin:{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"
        self.env = {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self.env |= {"TMPDIR": str(home / "tmp"), **recipe.env}
        for folder in (self.project, self.skills, home / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        self.write(".profile", f"export PATH={path}\n")  # A login shell resets it.
        for file, text in recipe.files.items():
            self.write(file, text)
        self._namespace = namespace

    def write(self, file, text):
        """Write a file, whose path is absolute or relative to the home."""
        path = self.home / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def shell(self, command, **more):
        """A call of the agent's shell tool, with `more` arguments of that tool."""
        recipe = self._recipe
        return Call(
            recipe.shell_tool, {recipe.command_key: command} | recipe.shell_arguments | more
        )

    def run(self, *steps, prompt="Use the skills.", answer="Done.", flags=()):
        """Run one session. A step is a shell command, a `Call`, or a list of them for one turn."""
        turns = (step if isinstance(step, list) else [step] for step in steps)
        plan = [[self.shell(it) if isinstance(it, str) else it for it in turn] for turn in turns]
        with (
            self._namespace.listen(PORT) as listener,
            closing(PlannedModel(listener, self._recipe.shell_tool, plan, answer)) as model,
        ):
            output = self.command(*self._recipe.arguments, prompt, *flags)
        assert model.requests and not model.plan, output
        return Session(model.requests, model.results, output)

    def command(self, *arguments, typed=""):
        """Run the agent's program with no model, as for `mcp add`. Return all that it printed."""
        return self._namespace.run_apart([self._program, *arguments], self.project, self.env, typed)


@pytest.fixture
def make_agent(namespace, site):
    """Give it a name in `RECIPES`. The agent's home is the site's folder `home`."""
    return lambda name: Agent(name, namespace, site.folder / "home")


@pytest.fixture(params=RECIPES)
def agent(request, make_agent):
    """Each of the six in turn."""
    return make_agent(request.param)
