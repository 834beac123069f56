"""Three sidecars and two workers, each a process, on one real Postgres."""

import re
import sys

import pytest

from selffix.cli.review_queue import open_queue
from selffix.review import edits
from tests.support.site import DIVIDES, GUARDED, PATIENCE_S, ZERO, Site, until

EDITED = GUARDED.replace("else 0", "else 0.0")
NODE = {
    "watch": {"beat_s": 0.5},
    # The test says when a host has reloaded and whether it is well, so no step is a race.
    "reload": {
        "command": f"timeout {PATIENCE_S} sh -c 'until test -e reloaded; do sleep 0.2; done'",
        "timeout_s": PATIENCE_S,
    },
    "probation": {"duration_s": 0.5, "checks": ["test ! -e unwell"]},
}


@pytest.fixture
def machine(site, postgres_url, capsys):
    made = []

    def start(name, command, skills=(), **settings):
        (site.folder / name).mkdir()
        made.append(it := Site(site.folder / name, capsys))
        it.configure(database=postgres_url, **settings)
        for file, text in skills:
            it.write(file, text)
        it.process = it.start([sys.executable, "-m", "selffix", command], "watch.out")
        return it

    yield start
    for each in made:
        (each.folder / "reloaded").touch()
        each.close()


@pytest.fixture
def queue(site, postgres_url):
    site.skills.rmdir()
    site.configure(database=postgres_url)
    queue = open_queue(site.settings)
    yield queue
    queue.workspace.store.close()


def test_one_draft_outlives_its_worker_reaches_a_canary_first_and_is_recalled(
    site, queue, machine, model
):
    def parts():
        with queue.workspace.store.read() as tx:
            return [part.state for it in tx.proposals.all()[-1:] for part in it.observed.parts]

    def fixed():
        return [name for name, node in nodes.items() if node.read("share.py") == EDITED]

    model.hang()
    model.fix(GUARDED)
    terms = {"model": model.name, "api_base": model.url, "drafting": {"reproduce": False}}
    # Long enough that a worker which is only starved of the processor does not pass for dead.
    workers = [machine(name, "worker", fleet={"absent_s": 15}, **terms) for name in ("w1", "w2")]
    nodes = {
        name: machine(name, "watch", [("share.py", DIVIDES)], fleet={"node": name}, **NODE)
        for name in "abc"
    }
    until(lambda: all("working as" in worker.watch_output() for worker in workers))
    until(lambda: all("selffix: watching" in node.watch_output() for node in nodes.values()))

    for node in nodes.values():
        node.call("share", 4, 0, error=node.traceback("share.py", "total / people", ZERO))
    until(lambda: model.requests)
    [killed] = until(lambda: [it for it in workers if "repairing" in it.watch_output()])
    killed.process.kill()
    [survivor] = [worker for worker in workers if worker is not killed]
    until(lambda: parts() == ["pending"] * 3, every_s=0.5)
    [proposal] = site.pending()
    assert (proposal["content"], proposal["proof"]) == (GUARDED, "reproduced")
    name = re.search(r"working as (\S+)", killed.watch_output())[1]
    assert f"taking over from {name}" in survivor.watch_output()
    assert [entry["event"] for entry in site.json("trail")["entries"]].count("proposed") == 1

    with pytest.raises(edits.DraftRejectedError):
        queue.edit(proposal["id"], "reviewer", "def handle(:\n", print)
    id = queue.edit(proposal["id"], "reviewer", EDITED, print).id
    survivor.process.terminate()
    until(lambda: parts() == ["pending"] * 3, every_s=0.5)

    site.json("approve", id)
    [canary] = until(fixed)
    (nodes[canary].folder / "reloaded").touch()
    until(lambda: len(fixed()) == 3)
    other = next(name for name in nodes if name != canary)
    (nodes[other].folder / "unwell").touch()
    for node in nodes.values():
        (node.folder / "reloaded").touch()
    until(lambda: parts() == ["rolled-back"] * 3, every_s=0.5)
    assert [node.read("share.py") for node in nodes.values()] == [DIVIDES] * 3

    shown = site.json("show", id)
    assert shown["state"] == "rolled-back" and shown["note"].startswith(f"on {other}, ")
    assert [part["node"] for part in shown["rollout"] if part["canary"]] == [canary]
    moves = [
        (entry["facts"]["node"], entry["facts"]["state"])
        for entry in shown["timeline"]
        if entry["event"] == "node" and entry["facts"]["state"] in ("applying", "unverified")
    ]
    assert moves[:2] == [(canary, "applying"), (canary, "unverified")]
    assert len(model.requests) == 2 and survivor.process.wait() == 0
