"""`selffix replay`: repair the incidents in logs or a bundle, once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from selffix.cli.commands.diagnose import Logs, diagnosis_of, require_logs
from selffix.cli.commands.proposals import Unfolded
from selffix.cli.display import show_incidents, show_proposal
from selffix.cli.options import REPAIR, JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.terminal import err, escaped, progress, say
from selffix.core.errors import RefusedError, UsageError

if TYPE_CHECKING:
    from selffix.core.records.incidents import Call, Incident
    from selffix.core.records.verdicts import Reproduction
    from selffix.core.settings import Settings
    from selffix.sidecar.replay import ReplayRun
    from selffix.views.export.bundle import Bundle

Enqueue = Annotated[bool, Option("--enqueue", help="Put the proposals in the review queue.")]


@with_settings(*REPAIR)
def replay(
    settings: "Settings",
    logs: Logs = None,
    enqueue: Enqueue = False,
    transcript: Unfolded = False,
    json: JsonFlag = False,
) -> None:
    """Draft and prove a fix for each incident in log excerpts or a bundle. Changes no skill."""
    from selffix.skills.catalog import Catalog
    from selffix.views.export.bundle import bundle_among

    require_logs(settings)
    if bundle := bundle_among(settings.log):
        _replay_bundle(settings, bundle, enqueue=enqueue, json=json, unfolded=transcript)
        return
    found = diagnosis_of(settings, Catalog(settings))
    due = [incident for incident in found.incidents if incident.id not in found.suspended]
    run = repair_inline(settings, due, found.calls, enqueue=enqueue)
    incidents, proposals = _shown(
        settings, found.incidents, found.suspended, run, json=json, unfolded=transcript
    )
    finish({"incidents": incidents}, proposals, run, json=json, unfolded=transcript)


def _replay_bundle(
    settings: "Settings", bundle: "Bundle", *, enqueue: bool, json: bool, unfolded: bool
) -> None:
    from selffix.views.export.bundle import diff_for_original

    if enqueue:
        message = "a proposal from a bundle is never queued, as it was made from a masked copy"
        raise RefusedError("bundle-not-queued", f"{message}; leave out --enqueue")
    warn_of_its_rules(bundle)
    with bundle.unpacked(settings) as inside:
        run = repair_inline(
            inside, [bundle.incident], bundle.calls, enqueue=False, test=bundle.test
        )
        incidents, proposals = _shown(
            inside, [bundle.incident], {}, run, json=json, unfolded=unfolded
        )
    for shown, proposal in zip(proposals, run.proposals, strict=True):
        shown |= diff_for_original(proposal.fix, bundle.placeholders)
    next_step = "Take the diff to the machine that made the bundle."
    finish(
        {"incidents": incidents}, proposals, run, json=json, unfolded=unfolded, next_step=next_step
    )


def warn_of_its_rules(bundle: "Bundle") -> None:
    """Warn if a bundle changes how the gate rules."""
    if rules := bundle.settings.gate.rules:
        warn(f"the bundle sets the gate's rules: {', '.join(map('='.join, rules.items()))}")


def _shown(
    settings: "Settings",
    found: Sequence["Incident"],
    suspended: dict[str, str],
    run: "ReplayRun",
    *,
    json: bool,
    unfolded: bool,
) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """The incidents and the proposals, masked. Without `json`, the incidents are printed."""
    from selffix.views.public_json import PublicJson

    notes, public = suspended | run.notes, PublicJson(settings)
    proposals = [
        public.proposal(it) | {"transcript": public.transcript(it.fix.transcript)}
        for it in run.proposals
    ]
    incidents = [
        public.incident(incident)
        | {
            "note": public.mask(notes.get(incident.id, "")),
            "transcript": public.transcript(run.transcripts.get(incident.id, ())),
        }
        for incident in found
    ]
    if not json:
        show_incidents(incidents, unfolded=unfolded)
    return incidents, proposals


def repair_inline(
    settings: "Settings",
    incidents: Sequence["Incident"],
    calls: Sequence["Call"],
    *,
    enqueue: bool,
    test: "Reproduction | None" = None,
) -> "ReplayRun":
    """Repair the incidents in this process, showing progress, and return the finished run."""
    from selffix.sidecar.replay import ReplayRun
    from selffix.store.workspace import Workspace

    if enqueue and settings.database:
        message = "a fleet's proposals come from its workers; leave out --enqueue"
        raise UsageError("in-a-fleet", message)
    workspace = Workspace.claim(settings) if enqueue else Workspace.open(settings)
    with progress() as tell:
        run = ReplayRun(workspace, tell, warn, queue=enqueue, test=test)
        run.run(incidents, calls)
    return run


def finish(
    found: dict[str, object],
    proposals: list[dict[str, object]],
    run: "ReplayRun",
    *,
    json: bool,
    unfolded: bool = False,
    next_step: str = "Add --enqueue to queue a proposal for approval.",
) -> None:
    """Print the proposals. An outage is an error, but never hides those that were made."""
    outage = run.outage
    if json:
        error = {"error": {"code": outage.code, "message": outage.message}} if outage else {}
        print_json(found | {"proposals": proposals} | error)
    else:
        for proposal in proposals:
            say("")
            show_proposal(proposal, unfolded=unfolded)
        if any(proposal["id"] for proposal in proposals):
            say("\nQueued. `selffix approve ID` applies a proposal.")
        elif proposals:
            say(f"\nNo skill was changed. {next_step}")
    if outage:
        err.print(escaped(f"selffix: {outage.message}", "red"))
        raise Exit(outage.exit_code)
