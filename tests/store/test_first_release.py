"""Every release opens the store that the first one wrote. If this fails, mend the code."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from selffix.quarantine import quarantined
from selffix.store import Store
from tests.store.first_release.kept import HERE, SITE, shown
from tests.support.site import DIVIDES, MENDED, TYPO, Beats


def kept(site, name):
    return (HERE / name).read_text().replace(SITE, str(site.folder))


@pytest.fixture
def rows(site):
    """The store is put in place, and these are its tables' sizes before selffix opens it."""
    site.configure(sandbox="none")
    for name in ("skills", "state"):
        shutil.copytree(HERE / name, site.folder / name, dirs_exist_ok=True)
    with closing(sqlite3.connect(site.settings.state_dir / "selffix.db")) as db:
        db.execute("PRAGMA synchronous = OFF")
        db.executescript(kept(site, "store.sql"))
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        return {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}


def as_far_as(now, then):
    """`now` without the names that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_far_as(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


def test_every_row_is_read(site, rows):
    now = json.loads(kept(site, "shown.json"))["now"]
    with closing(Store(site.settings.state_dir, lambda: now)) as store, store.read() as ledger:
        read = {
            "named_values": [ledger.values.get(name) for name in ledger.values.named("")],
            "cursors": ledger.cursors.all(),
            "calls": {call.file for call in ledger.calls.to(ledger.calls.files())},
            "tickets": ledger.tickets.all(),
            "proposals": ledger.proposals.all(),
            "spending": ledger.spending.of_today(),
            "trail": ledger.trail.after(0),
            "traffic": [hour for hours in ledger.traffic.hourly(0).values() for hour in hours],
        }
        assert {name: len(found) for name, found in read.items()} == {n: rows[n] for n in read}
        assert all(read.values()) and ledger.occurrences.between(0, now)
        assert ledger.versions.changes() and ledger.versions.last_healthy("steady.py", "")
        assert [held.file for held in quarantined(ledger)] == ["held.py"]


def test_the_public_json_has_lost_and_changed_nothing(site, rows, monkeypatch):
    then = json.loads(kept(site, "shown.json"))
    assert as_far_as(shown(site, monkeypatch, then["now"]), then["shown"]) == then["shown"]


def test_a_fix_of_that_time_is_rolled_back_and_watch_goes_on(site, rows):
    (healed,) = [p["id"] for p in site.json("history")["proposals"] if p["state"] == "healed"]
    assert site.read("healed.py") == MENDED
    site.json("rollback", healed)
    assert (site.read("healed.py"), site.state(healed)) == (TYPO, "rolled-back")
    site.json("release", "held.py")
    assert site.read("held.py") == DIVIDES
    site.json("pause")
    beats = Beats(site)
    site.call("steady", 8, 4, result=2)
    beats.beat()
    assert beats.sidecar.trouble.current == {}
