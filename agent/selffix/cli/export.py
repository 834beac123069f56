import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from selffix.cli.options import SANDBOX, with_settings
from selffix.cli.review import Id, refreshed
from selffix.cli.terminal import plain, warn

if TYPE_CHECKING:
    from selffix.settings import Settings

Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write it here.")]


@with_settings(*SANDBOX)
def export(settings: "Settings", id: Id, output: Output = None) -> None:
    """Print a proposal as a patch for `git am`, with a regression test. Commits nothing."""
    from selffix.export.patch import patch_of

    workspace = refreshed(settings).local
    with workspace.store.read() as ledger:
        proposal = ledger.proposals.get(id)
    patch = patch_of(workspace, proposal, warn)
    if output:
        output.write_bytes(patch)
    else:
        sys.stdout.buffer.write(
            plain(patch.decode()).plain.encode() if sys.stdout.isatty() else patch
        )
