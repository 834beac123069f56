"""`selffix review`: the queue, one proposal and one key at a time."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from selffix.cli.commands.proposals import reviewer
from selffix.cli.options import SANDBOX, JsonFlag, with_settings
from selffix.cli.output import print_json
from selffix.cli.review_queue import refreshed_queue
from selffix.cli.terminal import say
from selffix.core.errors import UsageError

if TYPE_CHECKING:
    from selffix.core.settings import Settings

First = Annotated[str | None, Argument(metavar="[ID]", help="The proposal to start with.")]


@with_settings(*SANDBOX)
def review(settings: "Settings", id: First = None, json: JsonFlag = False) -> None:
    """Step through the queue, the worst first, and decide each proposal with one key."""
    from selffix.views import queries

    if json:  # A program presses no keys, so it gets what there is to step through.
        print_json({"proposals": queries.proposals(refreshed_queue(settings).workspace, "pending")})
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        cure = "in a script, use `selffix queue` and `selffix approve ID`"
        raise UsageError("no-terminal", f"`selffix review` needs a terminal; {cure}")
    from selffix.cli.commands.review.session import ReviewSession
    from selffix.skills.catalog import Catalog

    queue = refreshed_queue(settings)
    workspace = queue.workspace
    if workspace is queue.local:
        Catalog(workspace.settings)  # Refuses a missing skills folder, as nothing can be swapped.
    first = queries.proposal(workspace, id)["id"] if id else None
    session = ReviewSession(queue, reviewer())
    try:
        session.run(first)
    finally:
        say(f"\n{session.summary()}")
