"""A recipient of notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Inbox(ThreadingHTTPServer):
    """Takes what is posted. A path with `hang` waits for `release`; one with `fail` gets a 500."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.posts = []
        self.release = threading.Event()

    def url(self, path, scheme="json"):
        return f"{scheme}://127.0.0.1:{self.server_port}/{path}"

    def at(self, path):
        return [body for where, body in self.posts if path in where]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, body))
        if "hang" in self.path:
            self.server.release.wait()
        self.send_response(500 if "fail" in self.path else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def inbox():
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.release.set()
        server.shutdown()
