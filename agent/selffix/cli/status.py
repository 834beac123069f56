from typing import TYPE_CHECKING

from selffix.cli.options import Json, with_settings
from selffix.cli.review import refreshed
from selffix.cli.terminal import print_json, say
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
