import runpy
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import ROOT


@pytest.fixture
def check(monkeypatch):
    def check(listen):
        monkeypatch.setenv("SELFFIX_LISTEN", listen)
        try:
            runpy.run_path(str(ROOT / "deploy/healthcheck.py"))
        except SystemExit as failure:
            return failure.code
        return "healthy"

    return check


@pytest.mark.parametrize(
    ("listen", "status", "outcome"),
    [
        ("0.0.0.0:{}", 200, "healthy"),
        ("127.0.0.1:{}", 200, "healthy"),
        ("{}", 200, "healthy"),
        ("0.0.0.0:{}", 503, "/healthz answers 503"),
    ],
)
def test_the_check_follows_healthz(check, listen, status, outcome):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.path == "/healthz" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert check(listen.format(server.server_port)) == outcome


def test_a_sidecar_that_does_not_listen_is_unhealthy(check):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        assert "does not answer" in check(str(unopened.getsockname()[1]))
