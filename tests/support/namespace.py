"""A network namespace that has only loopback, for real hosts that would reach further."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress

import pytest

from tests.support.site import PATIENCE_S, until

# Home Assistant's HTTP client joins a multicast group, for which it needs a route.
_HOLD = "ip link set lo up && ip route add 224.0.0.0/4 dev lo && echo up && exec cat"
_SUPERVISE = """
name=$1; shift
while rm "$name.wanted" 2>/dev/null; do
    "$@" &
    echo $! >>"$name.pids"
    wait $!
done
"""
_RESTART = """
pid=$(tail -n 1 "$1.pids")
touch "$1.wanted"
kill "$pid" || exit
while [ "$(tail -n 1 "$1.pids")" = "$pid" ]; do sleep 0.1; done
"""
_FETCH = """
import json, sys, urllib.error, urllib.request
url, body, headers = json.load(sys.stdin)
try:
    reply = urllib.request.urlopen(urllib.request.Request(url, body and body.encode(), headers))
except urllib.error.HTTPError as refusal:
    reply = refusal
except OSError:
    reply = None
json.dump([reply.status, reply.read().decode()] if reply else [None, ""], sys.stdout)
"""
_LISTEN = """
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])
"""


class Service:
    """A program that is kept running until it is restarted, as by a service manager."""

    def __init__(self, stem):
        self._stem = stem
        self.restart_command = shlex.join(["sh", "-c", _RESTART, "restart", str(stem)])
        """For `reload.command`. It returns when the old process has ended and a new one exists."""

    @property
    def starts(self):
        return len(self._stem.with_suffix(".pids").read_text().split())

    @property
    def as_reload(self):
        """The settings that make a restart selffix's reload step."""
        return {"command": self.restart_command, "timeout_s": PATIENCE_S}

    def restart(self):
        subprocess.run(self.restart_command, shell=True, check=True, timeout=PATIENCE_S)


class Namespace:
    """Runs programs in `folder`, which is also their home. Every port is free in it."""

    def __init__(self, folder):
        self._folder = folder
        self._groups = []
        self.env = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
        }
        self._holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--net", "sh", "-c", _HOLD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.env,
        )
        assert self._holder.stdout.readline() == b"up\n"
        target = f"--target={self._holder.pid}"
        self._enter = ["nsenter", target, "--user", "--net", "--preserve-credentials"]

    def serve(self, name, argv, output=None):
        """Start a program, whose output goes to `output` or else to NAME.out."""
        stem = self._folder / name
        stem.with_suffix(".wanted").touch()
        with (output or stem.with_suffix(".out")).open("ab") as file:
            supervisor = subprocess.Popen(
                [*self._enter, "sh", "-c", _SUPERVISE, "supervise", stem, *argv],
                stdout=file,
                stderr=file,
                cwd=self._folder,
                env=self.env,
                start_new_session=True,
            )
        self._groups.append(supervisor)
        until(stem.with_suffix(".pids").exists)
        return Service(stem)

    def run(self, argv, input=""):
        """Run a program to its end, and return what it printed."""
        done = subprocess.run(
            [*self._enter, *argv],
            input=input,
            capture_output=True,
            text=True,
            cwd=self._folder,
            env=self.env,
            timeout=PATIENCE_S,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def run_apart(self, argv, folder, env, typed=""):
        """Run a program that may leave others behind, which end with it. Return all its output."""
        # In a PID namespace of its own, since agents start each command in a new session.
        apart = ["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", '"$@"; exit', "sh"]
        with tempfile.TemporaryFile("w+", errors="replace") as file:
            done = subprocess.run(
                [*self._enter, *apart, *argv],
                input=typed.encode(),
                stdout=file,
                stderr=file,
                cwd=folder,
                env=env,
                timeout=PATIENCE_S,
            )
            file.seek(0)
            output = file.read()
        assert done.returncode == 0, output
        return output

    def listen(self, port):
        """A socket on the namespace's loopback, for a server in the test's own process."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            argv = [*self._enter, sys.executable, "-S", "-c", _LISTEN, str(port)]
            subprocess.run(argv, stdin=theirs, check=True, timeout=PATIENCE_S)
            _, (descriptor,), *_ = socket.recv_fds(ours, 1, 1)
        return socket.socket(fileno=descriptor)

    def fetch(self, url, body=None, headers=None):
        """Return the status and text of a reply. The status is None if nothing listens."""
        request = json.dumps([url, body, headers or {}])
        return json.loads(self.run([sys.executable, "-S", "-c", _FETCH], request))

    def close(self):
        for supervisor in self._groups:
            with suppress(ProcessLookupError):
                os.killpg(supervisor.pid, signal.SIGKILL)
            supervisor.wait()
        self._holder.communicate()


@pytest.fixture
def namespace(site):
    made = Namespace(site.folder)
    yield made
    made.close()
