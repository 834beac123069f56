"""What sets the agents apart: how each reads a SKILL.md, and where it looks for one."""

from dataclasses import dataclass
from typing import Literal

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.skills.agent_skills import readers


@dataclass(frozen=True)
class Dialect:
    """One host's way with SKILL.md files."""

    read: readers.Reader | None
    """None stands for any agent: a file must suit them all."""
    overlooks: tuple[str, ...] = ()
    """The flaws of the file's frame that are never why it drops a skill."""
    most_bytes: int | None = None
    encodings: tuple[Literal["damaged", "utf-16"], ...] = ("damaged",)
    """What it reads besides sound UTF-8."""

    hidden: str = ""
    """A pattern for the paths of the hidden folders that it looks in."""
    deepest: int | None = None
    """How many folders below the skills folder it looks."""
    looks_in_skills: bool = True
    """It finds a skill inside another skill's folder."""
    links: Literal["all", "folders", "inward"] = "all"
    """The symbolic links that it follows."""
    of_namesakes: Literal["first", "last", "either", "both", "neither"] = "both"
    """Which it takes of two skills with one name, in the order of their folders."""


DIALECTS = {
    "agent-skills": Dialect(None, hidden=".*"),
    "claude-code": Dialect(readers.claude_code, most_bytes=1_000_000, hidden="[^/]+", deepest=1),
    "codex": Dialect(
        readers.codex,
        overlooks=("space-before", "space-after"),
        encodings=(),
        hidden=r"\.system",
        deepest=6,
        links="folders",
    ),
    "gemini": Dialect(
        readers.gemini,
        overlooks=("bom", "space-after"),
        encodings=("damaged", "utf-16"),
        deepest=1,
        of_namesakes="first",
    ),
    "hermes": Dialect(
        readers.hermes,
        overlooks=("lone-cr",),
        hidden=r"(?!(?:.*/)?\.(?:hub|archive)$).*",
        of_namesakes="neither",
    ),
    "openclaw": Dialect(
        readers.openclaw,
        overlooks=("bom", "space-after", "lone-cr"),
        most_bytes=256_000,
        deepest=6,
        looks_in_skills=False,
        links="inward",
        of_namesakes="last",
    ),
    "opencode": Dialect(readers.opencode, overlooks=("bom", "space-after"), of_namesakes="either"),
}


def dialect_of(settings: Settings) -> Dialect:
    """Return the host's dialect. Raises UsageError for an unknown one."""
    name = host_of(settings).dialect
    if name not in DIALECTS:
        message = f"unknown dialect {name!r}; choose one of: {', '.join(DIALECTS)}"
        raise UsageError("unknown-dialect", message)
    return DIALECTS[name]
