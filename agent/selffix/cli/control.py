"""The commands that steer the sidecar."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from selffix.cli.options import Json, with_settings
from selffix.cli.proposals import UNDRAFTED, joined, refreshed, reviewer, unless_watched
from selffix.cli.terminal import print_json, say
from selffix.cli.views import show_incidents

if TYPE_CHECKING:
    from selffix.core.settings import Settings


@with_settings()
def retry(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's id, or a proposal's.")],
    hint: Annotated[str, Option(metavar="TEXT", help="Words for the next draft.")] = "",
    json: Json = False,
) -> None:
    """Ask for another draft for an incident, with a fresh allowance."""
    from selffix.review import actions
    from selffix.views.public import Public

    workspace = refreshed(settings)
    ticket = actions.retry(workspace, id, reviewer(), hint)
    if ticket:
        unless_watched(workspace, UNDRAFTED)
    incidents = [Public(workspace.settings).ticket(ticket)] if ticket else []
    if json:
        print_json({"incidents": incidents})
    else:
        if incidents:
            show_incidents(incidents)
        say("The incident has a fresh allowance.")


@with_settings()
def dismiss(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's id.")],
    reason: Annotated[str, Option(metavar="TEXT", help="For the audit trail.")] = "",
    json: Json = False,
) -> None:
    """Close an incident that you know to be over. It opens again if it recurs."""
    from selffix.review import actions
    from selffix.views.public import Public

    workspace = refreshed(settings)
    incidents = [
        Public(workspace.settings).ticket(actions.dismiss(workspace, id, reviewer(), reason))
    ]
    print_json({"incidents": incidents}) if json else show_incidents(incidents)


@with_settings()
def pause(settings: "Settings", json: Json = False) -> None:
    """Stop drafting and applying. Logs are still read, and regressions still rolled back."""
    _set_paused(settings, paused=True, json=json)


@with_settings()
def resume(settings: "Settings", json: Json = False) -> None:
    """Undo `pause`."""
    _set_paused(settings, paused=False, json=json)


def _set_paused(settings: "Settings", *, paused: bool, json: bool) -> None:
    from selffix.review import actions

    actions.set_paused(joined(settings), paused, reviewer())
    print_json({"paused": paused}) if json else say("Paused." if paused else "Resumed.")
