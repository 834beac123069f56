from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from selffix.cli.diagnose import Logs, diagnosis_of, require_logs
from selffix.cli.options import REPAIR, Json, with_settings
from selffix.cli.terminal import err, plain, print_json, progress, say, warn
from selffix.cli.views import show_incidents, show_proposal

if TYPE_CHECKING:
    from selffix.records.incidents import Call, Incident
    from selffix.replay import Replay
    from selffix.settings import Settings

Enqueue = Annotated[bool, Option("--enqueue", help="Put the proposals in the review queue.")]


@with_settings(*REPAIR)
def replay(
    settings: "Settings", logs: Logs = None, enqueue: Enqueue = False, json: Json = False
) -> None:
    """Diagnose log excerpts, then draft and prove a fix for each incident. Changes no skill."""
    from selffix.catalog import Catalog
    from selffix.public import Public

    require_logs(settings)
    found = diagnosis_of(settings, Catalog(settings))
    due = [incident for incident in found.incidents if incident.id not in found.suspended]
    run = repair_inline(settings, due, found.calls, enqueue=enqueue)
    notes = found.suspended | run.notes
    public = Public(settings)
    proposals = list(map(public.proposal, run.proposals))
    incidents = [
        public.incident(incident) | {"note": public.mask(notes.get(incident.id, ""))}
        for incident in found.incidents
    ]
    if not json:
        show_incidents(incidents) if incidents else say("No incidents.")
    finish({"incidents": incidents}, proposals, run, json=json)


def repair_inline(
    settings: "Settings", incidents: Sequence["Incident"], calls: Sequence["Call"], *, enqueue: bool
) -> "Replay":
    from selffix.replay import Replay
    from selffix.store import Store
    from selffix.workspace import Workspace

    workspace = (
        Workspace.claim(settings) if enqueue else Workspace(settings, Store(settings.state_dir))
    )
    with progress() as tell:
        run = Replay(workspace, tell, warn, queue=enqueue)
        run.run(incidents, calls)
    return run


def finish(
    found: dict[str, object], proposals: list[dict[str, object]], run: "Replay", *, json: bool
) -> None:
    """Print the proposals. An outage is an error, but never hides those that were made."""
    outage = run.outage
    if json:
        error = {"error": {"code": outage.code, "message": outage.message}} if outage else {}
        print_json(found | {"proposals": proposals} | error)
    else:
        for proposal in proposals:
            say("")
            show_proposal(proposal)
        if any(proposal["id"] for proposal in proposals):
            say("\nQueued. `selffix approve ID` applies a proposal.")
        elif proposals:
            say("\nNo skill was changed. Add --enqueue to queue a proposal for approval.")
    if outage:
        err.print(plain(f"selffix: {outage.message}", "red"))
        raise Exit(outage.exit_code)
