"""Recognise an agent that loads SKILL.md folders, by the folder named after it."""

from dataclasses import dataclass
from pathlib import Path

from selffix.hosts.discover.layout import Layout, usual_layout

_SHARED = ".agents/skills"


@dataclass(frozen=True)
class Agent:
    """Where one coding agent keeps its skills and logs."""

    home: str
    """The name of its folder, in the user's home and in a project."""
    logs: tuple[str, ...]
    """Under its folder in the user's home, unless absolute."""
    skills: tuple[str, ...] = ("skills",)

    def recognise(self, folder: Path) -> Layout | None:
        """Return the layout, if the folder is this agent's or holds skills for it."""
        layout = self.layout(folder)
        ours = self.home in layout.skills.parts and _holds_skills(layout.skills)
        return layout if folder.name == self.home or (ours and not _is_python(folder)) else None

    def layout(self, folder: Path) -> Layout:
        """Return the layout for the agent's own folder, or for a project that it works in."""
        if folder.name == self.home:
            home, places = folder, [folder / place for place in self.skills]
        else:
            home = Path.home() / self.home
            places = [folder / self.home / place for place in self.skills]
            places += [folder / _SHARED, folder / "skills"]
        skills = next(filter(_holds_skills, places), places[0])
        return Layout(skills, tuple(home / log for log in self.logs), needs_log=False)


AGENTS = {
    "codex": Agent(".codex", ("sessions/*/*/*/rollout-*.jsonl",)),
    "gemini": Agent(".gemini", ("tmp/*/chats/*.jsonl",)),
    "openclaw": Agent(
        ".openclaw",
        ("agents/*/sessions/*.jsonl", "/tmp/openclaw/openclaw-*.log"),
        ("workspace/skills", "skills"),
    ),
    "hermes": Agent(".hermes", ("logs/errors.log", "sessions/*.jsonl")),
}


def any_agent(folder: Path) -> Layout | None:
    """Return the layout of a folder that holds SKILL.md folders, for whichever agent."""
    places = [folder / "skills"]
    if not _is_python(folder):
        places += [folder / _SHARED, *sorted(folder.glob(".*/skills"))]
    skills = next(filter(_holds_skills, places), None)
    if skills is None and any(folder.glob("*/SKILL.md")):
        skills = folder
    return Layout(skills, usual_layout(folder).logs, needs_log=False) if skills else None


def _holds_skills(folder: Path) -> bool:
    return any(folder.glob("*/SKILL.md")) or any(folder.glob("*/*/SKILL.md"))


def _is_python(folder: Path) -> bool:
    """A Python host's checkout may also hold skills for the agent that its authors code with."""
    return any(usual_layout(folder).skills.glob("*.py"))
