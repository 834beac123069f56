"""Every release opens the store that the first one wrote. If this fails, mend the code.

A change of the schema needs a migration. Name a new table, state or value in `ADDED_SINCE`.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from typing import get_args

import pytest
from alembic import command, config
from sqlalchemy import create_engine, text

from selffix.core.records.proposals import State
from selffix.core.records.tickets import TicketState
from selffix.core.settings import Settings
from selffix.review.quarantine import quarantined
from selffix.sidecar.fleet import handover
from selffix.sidecar.fleet.jobs import FinishedAttempt, Jobs
from selffix.sidecar.fleet.presence import Presence
from selffix.store import schema
from selffix.store.budget.breaches import report_unpriced
from selffix.store.postgres import driver_url
from selffix.store.spending import Spending
from selffix.store.transaction import Store
from selffix.store.values import Name, Values
from selffix.views.web.tokens import Tokens
from tests.store.first_release.kept import HERE, kept, shown
from tests.support.site import DIVIDES, MENDED, TYPO, ZERO, Beats

FIRST_REVISION = "0001"
ADDED_SINCE = {"dismissed", "has-model"}
"""Tables, states and names of values that the first release did not have."""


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


@pytest.fixture
def fleet(site, postgres):
    """The fleet's rows are put in the first schema, and `site` is a reviewer's machine."""
    then = json.loads(kept(site, "fleet.json"))
    with postgres.database(empty=True) as url:
        engine = create_engine(driver_url(url))
        with engine.begin() as db:
            setup = config.Config(attributes={"connection": db})
            setup.set_main_option("script_location", "selffix.store:migrations")
            command.upgrade(setup, FIRST_REVISION)
            for table, rows in then["rows"].items():
                source = f"json_populate_recordset(NULL::{table}, :rows)"
                db.execute(
                    text(f"INSERT INTO {table} SELECT * FROM {source}"), {"rows": json.dumps(rows)}
                )
            for table in ("trail", "spending"):
                db.execute(text(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}"))
        engine.dispose()
        site.skills.rmdir()
        site.configure(database=url)
        with closing(Store(url, lambda: then["now"])) as store:
            yield then | {"store": store}


def kind_of(name):
    return "".join(name.partition(":")[:2])


def as_far_as(now, then):
    """`now` without the names that were added since, or the caution on an unproven `pass`."""
    if isinstance(now, dict) and isinstance(then, dict):
        if then.get("verdict") == "pass" and "findings" in then and then["proof"] != "reproduced":
            assert (now["verdict"], now["findings"][0]["rule"]) == ("caution", "unproven")
            now = now | {"verdict": "pass", "findings": now["findings"][1:]}
        return {name: as_far_as(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


def test_the_stores_hold_every_table_state_and_kind_of_value(site, rows):
    theirs = json.loads(kept(site, "fleet.json"))["rows"]
    with closing(Store(site.settings.state_dir)) as store, store.read() as tx:
        names = [*tx.values.named(""), *(row["name"] for row in theirs["named_values"])]
        proposals = {it.state for it in tx.proposals.all()}
        tickets = {it.state for it in tx.tickets.all()} | {r["state"] for r in theirs["tickets"]}
    assert {name for name in schema.metadata.tables if not rows.get(name)} <= ADDED_SINCE
    assert set(get_args(State)) - proposals <= ADDED_SINCE
    assert set(get_args(TicketState)) - tickets <= ADDED_SINCE
    assert set(Name) - set(map(kind_of, names)) <= ADDED_SINCE


def test_every_kind_of_value_is_understood_by_what_uses_it(site, rows, monkeypatch):
    now, parsed, understood = json.loads(kept(site, "shown.json"))["now"], Values.parsed, set()
    with closing(Store(site.settings.state_dir)) as store, store.read() as tx:
        stored = {name: tx.values.get(name) for name in tx.values.named("")}

    def noted(values, name, shape):
        found = parsed(values, name, shape)
        if name in stored and values.get(name) == stored[name]:
            understood.add(kind_of(name))
        return found

    monkeypatch.setattr(Values, "parsed", noted)
    monkeypatch.setattr("time.time", lambda: now)
    site.json("report")
    site.call("steady", 8, 4, result=2)
    site.fail("share.py", "total / people", ZERO)
    workspace = Beats(site).workspace
    Tokens(workspace, None)
    Presence(workspace, workspace.store)
    with workspace.store.write() as tx:
        report_unpriced(tx, "another")
    assert understood == set(map(kind_of, stored))


def test_every_row_is_read(site, rows):
    now = json.loads(kept(site, "shown.json"))["now"]
    with closing(Store(site.settings.state_dir, lambda: now)) as store, store.read() as tx:
        read = {
            "named_values": [tx.values.get(name) for name in tx.values.named("")],
            "cursors": tx.cursors.all(),
            "calls": {call.file for call in tx.calls.to(tx.calls.files())},
            "tickets": tx.tickets.all(),
            "proposals": tx.proposals.all(),
            "spending": Spending(tx.db, now=0).of_today(),
            "trail": tx.trail.after(0),
            "traffic": [hour for hours in tx.traffic.hourly(0).values() for hour in hours],
        }
        assert {name: len(found) for name, found in read.items()} == {n: rows[n] for n in read}
        assert all(read.values()) and tx.occurrences.between(0, now)
        assert tx.versions.changes() and tx.versions.last_healthy("steady.py", "")
        assert [held.file for held in quarantined(tx)] == ["held.py"]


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
    assert beats.sidecar.errors.current == {}


def test_a_fleets_rows_are_read_and_shown_as_then_and_its_work_goes_on(site, fleet, monkeypatch):
    assert as_far_as(shown(site, monkeypatch, fleet["now"]), fleet["shown"]) == fleet["shown"]
    with fleet["store"].read() as tx:
        read = {
            "tickets": tx.tickets.all(),
            "proposals": tx.proposals.all(),
            "spending": tx.spending.of_today(),
            "trail": tx.trail.after(0),
        }
        assert all(handover.get_request(tx, fault) for fault in handover.requested_faults(tx))
    assert {name: len(read[name]) for name in read} == {n: len(fleet["rows"][n]) for n in read}

    before = len(site.pending())
    jobs = Jobs(Settings(sandbox="none", limits={"search_s": 0}), fleet["store"])
    jobs.file(FinishedAttempt.model_validate_json(fleet["attempt"]))
    waiting = [it.incident.id for it in read["tickets"] if it.state == "open"]
    jobs.file(jobs.attempt(waiting[-1]))
    assert len(site.pending()) == before + 2
    [healed] = [it.id for it in read["proposals"] if it.state == "healed"]
    assert site.json("rollback", healed)["state"] == "rolled-back"
