"""Recognise an agent that loads SKILL.md folders, from its own folder or from a project."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from selffix.hosts.discover.layout import Layout, usual_layout

_SHARED = ".agents/skills"


def _path_in(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable, "").strip() or default).expanduser().absolute()


@dataclass(frozen=True)
class Agent:
    """Where one coding agent keeps its skills and transcripts."""

    name: str
    """That of its folder, in the user's home and in a project."""
    home: Callable[[], Path]
    """Its own folder, as its variables have it."""
    logs: Callable[[Path], Iterable[str | Path]]
    """Those of a home: under it, unless absolute."""
    skills: Callable[[], Iterable[str | Path]] = lambda: ("skills",)
    """Under its folder, unless absolute."""
    borrowed: tuple[str, ...] = (_SHARED,)
    """Other folders that it loads skills from, in a project and in the user's home."""
    in_projects: bool = True
    """A project may have a folder of its name too."""

    def recognise(self, folder: Path) -> Layout | None:
        """Return the layout, if the folder is this agent's or holds skills for it alone."""
        if self._is_home(folder) or folder.name == self.name:
            return self.layout(folder)
        places = self._places_in(folder / self.name)
        if folder == Path.home() or folder.is_relative_to(self.home()):
            places += self._places_in(self.home())
        ours = any(map(_holds_skills, places)) and not _is_python(folder)
        return self.layout(folder) if ours else None

    def layout(self, folder: Path) -> Layout:
        """Return the layout for the agent's own folder, or for a project that it works in."""
        home = folder if self._is_home(folder) else self.home()
        own = folder if folder == home or folder.name == self.name else folder / self.name
        places = self._places_in(home if folder == Path.home() else own)
        if own != folder:
            places += [*(folder / place for place in self.borrowed), folder / "skills"]
        places += [*self._places_in(home), *(Path.home() / place for place in self.borrowed)]
        holding = [*dict.fromkeys(filter(_holds_skills, places))]
        default = places[0] if own.is_dir() else self._places_in(home)[0]
        notes = [f"{other} holds skills too; give it a `watch` of its own" for other in holding[1:]]
        return Layout([*holding, default][0], self.logs_in(home), tuple(notes), needs_log=False)

    def logs_in(self, home: Path) -> tuple[Path, ...]:
        """Return the transcripts of one of its homes, as names and globs."""
        return tuple(home / log for log in self.logs(home))

    def _places_in(self, own: Path) -> list[Path]:
        return [own / place for place in self.skills()]

    def _is_home(self, folder: Path) -> bool:
        """Another user's home, or a copy of one, is known by its transcripts or its name."""
        if folder.resolve() == self.home().resolve():
            return True
        if any(isinstance(log, str) and any(folder.glob(log)) for log in self.logs(folder)):
            return folder.name == self.name or any(map(_holds_skills, self._places_in(folder)))
        in_a_project = self.home().is_dir() or (folder.parent / ".git").exists()
        return folder.name == self.name and not (self.in_projects and in_a_project)


def _opencode_home() -> Path:
    usual = _path_in("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
    return _path_in("OPENCODE_CONFIG_DIR", usual)


def _opencode_logs(_: Path) -> list[Path]:
    data = _path_in("XDG_DATA_HOME", Path.home() / ".local/share") / "opencode"
    return [data / (os.environ.get("OPENCODE_DB") or "opencode.db")]


def _openclaw_home() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "")
    name = ".openclaw" if profile in ("", "default") else f".openclaw-{profile}"
    return _path_in("OPENCLAW_STATE_DIR", _path_in("OPENCLAW_HOME", Path.home()) / name)


def _openclaw_skills() -> list[Path]:
    return [Path(os.environ.get("OPENCLAW_WORKSPACE_DIR") or "workspace", "skills"), Path("skills")]


def _store_or_files(home: Path, store: str, files: str) -> str:
    """An older release has written files, and no store."""
    return files if any(home.glob(files)) and not any(home.glob(store)) else store


AGENTS = {
    "claude-code": Agent(
        ".claude",
        lambda: _path_in("CLAUDE_CONFIG_DIR", Path.home() / ".claude"),
        lambda _: ["projects/**/*.jsonl"],
        borrowed=(),
    ),
    "codex": Agent(
        ".codex",
        lambda: _path_in("CODEX_HOME", Path.home() / ".codex"),
        lambda _: ["sessions/*/*/*/rollout-*.jsonl"],
    ),
    "gemini": Agent(
        ".gemini",
        lambda: _path_in("GEMINI_CLI_HOME", Path.home()) / ".gemini",
        lambda _: ["tmp/*/chats/**/*.jsonl"],  # A subagent's is in a folder of its parent.
    ),
    "opencode": Agent(
        ".opencode",
        _opencode_home,
        _opencode_logs,
        lambda: ("skills", "skill"),
        borrowed=(".claude/skills", _SHARED),
    ),
    "openclaw": Agent(
        ".openclaw",
        _openclaw_home,
        lambda home: [
            _store_or_files(
                home, "agents/*/agent/openclaw-agent.sqlite", "agents/*/sessions/*.jsonl"
            ),
            Path("/tmp/openclaw/openclaw-*.log"),
        ],
        _openclaw_skills,
        in_projects=False,
    ),
    "hermes": Agent(
        ".hermes",
        lambda: _path_in("HERMES_HOME", Path.home() / ".hermes"),
        lambda home: [_store_or_files(home, "state.db", "sessions/*.jsonl")],
        borrowed=(),
        in_projects=False,
    ),
}


def with_other_agents(name: str, folder: Path, layout: Layout) -> Layout:
    """Add a note on each other agent that the folder holds skills for."""
    others = [it for it, agent in AGENTS.items() if it != name and agent.recognise(folder)]
    notes = (f"there are skills for {it} here too; choose them with --host {it}" for it in others)
    return replace(layout, notes=(*layout.notes, *notes))


def any_agent(folder: Path) -> Layout | None:
    """Return the layout of a folder that holds SKILL.md folders, for whichever agent."""
    places = [folder / "skills"]
    if not _is_python(folder):
        places += [folder / _SHARED, *sorted(folder.glob(".*/skills"))]
    skills = next(filter(_holds_skills, places), None)
    if skills is None and any(folder.glob("*/SKILL.md")):
        skills = folder
    if skills is None:
        return None
    logs = usual_layout(folder).logs
    for agent in AGENTS.values():
        if any(map(skills.match, agent.borrowed)) and agent.home().is_dir():
            logs += agent.logs_in(agent.home())
    return Layout(skills, logs, needs_log=False)


def _holds_skills(folder: Path) -> bool:
    """Codex unpacks skills of its own into a dot folder, which are not the user's to mend."""
    return any(folder.glob("*/SKILL.md")) or any(folder.glob("[!.]*/*/SKILL.md"))


def _is_python(folder: Path) -> bool:
    """A Python host's checkout may also hold skills for the agent that its authors code with."""
    return any(usual_layout(folder).skills.glob("*.py"))
