"""Look at a host's folder and guess the settings that selffix needs for it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from selffix.hosts.discover import agents, programs
from selffix.hosts.discover.layout import Layout, first_file, usual_layout

# Each gives a layout if the folder is that host's. Those with the surest signs come first.
_KNOWN_HOSTS: dict[str, Callable[[Path], Layout | None]] = {
    "appdaemon": programs.appdaemon,
    "home-assistant": programs.home_assistant,
    "errbot": programs.errbot,
    "opsdroid": programs.opsdroid,
    "ovos": programs.ovos,
    "org-agent": programs.org_agent,
    **{name: agent.recognise for name, agent in agents.AGENTS.items()},
    "agent-skills": agents.any_agent,
}


@dataclass(frozen=True)
class Discovery:
    """The host that a folder seems to hold, where it keeps things, and its Python."""

    host: str
    layout: Layout
    host_python: Path | None


def discover(folder: Path, host: str | None = None) -> Discovery:
    """Recognise the host in an absolute `folder`. Given a `host`, look for no other."""
    python = _virtualenv_python(folder)
    if host in agents.AGENTS:
        return Discovery(host, agents.AGENTS[host].layout(folder), python)
    for name, recognise in _KNOWN_HOSTS.items():
        if host in (None, name) and (layout := recognise(folder)):
            layout = (
                agents.with_other_agents(name, folder, layout) if name in agents.AGENTS else layout
            )
            return Discovery(name, layout, python)
    return Discovery(host or "python", usual_layout(folder), python)


def _virtualenv_python(folder: Path) -> Path | None:
    markers = [*folder.glob("pyvenv.cfg"), *sorted(folder.glob("*/pyvenv.cfg"))]
    return first_file(marker.parent / "bin" / "python" for marker in markers)
