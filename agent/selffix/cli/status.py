"""The commands about incidents and the sidecar itself."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from selffix.cli.options import Json, with_settings
from selffix.cli.review import refreshed, reviewer
from selffix.cli.terminal import print_json, say, warn
from selffix.cli.views import show_incidents, show_proposals

if TYPE_CHECKING:
    from selffix.settings import Settings


@with_settings()
def status(settings: "Settings", json: Json = False) -> None:
    """Say whether `watch` runs, what is unsolved and why, and what was spent."""
    from selffix.public import Public
    from selffix.records.proposals import OPEN

    workspace = refreshed(settings)
    public = Public(workspace.settings)
    with workspace.store.read() as ledger:
        paused, spent = bool(ledger.values.get("paused")), ledger.spending.today()
        incidents = list(map(public.ticket, ledger.tickets.unsolved()))
        proposals = list(map(public.proposal, ledger.proposals.all(*OPEN)))
    watching = workspace.watched
    if json:
        sidecar = {"watching": watching, "paused": paused, "spent_today": spent.model_dump()}
        print_json(sidecar | {"incidents": incidents, "proposals": proposals})
        return
    say(f"`watch` is {'running' if watching else 'not running'}{', and paused' if paused else ''}.")
    say(f"The last 24 hours took {spent.calls} model calls and {spent.tokens} tokens.")
    say(f"\nUnsolved incidents: {len(incidents)}", "bold")
    show_incidents(incidents)
    say(f"\nOpen proposals: {len(proposals)}", "bold")
    show_proposals(proposals)


@with_settings()
def retry(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's id, or a proposal's.")],
    hint: Annotated[str, Option(metavar="TEXT", help="Words for the next draft.")] = "",
    json: Json = False,
) -> None:
    """Ask for another draft for an incident, with a fresh allowance."""
    from selffix import review
    from selffix.public import Public

    workspace = refreshed(settings)
    ticket = review.retry(workspace, id, reviewer(), hint)
    if ticket and not workspace.watched:
        warn("nothing is watching: the draft is made when `selffix watch` or `replay` runs")
    incidents = [Public(workspace.settings).ticket(ticket)] if ticket else []
    if json:
        print_json({"incidents": incidents})
    else:
        show_incidents(incidents)
        say("The incident has a fresh allowance.")


@with_settings()
def pause(settings: "Settings", json: Json = False) -> None:
    """Stop drafting and applying. Logs are still read, and regressions still rolled back."""
    _set_paused(settings, paused=True, json=json)


@with_settings()
def resume(settings: "Settings", json: Json = False) -> None:
    """Undo `pause`."""
    _set_paused(settings, paused=False, json=json)


def _set_paused(settings: "Settings", *, paused: bool, json: bool) -> None:
    from selffix import review
    from selffix.workspace import Workspace

    review.set_paused(Workspace.join(settings), paused, reviewer())
    print_json({"paused": paused}) if json else say("Paused." if paused else "Resumed.")
