"""Let the heartbeat sleep until it is called, a file event comes, or its time is up."""

import selectors
import socket
from contextlib import suppress

_LONGEST_WAIT_S = 86_400
"""The system refuses a wait of some weeks."""


class Alarm:
    """Like `threading.Event`, but it takes no lock, so a signal handler may ring it."""

    def __init__(self) -> None:
        self._bell, self._cord = socket.socketpair()
        self._bell.setblocking(False)
        self._cord.setblocking(False)
        # Opened once, so that it can wait while the process has no descriptor to spare.
        self._watched = selectors.DefaultSelector()
        self._watched.register(self._bell, selectors.EVENT_READ)

    def ring(self) -> None:
        """End the present wait, or else the next."""
        with suppress(OSError):  # It is closed, or has been rung very often already.
            self._cord.send(b"!")

    def wait(self, seconds: float, or_readable: int | None = None) -> bool:
        """Wait so long at most, and return whether it was rung."""
        if or_readable is not None:
            self._watched.register(or_readable, selectors.EVENT_READ)
        try:
            ready = [key.fileobj for key, _ in self._watched.select(min(seconds, _LONGEST_WAIT_S))]
        finally:
            if or_readable is not None:
                self._watched.unregister(or_readable)
        return self._bell in ready and bool(self._bell.recv(1 << 16))

    def close(self) -> None:
        """Release its descriptors."""
        self._watched.close()
        self._bell.close()
        self._cord.close()
