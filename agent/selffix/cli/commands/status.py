"""`selffix status`: show health."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from selffix.cli.options import JsonFlag, with_settings
from selffix.cli.output import print_json

if TYPE_CHECKING:
    from selffix.core.settings import Settings

_LISTED = 10


@with_settings()
def status(
    settings: "Settings",
    everything: Annotated[bool, Option("--all", help="List every skill.")] = False,
    json: JsonFlag = False,
) -> None:
    """Show the health of the sidecar and each skill, unsolved incidents and budgets."""
    from selffix.cli.display_health import show_health
    from selffix.cli.health import current_health

    shown = current_health(settings, refreshed=True)
    if json:
        print_json(shown)
    else:
        show_health(shown, None if everything else _LISTED)
