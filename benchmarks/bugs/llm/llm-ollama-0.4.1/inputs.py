import os
import socket
import subprocess
import sys

# Bound but not listening: the port is ours, and refuses connections.
_silent = socket.socket()
_silent.bind(("127.0.0.1", 0))
silent_port = _silent.getsockname()[1]


def list_models(port):
    return subprocess.run(
        [sys.executable, "-m", "llm", "models"],
        env=os.environ | {"OLLAMA_HOST": f"127.0.0.1:{port}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
