"""Three sidecars and two workers, each a process, on one real Postgres."""

import re
import sys

import pytest

from selffix.review import drafts
from selffix.workspace import Workspace
from tests.support.site import DIVIDES, GUARDED, ZERO, Site, until

EDITED = GUARDED.replace("else 0", "else 0.0")


@pytest.fixture
def machine(site, postgres_url, capsys):
    made = []

    def make(name, **settings):
        (site.folder / name).mkdir()
        made.append(Site(site.folder / name, capsys))
        made[-1].configure(database=postgres_url, fleet={"node": name, "absent_s": 4})
        made[-1].configure(**settings)
        return made[-1]

    site.skills.rmdir()
    site.configure(database=postgres_url)
    yield make
    for each in made:
        each.close()


def test_one_draft_outlives_its_worker_reaches_a_canary_first_and_is_recalled(site, machine, model):
    model.hang()
    model.fix(GUARDED)
    workers = {}
    for name in ("w1", "w2"):
        worker = machine(name, model=model.name, api_base=model.url, drafting={"reproduce": False})
        workers[worker] = worker.start([sys.executable, "-m", "selffix", "worker"], "watch.out")
    terms = {"reload": {"command": "true"}, "watch": {"beat_s": 0.5}, "sandbox": "none"}
    nodes = {name: machine(name, probation={"duration_s": 4}, **terms) for name in "abc"}
    for node in nodes.values():
        node.write("share.py", DIVIDES)
        node.watch()
    until(lambda: all("working as" in worker.watch_output() for worker in workers))

    def shown():
        return site.json("show", id)

    def states():
        return sorted(part["state"] for part in shown()["rollout"])

    for node in nodes.values():
        node.call("share", 4, 0, error=node.traceback("share.py", "total / people", ZERO))
    until(lambda: model.requests)
    [killed] = [worker for worker in workers if "repairing" in worker.watch_output()]
    workers.pop(killed).kill()
    [proposal] = until(site.pending, every_s=0.5)
    assert (proposal["content"], proposal["proof"]) == (GUARDED, "reproduced")
    [(survivor, process)] = workers.items()
    name = re.search(r"working as (\S+)", killed.watch_output())[1]
    assert f"taking over from {name}" in survivor.watch_output()

    desk = Workspace.join(site.settings).for_review()
    with pytest.raises(drafts.DraftRejectedError):
        drafts.edit(desk, proposal["id"], "reviewer", "def handle(:\n")
    id = drafts.edit(desk, proposal["id"], "reviewer", EDITED).id
    desk.store.close()
    until(lambda: states() == ["pending"] * 3, every_s=0.5)
    assert len(model.requests) == 2  # The call that was killed, and the one draft.

    site.json("approve", id)
    until(lambda: sum(node.read("share.py") == EDITED for node in nodes.values()) >= 2)
    [canary] = [part["node"] for part in shown()["rollout"] if part["canary"]]
    until(lambda: all(node.read("share.py") == EDITED for node in nodes.values()))
    other = next(name for name in nodes if name != canary)
    nodes[other].fail("share.py", "total / people", "TypeError: unsupported operand type(s)")
    until(lambda: states() == ["rolled-back"] * 3, every_s=0.5)
    assert [node.read("share.py") for node in nodes.values()] == [DIVIDES] * 3
    assert shown()["state"] == "rolled-back" and shown()["note"].startswith(f"on {other}, ")

    moves = [
        (entry["facts"]["node"], entry["facts"]["state"])
        for entry in shown()["timeline"]
        if entry["event"] == "node" and entry["facts"]["state"] in ("applying", "unverified")
    ]
    assert moves[:2] == [(canary, "applying"), (canary, "unverified")]
    process.terminate()
    assert process.wait() == 0
