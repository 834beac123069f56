import json as jsonlib
import signal
from typing import TYPE_CHECKING, Annotated

from typer import Option

from selffix.cli.options import REPAIR, Json, with_settings
from selffix.cli.terminal import warn

if TYPE_CHECKING:
    from selffix.records.tickets import TrailEntry
    from selffix.settings import Settings


@with_settings(*REPAIR, "auto")
def watch(
    settings: "Settings",
    from_start: Annotated[
        bool, Option("--from-start", help="Read a log that is new to selffix from its start.")
    ] = False,
    json: Json = False,
) -> None:
    """Run the sidecar: tail the logs, queue fixes, and roll back those that do harm."""
    from selffix.catalog import Catalog
    from selffix.cli.logs import log_entry, logging_to_file, logging_to_terminal
    from selffix.public import Public
    from selffix.sidecar import Sidecar
    from selffix.workspace import Workspace, watching

    Catalog(settings)  # Refuses a missing skills folder before any state is made for it.
    if not settings.log:
        warn("no log is named (--log), so only what `scan` finds will be noticed")
    if settings.auto == "parsed":
        warn("--auto never applies code that was only parsed; it will wait for `loads`")
    public = Public(settings)

    def announce(entry: "TrailEntry") -> None:
        shown = public.entry(entry)
        if json:
            print(jsonlib.dumps(shown), flush=True)
        log_entry(shown)

    with logging_to_terminal(public.mask, entries=not json), watching(settings.skills):
        workspace = Workspace.claim(settings)
        with logging_to_file(settings, public.mask):
            sidecar = Sidecar(workspace, announce, from_start=from_start)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: sidecar.stop())
            sidecar.run()
