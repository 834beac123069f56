"""The image's health check: ask /healthz. It does not import selffix, so that it costs little."""

import os
import sys
from http.client import HTTPConnection

host, _, port = os.environ["SELFFIX_LISTEN"].rpartition(":")
loopback = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
connection = HTTPConnection(f"{loopback.get(host, host)}:{port}", timeout=10)
try:
    connection.request("GET", "/healthz")
    status = connection.getresponse().status
except OSError as error:
    sys.exit(f"/healthz does not answer: {error}")
if status != 200:
    sys.exit(f"/healthz answers {status}")
