"""`selffix worker`: run a fleet's worker."""

import os
import signal
import threading
from typing import TYPE_CHECKING

from selffix.cli.options import SANDBOX, JsonFlag, with_settings

if TYPE_CHECKING:
    from selffix.core.settings import Settings


@with_settings("model", "api_base", *SANDBOX)
def worker(settings: "Settings", json: JsonFlag = False) -> None:
    """Draft and check fixes for a fleet of sidecars that share a database."""
    from selffix.cli.own_log import logging_to_terminal
    from selffix.sidecar.fleet.shared import require_fleet_extra
    from selffix.views.public_json import PublicJson

    require_fleet_extra()
    from selffix.sidecar.fleet.worker import serve  # It imports dbos.

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread: the handler may have interrupted the holder of the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    with logging_to_terminal(PublicJson(settings).mask, entries=False):
        serve(settings, stop)
    # Python would wait for a repair that is under way, though another worker now takes it over.
    leave = threading.Timer(2, os._exit, [0])
    leave.daemon = True
    leave.start()
