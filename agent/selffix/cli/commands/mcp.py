"""`selffix mcp`: let the user's own coding agent draft fixes."""

from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from selffix.cli.options import SANDBOX, JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.terminal import say
from selffix.core.errors import RefusedError, UsageError

if TYPE_CHECKING:
    from selffix.core.settings import Settings
    from selffix.store.workspace import Workspace

_SKILL = "selffix/SKILL.md"


@with_settings("log", *SANDBOX)
def mcp(
    settings: "Settings",
    install_skill: Annotated[
        Path | None,
        Option(metavar="DIR", help="Only put the skill that teaches the workflow in this folder."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Serve incidents and the sandbox to your coding agent, on standard input and output."""
    if install_skill:
        file = _install(install_skill.expanduser().absolute())
        print_json({"file": str(file)}) if json else say(f"Installed {file}")
        return
    if not find_spec("mcp"):
        raise UsageError("no-mcp", "`selffix mcp` needs the MCP SDK: pip install 'selffix[mcp]'")
    workspace = _workspace(settings)

    from selffix.sidecar.mcp.desk import Desk
    from selffix.sidecar.mcp.server import serve

    serve(Desk(workspace, warn))


def _workspace(settings: "Settings") -> "Workspace":
    from selffix.store.workspace import Workspace

    if "-" in settings.log:
        warn("standard input carries the protocol, and is not read as a log")
        settings = settings.but(log=tuple(log for log in settings.log if log != "-"))
    if not (settings.skills.is_dir() or settings.state):  # A store may know the folder.
        message = f"the skills folder {settings.skills.absolute()} does not exist"
        cure = "an agent starts this in a folder of its own, so give --config with a full path"
        raise UsageError("no-skills-folder", f"{message}; {cure}")
    workspace = Workspace.join_or_claim(settings)
    if workspace.settings.database:
        message = "a fleet's proposals come from its workers, so `selffix mcp` cannot serve one"
        raise RefusedError("in-a-fleet", message)
    return workspace


def _install(folder: Path) -> Path:
    text = files("selffix.sidecar.mcp").joinpath(f"skill/{_SKILL}").read_bytes()
    file = folder / _SKILL
    if file.exists() and file.read_bytes() != text:
        raise RefusedError("exists", f"{file} exists and differs; delete it to install this one")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text)
    return file
