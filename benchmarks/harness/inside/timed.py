"""Run selffix's command line, and write to `waited` the seconds that it waited for the network.

Only the model is reached that way: the sandbox has a Unix socket.
"""

import contextlib
import ctypes
import os
import runpy
import socket
import ssl
import time
from collections.abc import Callable
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36

waits: list[float] = []


def timed(receive: Callable[..., bytes]) -> Callable[..., bytes]:
    def recv(connection: socket.socket, *arguments: int) -> bytes:
        started = time.monotonic()
        try:
            return receive(connection, *arguments)
        finally:
            if connection.family != socket.AF_UNIX:
                waits.append(time.monotonic() - started)

    return recv


for kind in (socket.socket, ssl.SSLSocket):
    kind.recv = timed(kind.recv)  # type: ignore[method-assign]
# A sandbox ends as an orphan. Its processor time counts as ours only if we adopt and await it.
ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
try:
    runpy.run_module("selffix", run_name="__main__")
finally:
    Path("waited").write_text(str(sum(waits)))
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
