"""`selffix watch`: run the sidecar."""

import json as jsonlib
import signal
import sys
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from selffix.cli.options import REPAIR, JsonFlag, with_settings
from selffix.cli.output import warn
from selffix.cli.review_queue import queue_of
from selffix.cli.terminal import err, escaped
from selffix.core.errors import SelffixError

if TYPE_CHECKING:
    from selffix.core.records.tickets import TrailEntry
    from selffix.core.settings import Settings
    from selffix.views.web.server import Server


@with_settings(*REPAIR, "auto", "listen")
def watch(
    settings: "Settings",
    from_start: Annotated[
        bool, Option("--from-start", help="Read a log that is new to selffix from its start.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Run the sidecar: tail the logs, queue fixes, and roll back those that do harm."""
    from selffix.cli.own_log import log_entry, logging_to_file, logging_to_terminal
    from selffix.core.masking import credentials
    from selffix.core.masking.files import secrets_on_disk
    from selffix.sidecar.heartbeat import Sidecar
    from selffix.skills.catalog import Catalog
    from selffix.store.watch_lock import WatchLock
    from selffix.store.workspace import Workspace
    from selffix.views.public_json import PublicJson

    Catalog(settings)  # Refuses a missing skills folder before any state is made for it.
    if not settings.log:
        warn("no log is named (--log), so only what `scan` finds will be noticed")
    if settings.auto == "parsed":
        warn("--auto never applies code that was only parsed; it will wait for `loads`")
    needs_token = settings.listen and not (credentials.operator_token() or settings.web.tokens_file)
    generated = credentials.generate_token() if needs_token else None
    token = credentials.operator_token()
    secrets_on_disk(settings)  # Remembered, in case one is replaced before a log repeats it.

    def mask(text: str) -> str:
        return PublicJson(settings).mask(text)  # Made anew, as the secrets files may change.

    def announce(entry: "TrailEntry") -> None:
        with workspace.store.read() as tx:
            ticket = tx.tickets.get(entry.incident or "")
        shown = PublicJson(settings).entry(entry, ticket)
        if json:
            print(jsonlib.dumps(shown), flush=True)
        log_entry(shown)

    with ExitStack() as held:
        held.enter_context(logging_to_terminal(mask, entries=not json))
        lock = held.enter_context(WatchLock(settings.skills))
        if settings.listen:
            from selffix.views.web.server import Server, bind, with_port

            listener = held.enter_context(bind(settings.listen))
            settings = settings.but(listen=with_port(settings.listen, listener))
        if sys.platform != "darwin":  # Its SQLite crashes in a forked child.
            _migrate_apart(settings)
        workspace = Workspace.claim(settings)
        settings = workspace.settings
        held.enter_context(lock.in_state(settings.state_dir))
        held.enter_context(logging_to_file(settings, mask))
        server = Server(queue_of(workspace), listener, token) if settings.listen else None
        sidecar = Sidecar(workspace, announce, from_start=from_start)
        held.enter_context(lock.following(sidecar.stop))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sidecar.stop())
        if server:
            _introduce(held.enter_context(server), generated)
        sidecar.run()


def _migrate_apart(settings: "Settings") -> None:
    """In a child, or Alembic's 12 MB would stay for good. Call it before any thread."""
    from multiprocessing import get_context

    from selffix.store.transaction import Store

    def migrate() -> None:
        with suppress(SelffixError):  # The parent meets it next, and reports it.
            Store(settings.state_dir).close()

    child = get_context("fork").Process(target=migrate)
    child.start()
    child.join()


def _introduce(server: "Server", generated: str | None) -> None:
    """Straight to the terminal: the own log is kept, and must not hold the link.

    A token that the user chose is never printed.
    """
    for warning in server.warnings():
        warn(warning)
    link = generated and server.sign_in_link(generated)
    err.print(escaped(f"Sign in to review: {link}" if link else f"Review at {server.url}", "bold"))
