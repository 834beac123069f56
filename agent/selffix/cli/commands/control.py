"""`selffix open`, `retry`, `dismiss`, `pause`, `resume`, `revert` and `release`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from selffix.cli.commands.proposals import UNDRAFTED, Length, reviewer, warn_unless_watched
from selffix.cli.display import show_incidents, show_proposals
from selffix.cli.options import SANDBOX, JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.review_queue import open_queue, refreshed_queue
from selffix.cli.terminal import progress, say

if TYPE_CHECKING:
    from selffix.core.settings import Settings


@with_settings(*SANDBOX)
def open(
    settings: "Settings",
    file: Annotated[str, Option(metavar="REL", help="The skill's file, in the skills folder.")],
    says: Annotated[str, Option(metavar="TEXT", help="What it answers, and what it should.")],
    test: Annotated[
        Path | None, Option(metavar="FILE", help="A pytest module or a script that it fails.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Report a wrong answer that raised nothing. Only with a test can its fix be proven."""
    from selffix.review.reports import open_report
    from selffix.skills.catalog import read_text
    from selffix.store.workspace import Workspace
    from selffix.views.public_json import PublicJson

    workspace = Workspace.join_or_claim(settings)
    text = read_text(test, str(test)) if test else None
    with progress() as tell:
        if test:
            tell(f"trying the test on {file}")
        ticket = open_report(workspace, file, says, text, reviewer(), warn)
    if not workspace.watched:
        warn("nothing is watching: the draft is made when `selffix watch` runs")
    incidents = [PublicJson(workspace.settings).ticket(ticket)]
    print_json({"incidents": incidents}) if json else show_incidents(incidents)


@with_settings()
def retry(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's id, or a proposal's.")],
    hint: Annotated[str, Option(metavar="TEXT", help="Advice for the next draft.")] = "",
    json: JsonFlag = False,
) -> None:
    """Ask for another draft, with a fresh allowance; or bring back a dismissed incident."""
    from selffix.review import actions
    from selffix.views.public_json import PublicJson

    queue = refreshed_queue(settings)
    workspace = queue.workspace
    ticket = actions.retry(workspace, id, reviewer(), hint)
    drafts = ticket is None or ticket.incident.repairable
    if ticket and drafts:
        warn_unless_watched(queue, UNDRAFTED)
    incidents = [PublicJson(workspace.settings).ticket(ticket)] if ticket else []
    if json:
        print_json({"incidents": incidents})
    else:
        if incidents:
            show_incidents(incidents)
        say("The incident has a fresh allowance." if drafts else "It is no longer dismissed.")


@with_settings()
def dismiss(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's id.")],
    length: Length = None,
    reason: Annotated[str, Option("--reason", "-m", metavar="TEXT", help="Why.")] = "",
    json: JsonFlag = False,
) -> None:
    """Put an incident aside, for a time or for good. `retry` brings it back."""
    from selffix.views.public_json import PublicJson

    queue = refreshed_queue(settings)
    ticket = queue.dismiss(id, reviewer(), reason, length)
    incidents = [PublicJson(queue.workspace.settings).ticket(ticket)]
    if json:
        print_json({"incidents": incidents})
    else:
        show_incidents(incidents)
        say(f"It is still counted. `selffix retry {ticket.incident.id}` brings it back.")


@with_settings()
def pause(settings: "Settings", json: JsonFlag = False) -> None:
    """Stop drafting and applying. Logs are still read, and regressions still rolled back."""
    _set_paused(settings, paused=True, json=json)


@with_settings()
def resume(settings: "Settings", json: JsonFlag = False) -> None:
    """Draft and apply again after `pause`."""
    _set_paused(settings, paused=False, json=json)


def _set_paused(settings: "Settings", *, paused: bool, json: bool) -> None:
    from selffix.review import actions

    actions.set_paused(open_queue(settings).workspace, paused, reviewer())
    print_json({"paused": paused}) if json else say("Paused." if paused else "Resumed.")


@with_settings(*SANDBOX)
def revert(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's id, or the start of it.")],
    json: JsonFlag = False,
) -> None:
    """Check the version before the change that an incident followed, and queue it for review."""
    from selffix.views.public_json import PublicJson

    queue = refreshed_queue(settings)
    with progress() as tell:
        tell("checking the version before the change")
        proposal = queue.revert(id, reviewer(), warn)
    shown = PublicJson(queue.workspace.settings).proposal(proposal)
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
    json: JsonFlag = False,
) -> None:
    """Put a quarantined skill back as it was, and reload the host."""
    from selffix.review import quarantine
    from selffix.store.workspace import Workspace
    from selffix.views.public_json import PublicJson

    workspace = Workspace.join(settings)
    released = quarantine.release(workspace, Path(file).as_posix(), reviewer())
    if released and released.problem:
        warn(PublicJson(workspace.settings).mask(released.problem))
    if json:
        print_json({"file": released.file if released else file, "released": bool(released)})
    else:
        say(f"{released.file} is back." if released else f"{file} is in its place already.")
