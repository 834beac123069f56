"""Write the first release's stores: `pytest tests/store/first_release/make.py`.

Never run it once there is a release. pytest only lends it its fixtures.
"""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text

from selffix.review import actions
from selffix.review.swap.files import Replacement
from selffix.sidecar.fleet.presence import Presence
from selffix.sidecar.fleet.worker import WorkerHeartbeat
from selffix.store.schema import metadata
from selffix.views.web.tokens import Tokens
from tests.sidecar.fleet.conftest import (
    bare_fleet,  # noqa: F401 (fixtures)
    fleet,  # noqa: F401 (fixtures)
)
from tests.store.first_release.kept import HERE, SITE, shown
from tests.support.site import DIVIDES, GUARDED, NAME_ERROR, TYPO, ZERO, Beats, Clock


@pytest.fixture(autouse=True)
def nameless(monkeypatch):
    monkeypatch.setenv("LOGNAME", "operator")
    monkeypatch.setattr("socket.gethostname", lambda: "host")


def test_make_one_machines(site, model, inbox, monkeypatch):
    site.configure(probation={"duration_s": 0.5}, escalation={"quarantine": True})
    long_ago(site)
    site.write("steady.py", GUARDED)
    beats = Beats(site)
    site.call("steady", 6, 3, result=2, duration_ms=4)
    site.write("steady.py", GUARDED + "# Someone's change.\n")
    ended_proposals(site, beats)
    site.configure(probation={"duration_s": 86_400})
    beats = Beats(site)
    unsolved(site, beats)
    interrupted = proposed(site, beats, "interrupted")
    site.configure(notify={"urls": [inbox.url("news")], "digest_s": 0})
    beats = spent_on_a_model(site, model)
    conditions(site, beats)
    odds_and_ends(site, beats.workspace)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Replacement, "make", kill)
        actions.approve(beats.workspace, interrupted, "operator")
    save(site, monkeypatch)


def test_make_a_fleets(fleet, monkeypatch):  # noqa: F811
    WorkerHeartbeat(fleet.settings, fleet.store, "worker", fleet.jobs).check_in()
    a, b = fleet.failing("a", "b", secrets={"values": ["Halve a number"]})
    fleet.approve(a, b)
    for node in (a, b):
        node.beat()
        node.call("half", 200, result=100)
        fleet.serve_probation(node)
    a.beat()
    [recalled] = fleet.failing("recalled", text=TYPO + "# 2\n")
    id = fleet.approve(recalled)
    recalled.beat()
    fleet.reviewer.json("rollback", id)
    recalled.beat()
    fleet.propose(*fleet.failing("pending", text=TYPO + "# 3\n"))
    fleet.failing("drafting", text=TYPO + "# 4\n")
    attempt = fleet.jobs.attempt(fleet.asked.popitem()[0])
    fleet.failing("open", text=TYPO + "# 5\n")
    with fleet.store.read() as tx:
        query, now = "SELECT coalesce(json_agg(it), '[]') FROM {} it", tx.now
        rows = {it: tx.db.scalar(text(query.format(it))) for it in metadata.tables}
    whole = {"now": now, "rows": rows, "attempt": attempt.model_dump_json()}
    whole["shown"] = shown(fleet.reviewer, monkeypatch, now)
    write(fleet.reviewer, "fleet.json", json.dumps(whole, indent=1))


class Killed(BaseException):
    pass


def kill(_):
    raise Killed


def long_ago(site):
    """A failure whose count is pruned by now."""
    clock = Clock()
    clock.jumped_s = -1000 * 86_400
    beats = Beats(site, clock)
    site.write("old.py", DIVIDES)
    beats.skip(1)
    site.fail("old.py", "total / people", ZERO)
    beats.beat()
    (site.skills / "old.py").unlink()


def proposed(site, beats, name):
    site.write(f"{name}.py", TYPO)
    time.sleep(1)  # For so long, the sidecar trusts its list of skills.
    site.say(f"request_id=req-{name} failed\n{site.traceback(f'{name}.py', 'numbr', NAME_ERROR)}")
    return beats.until(lambda: [p["id"] for p in site.pending() if p["file"] == f"{name}.py"])[0]


def ended_proposals(site, beats):
    for name, lines in [("healed", ["healed answered in 0.1 ms"]), ("unverified", [])]:
        site.json("approve", id := proposed(site, beats, name))
        for line in (f"loaded skill {name}", *lines):
            site.say(line)
        beats.until(lambda id=id, name=name: site.state(id) == name)
    site.json("approve", id := proposed(site, beats, "undone"))
    site.json("rollback", id)
    site.json("reject", proposed(site, beats, "rejected"), "--reason", "not like this")
    proposed(site, beats, "stale")
    site.json("approve", proposed(site, beats, "superseded"))
    for name in ("stale", "undone", "rejected", "superseded"):
        site.write(f"{name}.py", GUARDED)
    beats.beat()


def unsolved(site, beats):
    site.write("held.py", DIVIDES)
    while (site.skills / "held.py").exists():
        site.fail("held.py", "total / people", ZERO)
        beats.beat()
    site.json("approve", proposed(site, beats, "trial"))
    site.say("loaded skill trial")
    site.json("approve", proposed(site, beats, "waiting"))
    beats.beat()


def spent_on_a_model(site, model):
    """It has no price, and the day's tokens do not last for a second draft."""
    site.use(model)
    site.configure(budget={"usd_per_day": 5})
    model.fix(GUARDED, usage=(120, 40))
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    Beats(site).until(lambda: "share.py" in [it["file"] for it in site.pending()])
    site.configure(budget={"tokens_per_day": 400}, trends={"silence_s": 0.1})
    site.write("unpaid.py", DIVIDES)
    site.fail("unpaid.py", "total / people", ZERO)
    return Beats(site)


def conditions(site, beats):
    """A skill slows down, the clock jumps there and back, the host falls silent, and it is told."""
    for duration_ms in [4] * 60 + [400] * 60:
        site.call("steady", 6, 3, result=2, duration_ms=duration_ms)
    beats.beat()
    beats.jump(100)
    beats.jump(-100)

    def told():
        with beats.workspace.store.read() as tx:
            [progress] = tx.values.get("notified").values()
            return progress["told"] and tx.values.get("silence-raised")

    beats.until(told)


def odds_and_ends(site, workspace):
    site.json("pause")
    site.json("resume")
    tokens = Tokens(workspace, "a-token")
    tokens.end_session(tokens.open_session("a-token"))
    Presence(workspace, workspace.store)  # It names the store, as for a fleet.


def save(site, monkeypatch):
    """The store and the files go first, as a command may finish what a kill left undone."""
    with closing(sqlite3.connect(site.settings.state_dir / "selffix.db")) as db:
        write(site, "store.sql", "\n".join(db.iterdump()))
    for name in ("skills", "state"):
        shutil.rmtree(HERE / name, ignore_errors=True)
    shutil.copytree(site.skills, HERE / "skills")
    (HERE / "state").mkdir()
    for held in site.settings.state_dir.glob("*.held"):
        shutil.copy(held, HERE / "state")
    now = time.time()
    public = {"now": now, "shown": shown(site, monkeypatch, now)}
    write(site, "shown.json", json.dumps(public, indent=1))


def write(site, name, content):
    content = content.replace(str(site.folder), SITE)
    for private in (sys.prefix, HERE.parents[2], Path.home(), site.folder.parent.parent):
        assert str(private) not in content
    (HERE / name).write_text(content + "\n")
