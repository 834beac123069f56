"""`status` and `doctor` tell one story."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

from selffix.store.transaction import Store
from selffix.store.watch_lock import WatchLock
from tests.support.site import DIVIDES, ZERO, Beats, until


@pytest.fixture(autouse=True)
def _one_skill(site):
    site.configure(sandbox="none")
    site.write("share.py", DIVIDES)


def agreed(site):
    """The overall state, the sidecar's, the reasons' codes and how `doctor` takes them."""
    status, doctor = site.json("status"), site.run("doctor", "--json")
    verdict, check = status["health"], doctor.json["checks"][-1]
    assert doctor.json["health"] == verdict
    assert doctor.code == (3 if check["status"] == "failed" else 0)
    assert site.run("status").out.startswith(f"Health: {verdict['state']}\n")
    codes = [reason["code"] for reason in verdict["reasons"]]
    return verdict["state"], status["sidecar"]["state"], codes, check["status"]


def test_before_the_first_start_and_without_leaving_state(site):
    assert agreed(site) == ("down", "never-started", ["never-started"], "warning")
    assert not (site.folder / "state").exists()


def test_from_well_through_a_failing_skill_and_a_pause_to_a_clean_stop(site):
    with WatchLock(site.skills):
        beats = Beats(site)
        assert agreed(site) == ("ok", "running", [], "ok")
        site.call("share", 1, 0, error=site.traceback("share.py", "total / people", ZERO))
        beats.until(site.incidents)
        assert agreed(site) == ("degraded", "running", ["failing"], "warning")
        assert site.json("status")["health"]["sidecar"] == "ok"
        site.run("pause")
        assert agreed(site) == ("degraded", "paused", ["paused", "failing"], "warning")
        beats.sidecar.close()
    assert agreed(site) == ("down", "stopped", ["stopped", "paused", "failing"], "warning")


def test_a_real_sidecar_that_is_frozen_and_then_killed(site):
    def loop_states():
        return {loop["state"] for loop in site.json("status")["sidecar"]["loops"]}

    process = site.watch()
    until(lambda: loop_states() == {"ok"})
    with closing(Store(site.settings.state_dir)) as store, store.write():
        process.send_signal(signal.SIGSTOP)  # Never in mid-write, which would lock the store too.
        os.waitpid(process.pid, os.WUNTRACED)
    until(lambda: loop_states() == {"stalled"})
    assert agreed(site) == ("down", "stalled", ["stalled"], "failed")
    process.kill()
    process.wait()
    assert agreed(site) == ("down", "dead", ["dead"], "failed")


@pytest.mark.parametrize(
    "statement",
    ["BEGIN EXCLUSIVE", "DROP TABLE tickets", "INSERT INTO tickets VALUES ('1', 'open', '{}', 0)"],
)
def test_a_locked_or_damaged_store_still_shows_the_sidecar(site, monkeypatch, statement):
    monkeypatch.setattr("selffix.store.sqlite.BUSY_TIMEOUT_S", 0)
    with WatchLock(site.skills):
        store = Beats(site).workspace.store
        with closing(sqlite3.connect(store.path, isolation_level=None)) as db:
            db.execute(statement)
            assert agreed(site) == ("down", "running", ["store"], "failed")


def test_a_store_that_is_no_database_is_named(site):
    Store(site.folder / "state").path.write_bytes(b"not a database" * 100)
    assert agreed(site) == ("down", "never-started", ["store", "never-started"], "failed")
    assert "selffix.db" in site.json("status")["health"]["reasons"][0]["detail"]
