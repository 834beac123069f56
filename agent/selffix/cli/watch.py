import json as jsonlib
import logging
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Option

from selffix.cli.options import REPAIR, Json, with_settings
from selffix.cli.terminal import err, plain, warn
from selffix.cli.views import told

if TYPE_CHECKING:
    from selffix.records.tickets import TrailEntry
    from selffix.settings import Settings

log = logging.getLogger("selffix")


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
        else:
            log.info("%s %s %s", entry.event, entry.proposal or entry.incident or "", told(shown))

    log.addHandler(_Terminal(public.mask))
    log.setLevel(logging.INFO)
    with watching(settings.skills):
        sidecar = Sidecar(Workspace.claim(settings), announce, from_start=from_start)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sidecar.stop())
        sidecar.run()


class _Terminal(logging.Handler):
    def __init__(self, mask: Callable[[str], str]) -> None:
        super().__init__()
        self._mask = mask
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s selffix: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else ""
        err.print(plain(self._mask(self.format(record)), style))
