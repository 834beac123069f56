"""A store that is locked, damaged, deleted or out of room, as commands and `watch` meet it."""

import logging
import resource
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from unittest import mock

import pytest

from selffix.core.errors import UnavailableError
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.store.values import Name
from tests.support.site import DIVIDES, MENDED, NAME_ERROR, TYPO, ZERO, Beats, until

PAGE = 4096


@pytest.fixture
def db(site, impatient):
    site.configure(sandbox="none")
    return site.settings.state_dir / "selffix.db"


def sql(db, statement):
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def refusal(site, *command):
    result = site.run(*command, "--json")
    assert (result.code, result.json["error"]["code"]) == (3, "store"), result.err
    assert "selffix.db" in result.err and result.err.count("selffix: ") == 1
    return result.json["error"]["message"]


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


def counts(site):
    return [incident["count"] for incident in site.incidents()]


def test_a_damaged_file_is_named_with_its_cure_and_left_as_it_is(site, db):
    id, whole = site.propose(), db.read_bytes()
    [(root,)] = sql(db, "SELECT rootpage FROM sqlite_master WHERE name = 'proposals'")
    zeroed = whole[: (root - 1) * PAGE] + bytes(PAGE) + whole[root * PAGE :]
    for damaged in (b"garbage" * 999, whole[: 3 * PAGE], whole[:1], b"", bytes(len(whole)), zeroed):
        db.write_bytes(damaged)
        for command in (["queue"], ["approve", id]):
            assert "restore it from a backup" in refusal(site, *command)
        assert (db.read_bytes(), site.read("half.py")) == (damaged, TYPO)
    db.unlink()
    assert "is gone" in refusal(site, "replay", "--enqueue")
    assert not db.exists()
    db.write_bytes(whole)
    assert site.state(id) == "pending"


def test_status_says_that_the_store_was_deleted(site, db):
    site.json("pause")
    db.unlink()
    health = site.run("status", "--json").json["health"]
    (reason,) = [reason for reason in health["reasons"] if reason["code"] == "store"]
    assert (health["state"], "is gone" in reason["detail"], db.exists()) == ("down", True, False)


def test_a_named_value_of_the_wrong_shape_is_damage_and_no_bug(site, db, caplog):
    site.write("share.py", DIVIDES)
    Beats(site).close()
    whole = db.read_bytes()
    for name in set(Name) - {Name.SETTINGS}:
        db.write_bytes(whole)
        sql(db, f"INSERT OR REPLACE INTO named_values VALUES ('{name}', '[[]]')")
        with suppress(UnavailableError), closing(Beats(site)) as beats:
            site.fail("share.py", "total / people", ZERO)
            site.say("carrying on")
            beats.beat()
    assert "row 'quarantine' of named_values" in caplog.text


def test_a_damaged_row_is_named_and_no_skill_is_touched(site, db):
    id, whole = site.propose(), db.read_bytes()
    for change in (
        "proposals SET fix = '{\"incident'",
        "proposals SET fix = '{}'",
        "proposals SET journal = '7'",
        "proposals SET state = 'lost'",
        "proposals SET note = CAST(x'ff' AS TEXT)",
        "tickets SET body = '[1]'",
        "named_values SET value = '{'",
        "named_values SET value = '[1]'",
    ):
        db.write_bytes(whole)
        sql(db, f"UPDATE {change}")
        assert "from a backup" in refusal(site, "approve", id), change
        assert site.read("half.py") == TYPO, change


def test_one_damaged_proposal_does_not_stop_the_guarding_of_another(site, db, caplog):
    id = site.propose()
    beats = Beats(site)
    site.json("approve", id)
    sql(db, "INSERT INTO proposals VALUES ('bad', 'probation', '', '{', '{}', '{}', 0)")
    assert site.read("half.py") == MENDED
    site.say("loaded skill half")
    site.fail("half.py", "number // 2", NAME_ERROR)
    until(lambda: beats.sidecar.beat(every_loop=True) or site.read("half.py") == TYPO)
    (told,) = warnings(caplog)
    assert "row 'bad' of proposals" in told


def test_a_damaged_cursor_holds_up_reading_until_its_row_is_deleted(site, db, caplog):
    site.write("share.py", DIVIDES)
    with closing(Beats(site)) as beats:
        site.fail("share.py", "total / people", ZERO)
        beats.beat()
    sql(db, "UPDATE cursors SET body = '{'")
    site.fail("share.py", "total / people", ZERO)
    with mock.patch.object(Beats, "listen"):
        beats = Beats(site)
    assert f"row '{site.log}' of cursors" in warnings(caplog)[-1] and counts(site) == [1]
    sql(db, f"DELETE FROM cursors WHERE log = '{site.log}'")
    beats.beat()
    site.fail("share.py", "total / people", ZERO)
    beats.beat()
    assert counts(site) == [2]  # The failure in between is never read.


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_under_a_lock_commands_give_up_and_watch_catches_up(site, db, caplog, lock):
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    with closing(sqlite3.connect(db, isolation_level=None)) as holder:
        holder.execute(f"BEGIN {lock}")
        assert "locked; try again" in refusal(site, "pause")
        assert site.run("history").code == (0 if lock == "IMMEDIATE" else 3)
        for _ in range(3):
            site.fail("share.py", "total / people", ZERO)
            beats.sidecar.beat(every_loop=True)
    beats.beat()
    assert (counts(site), len(warnings(caplog)), beats.sidecar.errors.current) == ([3], 1, {})


def test_trouble_with_the_store_that_comes_and_goes_is_told_once(caplog):
    caplog.set_level(logging.INFO, "selffix")
    trouble = ErrorTracker()
    for fails in [True, False, False] * 5 + [False] * 300:
        with trouble.round_of("listen"):
            if fails:
                raise UnavailableError("store", "no room")
    assert caplog.messages == ["listen: no room", "the store: working again"]


def test_a_store_that_is_taken_from_under_watch_is_not_made_anew(site, db, caplog):
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    away = db.rename(site.folder / "away")
    site.fail("share.py", "total / people", ZERO)
    beats.sidecar.beat(every_loop=True)
    (told,) = warnings(caplog)
    assert "is gone" in told and not db.exists()
    db.write_bytes(away.read_bytes())
    beats.sidecar.beat(every_loop=True)
    assert "start selffix again" in warnings(caplog)[-1]
    away.replace(db)
    beats.beat()
    assert counts(site) == [1]


def test_with_no_room_watch_says_so_once_and_then_counts_each_failure_once(site, db):
    site.write("share.py", DIVIDES)
    argv, said = [sys.executable, "-m", "selffix", "watch"], []
    # Through a pipe, as the limit holds for every file.
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as watch:
        (reader := threading.Thread(target=said.extend, args=[watch.stderr], daemon=True)).start()
        try:
            until(lambda: "watching" in "".join(said))
            usual = resource.prlimit(watch.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(watch.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
            for _ in range(3):
                site.fail("share.py", "total / people", ZERO)
            until(lambda: "make room" in "".join(said))
            assert counts(site) == []
            resource.prlimit(watch.pid, resource.RLIMIT_FSIZE, usual)
            until(lambda: sum(counts(site)) >= 3)
        finally:
            watch.terminate()
            reader.join()
    assert (watch.returncode, counts(site)) == (0, [3])
    assert "".join(said).count("make room") == 1 and "Traceback" not in "".join(said)
