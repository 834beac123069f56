import gzip
import logging
import logging.handlers
import os
import random
import resource
import shutil
import subprocess
import sys
import time

import pytest
from pydantic import TypeAdapter

from selffix.core.files import stamp_of
from selffix.core.records.signals import Cursor
from selffix.core.settings.hosts import Framing
from selffix.detect.logs import signals_of
from selffix.detect.logs.follower import ENOUGH_SIGNALS
from selffix.detect.logs.tail import Tail, end_positions
from tests.support.site import until

FRAMING = Framing(block_start=r"^=====  ", block_end=r"^=+$")
JSON = TypeAdapter(Cursor)
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nKeyError: 1\n'


class Reader:
    """Plays the sidecar: stores cursors as JSON, and owns the clock."""

    def __init__(self, *patterns, from_start=False):
        self.patterns = [str(pattern) for pattern in patterns]
        self.stored = {}
        self.signals = []
        self.now = 0.0
        self.tail = Tail(self.patterns, FRAMING, [], from_start, lambda: self.now)

    @property
    def cursors(self):
        return [JSON.validate_json(body) for body in self.stored.values()]

    def restart(self):
        self.tail.close()
        self.tail = Tail(self.patterns, FRAMING, self.cursors, False, lambda: self.now)

    def read(self):
        reading = self.tail.read()
        self.stored |= {cursor.log: JSON.dump_json(cursor) for cursor in reading.cursors}
        self.signals += reading.signals
        return reading

    def drain(self):
        seen = len(self.signals)
        while self.read().more:
            self.now += 1
        return [signal.text for signal in self.signals[seen:]]


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "logs" / "host.log"
    path.parent.mkdir()
    path.touch()
    return path


@pytest.fixture
def follow():
    readers = []

    def start(*patterns, **options):
        readers.append(Reader(*patterns, **options))
        return readers[-1]

    yield start
    for reader in readers:
        reader.tail.close()


@pytest.fixture(params=["running", "down"])
def meanwhile(request):
    """Call it after changing the logs: the sidecar either ran through that or missed it."""
    return Reader.restart if request.param == "down" else lambda reader: None


def append(path, text):
    with open(path, "ab") as file:  # noqa: PTH123
        file.write(text.encode() if isinstance(text, str) else text)


def say(path, *messages):
    append(path, "".join(f"INFO host: {message}\n" for message in messages))


@pytest.mark.parametrize(("from_start", "expected"), [(False, ["new"]), (True, ["old", "new"])])
def test_first_start(log, follow, from_start, expected):
    say(f"{log}.1", "ancient")
    say(log, "old")
    reader = follow(log, from_start=from_start)
    say(log, "new")
    assert reader.drain() == expected


def test_first_reading_records_the_start_even_in_mid_line(log, follow):
    append(log, "INFO host: old\nINFO host: ha")
    reader = follow(log)
    assert reader.drain() == []
    append(log, "lf\n")
    reader.restart()
    assert reader.drain() == ["half"]


@pytest.mark.parametrize("pattern", ["later/day-1.log", "later/day-*.log", "**/day-*.log"])
def test_a_log_that_appears_later_is_read_from_its_start(tmp_path, follow, meanwhile, pattern):
    reader = follow(tmp_path / pattern)
    assert reader.read().problems == {}
    (tmp_path / "later").mkdir()
    say(tmp_path / "later/day-1.log", "first")
    meanwhile(reader)
    assert reader.drain() == ["first"]


def test_a_new_file_each_day(tmp_path, follow, meanwhile):
    say(tmp_path / "day-1.log", "started")
    reader = follow(tmp_path / "day-*.log")
    reader.drain()
    say(tmp_path / "day-1.log", "evening")
    say(tmp_path / "day-2.log", "started", "morning")
    meanwhile(reader)
    assert reader.drain() == ["evening", "started", "morning"]


@pytest.mark.parametrize("pattern", ["host.log", "host*"])
@pytest.mark.parametrize("rotated", ["host.log.1", "host.log-20260102", "host.2026-01-02.log"])
def test_rename_rotation(log, follow, meanwhile, pattern, rotated):
    reader, old = follow(log.with_name(pattern)), log.with_name(rotated)
    say(log, "a")
    assert reader.drain() == ["a"]
    say(log, "b")
    log.rename(old)
    say(old, "c")
    say(log, "d")
    log.with_name("host.log.2.gz").write_bytes(gzip.compress(b"INFO host: zipped\n"))
    meanwhile(reader)
    assert reader.drain() == ["b", "c", "d"]
    say(old, "late")
    say(log, "e")
    meanwhile(reader)
    assert reader.drain() == ["late", "e"]
    assert reader.read().problems == {}
    positions = [signal.position for signal in reader.signals]
    assert positions == sorted(set(positions))


@pytest.mark.parametrize("last", [("=====",), ()], ids=["closed", "never closed"])
def test_a_block_that_rotation_splits_is_one_record(log, follow, meanwhile, last):
    reader = follow(log)
    say(log, "before", "=====  tick  =====", "KeyError: 1")
    reader.read()
    log.rename(f"{log}.1")
    say(log, "File a.py", *last)
    meanwhile(reader)
    reader.drain()
    reader.restart()
    say(log, "after")
    reader.drain()
    block = "\n".join(["=====  tick  =====", "KeyError: 1", "File a.py", *last])
    assert [signal.text for signal in reader.signals] == ["before", block, "after"]


def test_from_start_reads_the_rotated_files_that_a_glob_names(log, follow):
    for name in ("host.log.2", "host.log.1", "host.log"):
        say(log.with_name(name), name)
    assert follow(f"{log}*", from_start=True).drain() == ["host.log.2", "host.log.1", "host.log"]


@pytest.mark.parametrize("pattern", ["host.log", "host*"])
def test_copytruncate_with_the_log_regrown_past_the_offset(log, follow, meanwhile, pattern):
    reader = follow(log.with_name(pattern))
    say(log, "a")
    reader.drain()
    say(log, "unread")
    shutil.copy(log, f"{log}.1")
    log.write_text("")
    say(log, "a much longer line than the old log ever held")
    meanwhile(reader)
    assert reader.drain() == ["unread", "a much longer line than the old log ever held"]


def test_lines_read_between_the_copy_and_the_truncation_come_once(log, follow):
    reader = follow(f"{log}*")
    say(log, "a" * 600)
    shutil.copy(log, f"{log}.1")
    say(log, "b")
    assert reader.drain() == ["a" * 600, "b"]
    log.write_text("INFO host: c\n")
    assert reader.drain() == ["c"]


def test_a_writer_that_keeps_its_offset_after_truncation(log, follow):
    reader = follow(log)
    with log.open("wb", buffering=0) as writer:
        for message in ("a" * 9000, "b", "c"):
            os.truncate(log, 0)
            writer.write(f"INFO host: {message}\n".encode())
            assert reader.drain() == [message]


def test_truncation_at_start_behind_the_same_banner(log, follow, meanwhile):
    reader, banner = follow(log), "=" * 2000
    say(log, banner, "first run")
    reader.drain()
    log.write_text("")
    say(log, banner, "second run, longer")
    meanwhile(reader)
    assert reader.drain() == [banner, "second run, longer"]


def test_a_held_crash_survives_the_restart_that_truncates_it(log, follow):
    reader = follow(log)
    append(log, TRACE)
    assert reader.read().signals == ()
    log.write_text("INFO host: up\n")
    assert reader.drain() == [TRACE.rstrip(), "up"]


def test_a_folder_deleted_and_recreated(log, follow):
    reader = follow(log)
    reader.read()
    say(log, "last words")
    shutil.rmtree(log.parent)
    assert reader.drain() == ["last words"]
    log.parent.mkdir()
    say(log, "again")
    assert reader.drain() == ["again"]


def test_a_new_file_that_may_reuse_the_inode(log, follow):
    reader = follow(log)
    say(log, "one")
    reader.drain()
    reader.tail.close()
    log.unlink()
    say(log, "two", "three")
    reader.restart()
    assert reader.drain() == ["two", "three"]


@pytest.mark.parametrize("pattern", ["current.log", "*.log"])
def test_a_repointed_symlink(tmp_path, follow, meanwhile, pattern):
    link, monday, tuesday = (tmp_path / f"{name}.log" for name in ("current", "mon", "tue"))
    monday.touch()
    link.symlink_to(monday)
    reader = follow(tmp_path / pattern)
    say(monday, "a")
    assert reader.drain() == ["a"]
    say(monday, "b")
    say(tuesday, "c")
    link.unlink()
    link.symlink_to(tuesday)
    meanwhile(reader)
    assert sorted(reader.drain()) == ["b", "c"]


def test_a_traceback_that_arrives_in_pieces_with_pauses(log, follow):
    reader = follow(log)
    for piece in ["ERROR host: failed\n", TRACE[:20], TRACE[20:50], TRACE[50:-3], TRACE[-3:]]:
        append(log, piece)
        reader.read()
        reader.now += 1 if piece.startswith("ERROR") else 5
        assert reader.read().more or piece == TRACE[-3:]
    assert [signal.text for signal in reader.signals] == [f"failed\n{TRACE.rstrip()}"]


def test_a_traceback_that_never_ends_is_given_up_on_but_half_a_line_waits(log, follow):
    reader = follow(log)
    append(log, "Traceback (most recent call last):\n  File")
    assert reader.drain() == ["Traceback (most recent call last):"]
    assert reader.cursors[0].position == len("Traceback (most recent call last):\n")


def test_a_reading_that_was_not_committed_comes_again(log, follow):
    reader = follow(log)
    reader.read()
    say(log, "a", "b")
    assert [signal.text for signal in reader.tail.read().signals] == ["a"]
    reader.restart()
    assert reader.drain() == ["a", "b"]


def test_a_backlog_is_read_in_bounded_steps(log, follow):
    count = 2 * ENOUGH_SIGNALS
    say(log, *["x" * 1000] * count)
    reader = follow(log, from_start=True)
    first = reader.read()
    assert first.more
    assert len(first.signals) + len(reader.drain()) == count > len(first.signals) + 1


def test_bad_logs_are_reported_and_stop_no_other(log, follow):
    binary = log.with_name("core")
    binary.write_bytes(bytes(range(256)) * 8)
    reader = follow(binary, log.parent, log)
    say(log, "fine")
    assert reader.drain() == ["fine"]
    problems = reader.read().problems
    assert "binary" in problems[str(binary)]
    assert "Not a regular file" in problems[str(log.parent)]
    binary.write_text("INFO host: mended\n")
    assert reader.drain() == ["mended"]


def test_a_json_array_is_refused_by_name_and_pretty_printed_records_are_read(log, follow):
    array = log.with_name("calls.json")
    array.write_text('[\n  {\n    "message": "one"\n  }\n]')
    reader = follow(array, log)
    append(log, '{\n  "message": "one"\n}\n{\n  "message": "two"\n}\n')
    assert reader.drain() == ["one", "two"]
    assert "JSON array" in reader.read().problems[str(array)]


def test_several_logs_are_merged_by_time(log, follow):
    other = log.with_name("error.log")
    reader = follow(log, other)
    for path, second in [(log, 1), (other, 2), (log, 3), (other, 4)]:
        append(path, f'{{"time": "2026-01-02T10:00:0{second}Z", "message": "{second}"}}\n')
    assert [signal.text for signal in reader.read().signals] == ["1", "2", "3", "4"]


def test_a_held_line_is_not_overtaken_by_a_later_record_in_another_log(log, follow):
    errors = log.with_name("error.log")
    reader = follow(errors, log)
    append(log, "2026-01-02 10:00:01 INFO host: loaded\n")
    append(errors, '{"time": "2026-01-02 10:00:02", "message": "failed"}\n')
    assert [signal.text for signal in reader.read().signals] == ["loaded", "failed"]
    reader.restart()
    assert reader.drain() == []


@pytest.mark.parametrize("rotate", [lambda log: None, lambda log: log.rename(f"{log}.1")])
def test_end_positions_divide_earlier_lines_from_later_ones(log, follow, rotate):
    say(log, "skipped")
    reader = follow(log)
    say(log, "held")
    reader.read()
    say(log, "unread")
    rotate(log)
    say(log, "before")
    end = end_positions(reader.cursors)[str(log)]
    say(log, "after")
    assert reader.drain() == ["held", "unread", "before", "after"]
    assert reader.signals[-1].position == end


def test_stdin_is_read_without_blocking(follow, monkeypatch):
    source, sink = os.pipe()
    with os.fdopen(source) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        reader = follow("-")
        assert reader.drain() == []
        os.write(sink, b"INFO host: a\nINFO host: no newline")
        assert reader.drain() == ["a"]
        os.close(sink)
        assert reader.drain() == ["no newline"]


MIXED = (
    "2026-01-02 10:00:00,000 INFO host: caf\u00e9\r\n"
    f"2026-01-02 10:00:01,000 ERROR host: \x1b[31mfailed\x1b[0m\n{TRACE}"
    f"\nDuring handling of the above exception, another exception occurred:\n\n{TRACE}"
    "ERROR a: =====  A  ==\nERROR b: =====  B  ==\nINFO c: between\n"
    "ERROR a:   one\nERROR a: =====\nERROR b:   two\nERROR b: =====\n"
    '{"log": "ERROR host: cut ", "stream": "stderr"}\n{"log": "out\\n", "stream": "stdout"}\n'
    '{"log": "in two\\n", "stream": "stderr"}\n{"skill": "a", "result": 1}\n'
    f"INFO host: one\rINFO host: two\n{TRACE}a print\n"
) * 2


@pytest.mark.parametrize("seed", range(40))
def test_any_split_across_reads_and_restarts_gives_the_same_signals(log, follow, seed):
    chance, data, reader = random.Random(seed), MIXED.encode(), follow(log)
    reader.read()
    while data:
        cut = chance.randint(1, chance.choice([5, 60, 300]))
        append(log, data[:cut])
        data = data[cut:]
        if chance.random() < 0.2:
            reader.tail.read()  # and the commit fails
            reader.restart()
        reader.read()
    reader.drain()
    found = [signal.but(log="") for signal in reader.signals]
    assert found == signals_of(MIXED, FRAMING)


@pytest.mark.parametrize("copying", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_any_mix_of_rotations_and_restarts_loses_and_doubles_nothing(log, follow, seed, copying):
    def copytruncate(source, target):
        shutil.copy(source, target)
        os.truncate(source, 0)

    chance = random.Random(seed)
    reader = follow(chance.choice([log, f"{log}*"]))
    reader.read()
    handler = logging.handlers.RotatingFileHandler(log, maxBytes=150, backupCount=5)
    handler.rotator = copytruncate if copying else None
    for number in range(150):
        handler.emit(logging.makeLogRecord({"msg": f"INFO host: {number:03}"}))
        if chance.random() < 0.05:
            reader.restart()
        if chance.random() < 0.1 or number % 30 == 0:
            reader.read()
    handler.close()
    reader.drain()
    assert [int(signal.text) for signal in reader.signals] == list(range(150))
    assert [signal.position for signal in reader.signals] == list(range(0, 150 * 15, 15))


@pytest.mark.parametrize("copying", [False, True])
@pytest.mark.parametrize("pattern", ["{}", "{}*"])
def test_lines_that_were_compressed_unread_come_once(log, follow, meanwhile, pattern, copying):
    reader = follow(pattern.format(log))
    for day, unread in enumerate([["late"], [], ["late" * 100] * 1500]):
        say(log, f"day {day}")
        assert reader.drain() == [f"day {day}"]
        say(log, *unread)
        log.with_name(f"host.log.{day}.gz").write_bytes(gzip.compress(log.read_bytes()))
        os.truncate(log, 0) if copying else log.unlink()
        say(log, f"night {day}")
        meanwhile(reader)
        seen = len(reader.signals)
        reader.read()
        meanwhile(reader)
        reader.drain()
        assert [signal.text for signal in reader.signals[seen:]] == [*unread, f"night {day}"]
    reader.restart()
    assert reader.drain() == []


@pytest.fixture
def few_handles():
    """Only 60 more can be opened."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    in_use = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    resource.setrlimit(resource.RLIMIT_NOFILE, (in_use + 60 + in_use // 2, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.usefixtures("few_handles")
@pytest.mark.parametrize("name", ["job-{}.log", "job.{}.log"])
def test_more_logs_than_handles_lose_and_double_nothing(tmp_path, follow, meanwhile, name):
    logs = [tmp_path / name.format(number) for number in range(200)]
    for log in logs:
        say(log, f"before in {log.name}")
    reader, said = follow(tmp_path / "job*"), []
    reader.drain()
    for turn in (1, 2):
        for number, log in enumerate(logs):
            said += [f"{turn} old in {log.name}", f"{turn} new in {log.name}"]
            say(log, said[-2])
            if number % 3 == 0:
                log.rename(f"{log}.{turn}")
            elif number % 3 == 1:
                shutil.copy(log, f"{log}.{turn}")
                os.truncate(log, 0)
            say(log, said[-1])
        meanwhile(reader)
        reader.now += 5
        reader.drain()
    assert sorted(signal.text for signal in reader.signals) == sorted(said)
    assert reader.read().problems == {}


@pytest.mark.usefixtures("few_handles")
def test_more_rotated_files_than_handles(log, follow):
    for number in range(200):
        say(f"{log}.{number}", "old")
    reader = follow(log)
    reader.drain()
    say(f"{log}.7", "late")
    say(log, "new")
    assert reader.drain() == ["late", "new"]


@pytest.fixture
def crowd(tmp_path, follow, monkeypatch):
    """Follows many old logs, none of which is open or looked at but by the sweep."""
    monkeypatch.setattr("selffix.detect.file_tree.RECENT", 0)
    monkeypatch.setattr("selffix.detect.logs.tail.open_at_once", lambda: 0)
    for number in range(300):
        say(tmp_path / f"job-{number}.log", "old")
    until(lambda: stamp_of(str(tmp_path / "job-299.log")).value)  # Too fresh, it is not trusted.
    reader = follow(tmp_path / "*.log")
    reader.drain()
    return reader


def test_what_happens_to_logs_at_rest_is_found_by_the_sweep(tmp_path, crowd):
    def after_a_sweep():
        crowd.now += 5
        return sorted(crowd.drain())

    grown, renamed, cut, deleted, halved = (tmp_path / f"job-{n}.log" for n in range(5))
    say(grown, "grown")
    say(renamed, "renamed")
    renamed.rename(f"{renamed}.1")
    cut.write_text("INFO host: cut\n")
    deleted.unlink()
    append(halved, "INFO host: ha")
    assert after_a_sweep() == ["cut", "grown", "renamed"]
    say(f"{renamed}.1", "late")
    say(deleted, "back")
    append(halved, "lf\n")
    assert after_a_sweep() == ["back", "half", "late"]
    crowd.restart()
    assert after_a_sweep() == []


def test_one_busy_log_among_many_costs_no_listing_and_one_cursor(tmp_path, crowd, monkeypatch):
    log, listed = tmp_path / "job-7.log", []
    crowd.tail.watcher.use_events()
    time.sleep(0.05)
    for warm in (False, True):
        say(log, "a", "b")
        cursors = until(lambda: crowd.tail.watcher.has_news() and crowd.read().cursors)
        assert [cursor.log for cursor in cursors] == [str(log)]
        assert not (warm and listed)
        crowd.now += 1
        crowd.drain()
        monkeypatch.setattr(
            os, "scandir", lambda it, real=os.scandir: listed.append(it) or real(it)
        )
        crowd.tail.watcher.changes()
        listed.clear()


@pytest.mark.parametrize("written", ["elsewhere/0.log", "elsewhere/0.log.1"])
def test_an_event_tells_of_a_write_behind_a_link(tmp_path, follow, written):
    (tmp_path / "elsewhere").mkdir()
    say(tmp_path / "elsewhere/0.log.1", "old")
    say(tmp_path / "elsewhere/0.log", "older")
    (tmp_path / "host.log").symlink_to(tmp_path / "elsewhere/0.log")
    reader = follow(tmp_path / "*.log")
    reader.drain()
    reader.tail.watcher.use_events()
    until(lambda: not reader.tail.watcher.changes())
    say(tmp_path / written, "new")
    until(reader.tail.watcher.has_news)
    assert reader.drain() == ["new"]


def test_a_new_log_that_may_reuse_the_inode_of_an_empty_one(tmp_path, follow):
    (tmp_path / "a.log").touch()
    reader = follow(tmp_path / "*.log")
    reader.drain()
    reader.restart()
    (tmp_path / "a.log").unlink()
    reader.drain()
    say(tmp_path / "b.log", "one")
    assert reader.drain() == ["one"]
    say(tmp_path / "a.log", "two")
    assert reader.drain() == ["two"]


def test_an_empty_log_that_is_gone_lays_no_claim_to_its_inode(tmp_path, follow, meanwhile):
    folder, away = tmp_path / "logs", tmp_path / "away"
    folder.mkdir()
    (folder / "a.log").touch()
    say(folder / "b.log", "old")
    reader = follow(folder / "*.log")
    reader.drain()
    os.link(folder / "a.log", away)  # It stands for a file system that hands the inode out again.
    (folder / "a.log").unlink()
    (folder / "a.log").touch()
    reader.restart()  # An open file keeps its inode.
    reader.drain()
    meanwhile(reader)
    say(away, "of no log")
    away.rename(folder / "notes.txt")
    say(folder / "a.log", "new")
    assert reader.drain() == ["new"]


def test_a_log_that_is_now_named_through_a_link_keeps_its_place(tmp_path, log, follow):
    reader = follow(log)
    say(log, "one")
    reader.drain()
    say(log, "two")
    (tmp_path / "link").symlink_to(log.parent)
    reader.patterns = [f"{tmp_path}/link/host.log"]
    reader.restart()
    assert reader.drain() == ["two"]


BUSY_HOST = """
import logging.handlers, sys, time
handler = logging.handlers.RotatingFileHandler(sys.argv[1], maxBytes=1500, backupCount=99)
for number in range(5000):
    handler.emit(logging.makeLogRecord({"msg": f"INFO host: {number}"}))
    time.sleep(0.0001)
"""


def test_reading_while_another_process_renames_a_long_chain(log, follow):
    reader = follow(f"{log}*")
    with subprocess.Popen([sys.executable, "-c", BUSY_HOST, log]) as host:
        while host.poll() is None:
            reader.read()
    reader.drain()
    assert [int(signal.text) for signal in reader.signals] == list(range(5000))
