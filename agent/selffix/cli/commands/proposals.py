"""`selffix queue`, `history`, `show`, `approve`, `reject`, `confirm` and `rollback`."""

import getpass
import os
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from selffix.cli.display import show_incident, show_proposal, show_proposals
from selffix.cli.options import JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.review_queue import open_queue, refreshed_queue
from selffix.cli.terminal import print_bytes, progress, say

if TYPE_CHECKING:
    from selffix.core.records.proposals import Proposal, State
    from selffix.core.settings import Settings
    from selffix.store.workspace import Workspace
    from selffix.views.review_queue import ReviewQueue

Id = Annotated[str, Argument(metavar="ID", help="A proposal's id, or the start of it.")]
Reason = Annotated[
    str, Option("--reason", "-m", metavar="TEXT", help="Why. The next draft is told.")
]
Length = Annotated[
    str | None,
    Option("--for", metavar="TIME", help="Dismiss it only for so long, such as 36h or 7d."),
]
Unfolded = Annotated[
    bool, Option("--transcript", help="Print each step of a model's investigation whole.")
]
UNGUARDED = "a regression is rolled back only while `selffix watch` runs"
UNDRAFTED = "the draft is made when `selffix watch` or `replay` runs"


@with_settings()
def queue(settings: "Settings", json: JsonFlag = False) -> None:
    """List the proposals that wait for review, the worst first."""
    _list(settings, ("pending",), "Nothing waits for review.", json=json)


@with_settings()
def history(settings: "Settings", json: JsonFlag = False) -> None:
    """List every proposal, oldest first."""
    _list(settings, (), "There have been no proposals.", json=json)


@with_settings()
def show(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="A proposal's or an incident's id.")],
    patch: Annotated[bool, Option("--patch", help="Only the diff, for `git apply`.")] = False,
    transcript: Unfolded = False,
    json: JsonFlag = False,
) -> None:
    """Show a proposal with its evidence, diff, test and checks; or show an incident."""
    from selffix.views import queries

    workspace = refreshed_queue(settings).workspace
    if not patch and queries.is_incident(workspace, id):
        shown = queries.incident(workspace, id)
        print_json(shown) if json else show_incident(shown, unfolded=transcript)
        return
    shown = queries.proposal(workspace, id)
    if json:
        print_json(shown)
    elif patch:
        print_bytes(shown["diff"].encode())
    else:
        show_proposal(shown, unfolded=transcript)


@with_settings()
def approve(settings: "Settings", id: Id, json: JsonFlag = False) -> None:
    """Swap a proposal in, reload the host and start probation."""
    from selffix.core.records.proposals import ON_TRIAL

    review_queue = open_queue(settings)
    workspace = review_queue.workspace
    with progress() as tell:
        if (
            workspace.settings.reload.model_dump(exclude_defaults=True)
            or workspace.settings.probation.checks
        ):
            tell("swapping, with the configured checks and reload")
        proposal = review_queue.approve(id, reviewer())
    if proposal.state in ON_TRIAL:
        warn_unless_watched(review_queue, UNGUARDED)
    _result(workspace, proposal, json=json)


@with_settings()
def reject(
    settings: "Settings",
    id: Id,
    reason: Reason = "",
    dismiss: Annotated[bool, Option("--dismiss", help="Dismiss its incident too.")] = False,
    length: Length = None,
    json: JsonFlag = False,
) -> None:
    """Turn a proposal down. `watch` then drafts another, within the budget."""
    from selffix.review import actions, hints

    review_queue = open_queue(settings)
    workspace = review_queue.workspace
    also = actions.Dismiss(length) if dismiss or length is not None else None
    rejected = review_queue.reject(id, reviewer(), reason, also)
    with workspace.store.read() as tx:
        if reason and also is None and not hints.has_model(workspace, tx):
            warn(f"the reason is kept for the next draft, but {hints.NO_MODEL}")
    _result(workspace, rejected, json=json)
    if also is not None and not json:
        say(f"Its incident is dismissed. `selffix retry {rejected.id}` brings it back.")


@with_settings()
def confirm(settings: "Settings", id: Id, json: JsonFlag = False) -> None:
    """Say that you have seen an applied fix work. It becomes healed, in your name."""
    review_queue = open_queue(settings)
    _result(review_queue.workspace, review_queue.confirm(id, reviewer()), json=json)


@with_settings()
def rollback(settings: "Settings", id: Id, reason: Reason = "", json: JsonFlag = False) -> None:
    """Put back the file that a proposal replaced."""
    review_queue = open_queue(settings)
    _result(review_queue.workspace, review_queue.roll_back(id, reviewer(), reason), json=json)


def reviewer() -> str:
    """Return the name under which the trail records this user's decisions."""
    from selffix.review.policy import is_reserved

    try:
        name = getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
    return f"user {name}" if is_reserved(name) else name


def warn_unless_a_node(settings: "Settings") -> None:
    """Warn that a command which reads this machine's own store is run off a fleet's nodes."""
    if settings.database and not settings.has_host:
        warn("this goes by one machine's own store, not the fleet's; run it on a node")


def warn_unless_watched(review_queue: "ReviewQueue", consequence: str) -> None:
    """Warn of the `consequence` if no sidecar is running."""
    if not review_queue.is_watched():
        warn(f"nothing is watching: {consequence}")


def _list(settings: "Settings", states: tuple["State", ...], empty: str, *, json: bool) -> None:
    from selffix.views import queries

    proposals = queries.proposals(refreshed_queue(settings).workspace, *states)
    if json:
        print_json({"proposals": proposals})
    elif proposals:
        show_proposals(proposals)
    else:
        say(empty)


def _result(workspace: "Workspace", proposal: "Proposal", *, json: bool) -> None:
    from selffix.views import queries

    shown = queries.proposal(workspace, proposal.queued_id)
    print_json(shown) if json else show_proposals([shown])
