"""Run a real host under `selffix run`, and read what was captured."""

import json
import subprocess
import sys
from textwrap import dedent

import pytest

from selffix.core.captured_text import variables
from selffix.core.records.captures import Capture
from tests.support import ROOT
from tests.support.site import PATIENCE_S

RUN = [
    sys.executable,
    "-m",
    "selffix",
    "run",
    "--skills",
    "skills",
    "--record",
    "record.jsonl",
    "--",
]
PYTHONS = {
    "3.9": ROOT / ".cache/hosts/oldest-python/bin/python",
    "own": sys.executable,
    "3.14": ROOT / ".cache/hosts/newest-python/bin/python",
}
_PREAMBLE = """\
import asyncio, json, logging, sys, threading
layout = "%(asctime)s %(levelname)s %(name)s: %(message)s"
logging.basicConfig(filename="host.log", format=layout, level=logging.DEBUG)
sys.path.insert(0, "skills")
def call(function, *args):
    try:
        return function(*args)
    except Exception:
        pass
def serve(*replies):
    import http.server
    replies = iter(replies)
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            reply = next(replies)
            self.send_response(reply if isinstance(reply, int) else 200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())
        def log_message(self, *_):
            pass
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"
"""


class CapturedHost:
    """A host of a few lines, which has `call` to swallow an error and `serve` to answer HTTP."""

    def __init__(self, site, python=sys.executable):
        self.site, self.python = site, python
        self.file = site.folder / "record.jsonl"
        self.file.touch()
        site.configure(log=["host.log", "record.jsonl"], limits={"time_s": PATIENCE_S})

    def run(self, code, skill=None, *, capture=True, status=0):
        """Run the host to its end, after writing skill.py."""
        if skill:
            self.site.write("skill.py", dedent(skill).lstrip("\n"))
        (self.site.folder / "host.py").write_text(_PREAMBLE + dedent(code))
        command = [*RUN * capture, self.python, "-B", "host.py"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
        assert done.returncode == status, done.stderr
        return done

    @property
    def records(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    @property
    def failures(self):
        return [it for it in self.records if "error" in it]

    @property
    def successes(self):
        return [it for it in self.records if "error" not in it and it["function"]]

    @property
    def errors(self):
        return [it["error"].splitlines()[-1] for it in self.failures]

    def values(self):
        """The text of each variable of the first failure's innermost frame."""
        capture = Capture(**self.failures[0]["capture"])
        return variables(capture, capture.frames[-1], 2000)

    def check(self, old, new, *flags):
        """The verdict on skill.py with one replacement."""
        text = self.site.read("skill.py")
        assert old in text
        (self.site.folder / "draft.py").write_text(text.replace(old, new))
        return self.site.run("check", "draft.py", "--file", "skill.py", *flags, "--json").json


@pytest.fixture
def host(site):
    return CapturedHost(site)


@pytest.fixture(params=PYTHONS)
def any_host(site, request):
    """The same under the oldest and the newest Python, neither of which has selffix."""
    return CapturedHost(site, PYTHONS[request.param])
