"""A model that hangs, a sidecar killed during a repair, and an engine that dies during a check."""

import contextlib
import os
import select
import socket
import socketserver
import tempfile
import threading

import pytest

from tests.support.model import fenced
from tests.support.site import DIVIDES, GUARDED, ZERO, Beats, until


def test_probation_goes_on_while_the_model_hangs_and_a_kill_forgives_no_call(site, model, launcher):
    site.use(model)
    site.configure(sandbox="none", probation={"duration_s": 0.3}, budget={"calls_per_day": 1})
    id = site.propose()
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    model.drip()
    launcher.start(site.folder, ["watch", "--from-start"])
    try:
        until(lambda: model.requests)
        site.json("approve", id)
        for line in ("loaded skill half", "carrying on"):
            site.say(line)
        until(lambda: site.state(id) == "unverified")
    finally:
        launcher.kill()
    Beats(site).close()
    assert (len(model.requests), site.json("status")["spent_today"]["calls"]) == (1, 1)
    assert [(it["file"], it["count"]) for it in site.incidents()] == [("share.py", 1)]


class Relay(socketserver.ThreadingUnixStreamServer):
    """The way to the engine. While `doomed`, it goes down in the middle of the next exchange."""

    doomed = down = False

    def __init__(self, address, engine):
        super().__init__(address, None)
        self._engine = engine

    def finish_request(self, client, _address):
        with socket.socket(socket.AF_UNIX) as engine, contextlib.suppress(OSError):
            engine.connect(self._engine)
            other = {client: engine, engine: client}
            while not self.down:
                for end in select.select(list(other), [], [], 0.02)[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other[end].sendall(data)
                    self.down |= self.doomed


@pytest.fixture
def relay(default_image, monkeypatch):
    engine = os.environ["DOCKER_HOST"].removeprefix("unix://")
    with tempfile.TemporaryDirectory() as folder, Relay(f"{folder}/relay", engine) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02]).start()
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/relay")
        yield relay
        relay.down = True
        relay.shutdown()


def test_an_engine_that_dies_during_a_check_costs_one_call_and_no_incident(site, model, relay):
    def fix_and_doom_the_engine(_prompt):
        relay.doomed = True
        return fenced(GUARDED)

    site.use(model)
    site.configure(sandbox="docker", drafting={"reproduce": False}, watch={"retry_s": 0.05})
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    model.reply(fix_and_doom_the_engine)
    model.fix(GUARDED)
    site.watch("--from-start")
    until(lambda: site.watch_output().count("trying again") >= 3)
    assert (len(model.requests), site.pending()) == (1, [])
    assert "engine does not answer" in site.watch_output()
    relay.doomed = relay.down = False
    assert (until(site.pending, every_s=0.3)[0]["content"], len(model.requests)) == (GUARDED, 2)
