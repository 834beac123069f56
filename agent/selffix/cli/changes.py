"""The commands that undo another's change, or a quarantine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from selffix.cli.options import SANDBOX, Json, with_settings
from selffix.cli.proposals import refreshed, reviewer
from selffix.cli.terminal import print_json, progress, say, warn
from selffix.cli.views import show_proposals

if TYPE_CHECKING:
    from selffix.core.settings import Settings


@with_settings(*SANDBOX)
def revert(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's id, or the start of it.")],
    json: Json = False,
) -> None:
    """Check the version before the change that an incident followed, and queue it for review."""
    from selffix.review import edits
    from selffix.views.public import Public

    workspace = refreshed(settings)
    with progress() as tell:
        tell("checking the version before the change")
        proposal = edits.revert(workspace, id, reviewer(), warn)
    shown = Public(workspace.settings).proposal(proposal)
    if json:
        print_json(shown)
        return
    show_proposals([shown])
    if proposal.state == "pending":
        say(f"Nothing has changed yet: `selffix approve {proposal.id}` applies it.")


@with_settings()
def release(
    settings: "Settings",
    file: Annotated[
        str, Argument(metavar="FILE", help="The skill's file in the skills folder, or its name.")
    ],
    json: Json = False,
) -> None:
    """Put a quarantined skill back as it was, and reload the host."""
    from selffix.review import quarantine
    from selffix.store.workspace import Workspace
    from selffix.views.public import Public

    workspace = Workspace.join(settings)
    released = quarantine.release(workspace, Path(file).as_posix(), reviewer())
    if released and released.problem:
        warn(Public(workspace.settings).mask(released.problem))
    if json:
        print_json({"file": released.file if released else file, "released": bool(released)})
    else:
        say(f"{released.file} is back." if released else f"{file} is in its place already.")
