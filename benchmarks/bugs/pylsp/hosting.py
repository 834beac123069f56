"""Open one file in python-lsp-server, as an editor would. The server's log goes to stderr."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

LINTERS = ("pyflakes", "pycodestyle", "pydocstyle", "pylint", "mccabe", "flake8")


def diagnostics(linter, text, workspace=True, **settings):
    """Return what the server publishes about the file, with only this linter enabled."""
    path = Path(tempfile.mkdtemp(prefix="project-", dir=Path.home()), "shop.py")
    path.write_text(text)
    plugins = {name: {"enabled": False} for name in LINTERS}
    plugins[linter] = {"enabled": True, **settings}
    command = [sys.executable, "-m", "pylsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        root = path.parent.as_uri() if workspace else None
        _send(server, "initialize", {"rootUri": root, "capabilities": {}}, id=1)
        _receive(server, "id", 1)
        change = {"settings": {"pylsp": {"plugins": plugins}}}
        _send(server, "workspace/didChangeConfiguration", change)
        document = {"uri": path.as_uri(), "languageId": "python", "version": 1, "text": text}
        _send(server, "textDocument/didOpen", {"textDocument": document})
        published = _receive(server, "method", "textDocument/publishDiagnostics")
        server.terminate()
    return published["params"]["diagnostics"]


def _send(server, method, params, **more):
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()


def _receive(server, key, value):
    while True:
        length = int(server.stdout.readline().split(b":")[1])
        while server.stdout.readline().strip():
            pass
        message = json.loads(server.stdout.read(length))
        if message.get(key) == value:
            return message
