"""Run the server in a thread of `watch`."""

import ipaddress
import re
import socket
import threading
from collections.abc import Iterator
from typing import Self

import uvicorn

from selffix.core.errors import UnavailableError, UsageError
from selffix.core.regexes import regex
from selffix.core.wording import local_url
from selffix.views.review_queue import ReviewQueue
from selffix.views.web.access import SIGN_IN
from selffix.views.web.app import create_app

_ADDRESS = regex(r"(?:(?:\[(?P<six>[^\]]+)\]|(?P<name>[\w.-]*)):)?(?P<port>[0-9]{1,5})")
_SHORTEST_TOKEN = 16
_GRACE_S = 1


def bind(listen: str) -> socket.socket:
    """Open a listening socket. An address with no host is on loopback."""
    parts = _ADDRESS.fullmatch(listen)
    if not parts or int(parts["port"]) >= 2**16:
        cure = "give PORT, HOST:PORT or [IPv6]:PORT, such as 8080 or 0.0.0.0:8080"
        raise UsageError("bad-setting", f"--listen {listen!r} is not an address; {cure}")
    family = socket.AF_INET6 if parts["six"] else socket.AF_INET
    host = parts["six"] or parts["name"] or "127.0.0.1"
    try:
        return socket.create_server(
            (host, int(parts["port"])), family=family, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        why = (error.strerror or str(error)).partition(" (while")[0]
        message = f"cannot listen on {listen}: {why}; choose another --listen"
        raise UnavailableError("cannot-listen", message) from error


def with_port(listen: str, listener: socket.socket) -> str:
    """Return `listen` with the port that was taken, so that links work when it was 0."""
    return re.sub(r"[0-9]+$", str(listener.getsockname()[1]), listen)


class Server:
    """Serves requests inside `with`. On the way out, a swap that is under way is finished."""

    def __init__(self, queue: ReviewQueue, listener: socket.socket, token: str | None) -> None:
        self._workspace, self._listener, self._token = queue.workspace, listener, token
        config = uvicorn.Config(
            create_app(queue, token),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            log_config=None,
            log_level="critical",
            access_log=False,  # It would hold the sign-in link.
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Neither a client that dawdles nor an edit that is still being checked is waited for."""
        self._server.should_exit = True
        self._thread.join(_GRACE_S)
        if self._thread.is_alive():
            self._workspace.wait_for_swaps()
            self._thread.join(_GRACE_S)

    @property
    def url(self) -> str:
        """The address at which this machine reaches the server."""
        host, port = self._listener.getsockname()[:2]
        return local_url(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")

    def sign_in_link(self, token: str) -> str:
        """Return a link that signs its holder in with `token`."""
        return f"{self._workspace.settings.web.url or self.url}{SIGN_IN}?token={token}"

    def warnings(self) -> Iterator[str]:
        """Yield what is unsafe about the address or the token."""
        host = self._listener.getsockname()[0]
        if not ipaddress.ip_address(host).is_loopback:
            yield (
                f"listening on {host}, beyond loopback: a token lets its holder run code on the "
                "host, and travels in the clear unless a proxy adds TLS"
            )
        if self._token and len(self._token) < _SHORTEST_TOKEN:
            yield "SELFFIX_TOKEN is short enough to guess; `openssl rand -hex 24` makes a good one"
