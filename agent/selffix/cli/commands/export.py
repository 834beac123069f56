"""`selffix export`: write a proposal as a patch."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from selffix.cli.commands.proposals import Id, warn_unless_a_node
from selffix.cli.options import SANDBOX, JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.review_queue import refreshed_queue
from selffix.cli.terminal import print_bytes

if TYPE_CHECKING:
    from selffix.core.settings import Settings

Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")]


@with_settings(*SANDBOX)
def export(settings: "Settings", id: Id, output: Output = None, json: JsonFlag = False) -> None:
    """Print a proposal as a patch for `git am`, with a regression test. Commits nothing."""
    from selffix.views.export.patch import patch_of

    workspace = refreshed_queue(settings).local
    warn_unless_a_node(workspace.settings)
    with workspace.store.read() as tx:
        proposal = tx.proposals.get(id)
    patch = patch_of(workspace, proposal, warn)
    if output:
        output.write_bytes(patch.mail)
    if json:
        path = str(output) if output else None
        print_json({"patch": patch.mail.decode(), "path": path, "test": patch.test})
    elif not output:
        print_bytes(patch.mail)
