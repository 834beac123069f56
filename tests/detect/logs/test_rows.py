"""A SQLite database as a log. opencode's has all that is awkward: reused numbers and updates."""

import json
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from pydantic import TypeAdapter

from selffix.core.errors import UsageError
from selffix.core.records.signals import Cursor
from selffix.core.settings import Settings
from selffix.core.settings.hosts import Database, Framing
from selffix.core.settings.profiles import host_of
from selffix.detect.logs import read_excerpts
from selffix.detect.logs.database import consult, is_database
from selffix.detect.logs.rows import ROWS_AT_ONCE
from selffix.detect.logs.tail import BEING_MADE_S, Tail, end_positions
from tests.support.scripts import HEAD
from tests.support.site import until

FRAMING = host_of(Settings(host="opencode")).framing
JSON = TypeAdapter(list[Cursor])
RUNNING = {"message": "slow", "state": {"status": "running"}}


class Reader:
    """Restarts before each reading, so that all it knows has been through JSON."""

    def __init__(self, pattern, from_start=False):
        self.patterns, self.cursors, self.signals = [str(pattern)], [], []
        self.first = self.read(from_start)

    def read(self, from_start=False):
        tail, seen = Tail(self.patterns, FRAMING, self.cursors, from_start), len(self.signals)
        more = True
        while more:
            self.reading = tail.read()
            self.signals += self.reading.signals
            more = self.reading.more
        tail.close()
        self.complete = tail.is_complete()
        self.cursors = JSON.validate_json(JSON.dump_json([*tail.cursors.values()]))
        return [signal.text for signal in self.signals[seen:]]


def say(store, *texts, session="s1"):
    store.add(*({"message": text} for text in texts), session=session)


def whole(*logs, framing=FRAMING):
    return [signal.text for signal in read_excerpts([*map(str, logs)], framing)]


def finish(store):
    done = json.dumps({"message": "done", "state": {"status": "completed"}})
    store.db.execute("UPDATE part SET data = ? WHERE data LIKE '%running%'", [done])


@pytest.fixture(params=["wal", "delete"])
def store(request, make_transcript):
    return make_transcript("opencode", journal=request.param)


def test_each_row_is_read_once_and_in_order(store):
    old = [str(number) for number in range(2 * ROWS_AT_ONCE + 1)]
    say(store, *old)
    late, early = Reader(store.path), Reader(store.path, from_start=True)
    say(store, "new")
    assert (late.first, late.read(), late.read()) == ([], ["new"], [])
    assert early.first + early.read() == whole(store.path) == [*old, "new"]


@pytest.mark.parametrize("kept", [0, 1, 40])
@pytest.mark.parametrize("deleted", [1, 40])
@pytest.mark.parametrize("vacuum", [False, True])
def test_rows_that_take_the_numbers_of_deleted_ones_are_new(store, kept, deleted, vacuum):
    say(store, "first", session="gone")
    say(store, *["kept"] * kept)
    say(store, *["last"] * deleted, session="gone")
    reader = Reader(store.path, from_start=True)
    store.db.execute("DELETE FROM part WHERE session_id = 'gone'")
    say(store, *["new"] * 50)
    if vacuum:
        store.db.execute("VACUUM")
    assert reader.read() == ["new"] * 50
    positions = [signal.position for signal in reader.signals]
    assert positions == sorted(set(positions))


def test_a_row_is_read_when_it_is_finished_and_keeps_its_place(store):
    say(store, "old", session="gone")
    store.add(RUNNING)
    reader = Reader(store.path)
    say(store, "quick")
    assert reader.read() == ["quick"]
    store.db.executescript("DELETE FROM part WHERE session_id = 'gone'; VACUUM")
    finish(store)
    assert (reader.read(), reader.read()) == (["done"], [])
    assert reader.signals[1].position < reader.signals[0].position


def test_end_positions_divide_what_began_earlier_from_what_began_later(store):
    reader = Reader(store.path)
    store.add(RUNNING, {"message": "before"})
    end = end_positions(reader.cursors, FRAMING.databases)[str(store.path)]
    finish(store)
    say(store, "after")
    reader.read()
    assert [it.text for it in reader.signals if it.position >= end] == ["after"]
    assert len(reader.signals) == 3


@pytest.mark.parametrize("pattern", ["store.db", "store.*"])
def test_a_database_that_comes_late_and_is_replaced(tmp_path, make_transcript, pattern):
    reader = Reader(tmp_path / pattern)
    (tmp_path / "store.db").touch()
    assert reader.read() == []
    for texts in (["a", "b", "c"], ["d", "e", "f", "g"]):
        store = make_transcript("opencode")
        say(store, *texts)
        assert (reader.read(), reader.reading.problems) == (texts, {})
        assert reader.complete
        store.close()
        store.path.unlink()
        assert reader.read() == []
        assert not reader.complete


def test_a_backup_that_is_restored_is_not_read_again(store):
    say(store, *["old"] * 5)
    backup = sqlite3.connect(":memory:")
    store.db.backup(backup)
    say(store, *["lost"] * 40)
    reader = Reader(store.path)
    backup.backup(store.db)
    backup.close()
    say(store, "new")
    assert reader.read() == ["new"]


def test_a_writer_never_waits_for_a_reader(store):
    say(store, "a", "b")
    asked = []

    def ask(connection):
        rows = connection.execute("SELECT 1 FROM part")
        first = rows.fetchone()
        if not asked:
            say(store, "c")  # It has no timeout, so a lock would raise.
        asked.append(len([first, *rows]))
        return asked[-1]

    in_wal = store.db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    assert consult(str(store.path), ask, patience_s=60) == (2 if in_wal else 3)


def test_what_is_not_committed_is_not_read(store):
    reader = Reader(store.path)
    store.db.executescript("PRAGMA cache_size=1; BEGIN EXCLUSIVE")
    say(store, *["x" * 5000] * 20)
    assert reader.read() == []
    store.db.execute("ROLLBACK")
    say(store, "real")
    assert (reader.read(), reader.reading.problems) == (["real"], {})


def test_reading_leaves_the_folder_of_an_agent_at_rest_as_it_was(store, tmp_path):
    say(store, "a")
    store.close()
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    changed = tmp_path.stat().st_mtime_ns
    assert whole(store.path) == Reader(store.path, from_start=True).first == ["a"]
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert tmp_path.stat().st_mtime_ns == changed


def left_behind(make_transcript, folder, *ends):
    """A store whose one row is still in its write-ahead log, with no writer."""
    store = make_transcript("opencode")
    say(store, "a")
    folder.mkdir()
    for end in ("", *ends):
        shutil.copy(f"{store.path}{end}", folder)
    return folder / store.path.name


@pytest.mark.parametrize("ends", [["-wal"], ["-wal", "-shm"]])
def test_the_store_of_a_killed_agent_is_read_and_gains_no_file(make_transcript, tmp_path, ends):
    log = left_behind(make_transcript, tmp_path / "killed", *ends)
    before = set(log.parent.iterdir())
    assert whole(log) == ["a"]
    assert set(log.parent.iterdir()) == before


def test_a_reader_keeps_its_lock_while_another_thread_looks_at_the_file(make_transcript, tmp_path):
    log = left_behind(make_transcript, tmp_path / "killed", "-wal", "-shm")
    looking = threading.Thread(target=is_database, args=[str(log)])
    lock = f"import fcntl; fcntl.lockf(open('{log}', 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"

    def ask(connection):
        connection.execute("SELECT 1 FROM part")
        looking.start()
        looking.join(0.2)
        return subprocess.run([sys.executable, "-c", lock], capture_output=True, text=True).stderr

    assert "BlockingIOError" in consult(str(log), ask, patience_s=60)
    looking.join()


def test_replay_proves_a_fix_from_a_store(site, store):
    site.write("tool/SKILL.md", HEAD)
    script = site.write("tool/run.py", "import sys\nprint(json.dumps(sys.argv[1]))\n")
    done = subprocess.run([sys.executable, script, "a"], capture_output=True, text=True)
    run = {"input": {"command": f"python3 {script} a"}, "output": done.stderr}
    state = {"status": "completed", "metadata": {"exit": done.returncode}, **run}
    store.add({"type": "tool", "tool": "bash", "callID": "1", "state": state})
    [fix] = site.json("replay", store.path, "--host", "opencode")["proposals"]
    assert (fix["file"], fix["proof"]) == ("tool/run.py", "reproduced")


def test_the_files_beside_a_database_stand_for_it(store, tmp_path):
    say(store, "a")
    assert whole(*tmp_path.iterdir()) == whole(tmp_path / "*") == ["a"]


@pytest.mark.parametrize("data", ["{", None, "[1]", b"\x28\xb5\x2f\xfd\x00", b'{"a": "\xff"}'])
def test_a_damaged_row_stops_no_other(store, data):
    store.db.execute("INSERT INTO part VALUES ('bad', 'm', 's1', 1, ?)", [data])
    say(store, "good")
    assert whole(store.path) == ["", "good"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("DROP TABLE part; DROP TABLE message; DROP TABLE session", "no such table: part"),
        ("ALTER TABLE part RENAME TO piece", "no such table: part"),
        ("ALTER TABLE part RENAME COLUMN data TO body", "(no such column: data)"),
        ("""INSERT INTO message VALUES ('new', '{"finish": "stop"}')""", "in another table"),
    ],
)
def test_a_layout_that_has_changed_is_a_problem_that_names_the_change(store, change, cause):
    reader = Reader(store.path)
    store.db.executescript(change)
    reader.read()
    assert cause in reader.reading.problems[str(store.path)]
    assert not reader.complete
    with pytest.raises(UsageError, match="not understood"):
        whole(store.path)


def test_a_new_database_is_given_time_to_get_its_tables(tmp_path):
    log, now = tmp_path / "store.db", 0
    tail = Tail([str(log)], FRAMING, clock=lambda: now)
    with closing(sqlite3.connect(log)) as db:
        db.execute("CREATE TABLE migrations (name)")
    assert tail.read().problems == {}
    now += BEING_MADE_S
    assert "no such table: part" in tail.read().problems[str(log)]


def test_a_damaged_database_is_an_error_that_says_so(store):
    say(store, *["x" * 500] * 100)
    store.close()
    store.path.write_bytes(store.path.read_bytes()[:20_000])
    with pytest.raises(UsageError, match="malformed"):
        whole(store.path)
    assert "malformed" in Reader(store.path).reading.problems[str(store.path)]


def test_any_host_can_say_how_its_database_is_read(store):
    store.db.executescript("CREATE TABLE log (at, said); INSERT INTO log VALUES (1.8e9, 'hello')")
    query = "SELECT rowid AS row, rowid || at AS key, at AS time, said AS message FROM log"
    assert whole(store.path, framing=Framing(databases=[Database(query=query)])) == ["hello"]
    with pytest.raises(UsageError, match="this host logs to no SQLite database"):
        whole(store.path, framing=Framing())


def test_a_commit_wakes_the_sidecar_and_its_own_reading_does_not(store):
    with closing(Tail([str(store.path)], FRAMING)) as tail:
        tail.watcher.use_events()
        until(lambda: tail.read() and not time.sleep(0.1) and not tail.watcher.has_news())
        say(store, "a")
        until(tail.watcher.has_news)
        until(lambda: tail.read() and not time.sleep(0.1) and not tail.watcher.has_news())
