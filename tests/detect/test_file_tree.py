"""Changes among many files, with events and without. The logs' patterns serve as the rules."""

import glob
import os
import random
import select
import shutil
import sys
import time
from pathlib import Path

import pytest

from selffix.core.files import stamp_of
from selffix.detect import inotify_events, polled_events
from selffix.detect.file_tree import CHECKS_PER_S, RECENT
from selffix.detect.logs.watcher import LogWatcher
from tests.support.site import until

on_linux = pytest.mark.parametrize("listen", ["linux"], indirect=True)


class Watcher(LogWatcher):
    now = 0.0

    def __init__(self, *patterns):
        super().__init__([*map(str, patterns)], lambda: self.now)
        self.first = self.changes()
        self.settle()

    def settle(self):
        """A file that has only just been written is reported more than once."""
        until(lambda: not self.changes())

    def hears(self, path):
        """With the clock still, only an event can tell."""
        write(path)
        until(lambda: self.has_news() and str(path) in self.changes())
        self.settle()
        return True


@pytest.fixture(params=["linux", "darwin"])
def listen(request, monkeypatch):
    monkeypatch.setattr(sys, "platform", request.param)
    started = []

    def start(*patterns):
        started.append(Watcher(*patterns))
        started[-1].use_events()
        return started[-1]

    yield start
    for watcher in started:
        watcher.close()


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write("line\n")


def old_logs(folder, count):
    """Oldest first, twenty to a folder."""
    logs = [folder / f"{number // 20}/{number}.log" for number in range(count)]
    for number, log in enumerate(logs):
        write(log)
        for path in (log, log.parent):
            os.utime(path, (1e9 + number,) * 2)
    until(lambda: stamp_of(str(logs[-1].parent))[0] is not None)  # Too fresh, it is not trusted.
    return logs


@pytest.mark.parametrize(
    "pattern",
    ["*.log", "*/*.log", "**/*.log", "**", "a/**/b/*", "**/.h/*", "*/b/x.log", "[ab]/?.*"],
)
def test_through_any_changes_it_finds_what_glob_does(tmp_path, pattern):
    dice, pattern = random.Random(pattern), f"{tmp_path}/{pattern}"
    watcher, known = Watcher(pattern), set()
    for _ in range(80):
        folder = tmp_path.joinpath(*dice.choices(["a", "b", ".h"], k=dice.randint(0, 3)))
        if dice.random() < 0.8 or folder == tmp_path or not folder.exists():
            write(folder / dice.choice(["x.log", "y.log", ".z.log", "x.txt"]))
        elif dice.random() < 0.5 or (tmp_path / "c").exists():
            shutil.rmtree(folder)
        else:
            folder.rename(tmp_path / "c")
        watcher.now += 10
        changed = watcher.changes()
        before, known = known, set(filter(os.path.isfile, glob.glob(pattern, recursive=True)))  # noqa: PTH207
        assert set(watcher.matches(pattern)) == known
        assert changed >= before ^ known


def test_the_cost_at_rest_does_not_grow_with_the_files(tmp_path, monkeypatch):
    def calls_in_a_minute(count):
        old_logs(tmp_path / str(count), count)
        watcher, calls = Watcher(tmp_path / f"{count}/**/*.log"), []
        with monkeypatch.context() as patch:
            for name in ("stat", "scandir"):
                real = getattr(os, name)
                patch.setattr(os, name, lambda path, real=real: calls.append(path) or real(path))
            for _ in range(60):
                watcher.now += 1
                assert not watcher.changes()
        return len(calls)

    for count in (400, 4000):
        assert 60 * RECENT < calls_in_a_minute(count) < 60 * (CHECKS_PER_S + RECENT + 5)


def test_without_events_an_old_file_waits_for_the_sweep_and_is_then_looked_at_each_time(tmp_path):
    logs = old_logs(tmp_path, 1000)
    watcher, new = Watcher(tmp_path / "**/*.log"), logs[0].parent / "new/deep/a.log"
    for log in (logs[0], logs[-1], new):
        write(log)
    assert watcher.changes() == {str(logs[-1])}
    watcher.now += 1.3 * len(logs) / CHECKS_PER_S
    assert watcher.changes() >= {str(logs[0]), str(new)}
    watcher.settle()
    write(logs[0])
    assert watcher.changes() == {str(logs[0])}


def test_an_event_tells_of_an_old_file_at_once(tmp_path, listen, monkeypatch):
    logs = old_logs(tmp_path, 300)
    monkeypatch.setattr(polled_events, "_MOST", 5)
    watcher = listen(tmp_path / "**/*.log")
    assert watcher.hears(logs[0])
    write(logs[0].with_suffix(".txt"))
    time.sleep(0.1)
    assert not watcher.has_news()


@on_linux
def test_events_can_be_waited_for_unless_a_new_folder_has_no_watch_yet(tmp_path, listen):
    old = old_logs(tmp_path, 300)[0]
    watcher = listen(tmp_path / "**/*.log")
    old.read_text()
    assert not select.select([watcher.descriptor], [], [], 0)[0]
    write(old)
    assert select.select([watcher.descriptor], [], [], 10)[0]
    (tmp_path / "new").mkdir()
    assert watcher.has_news() and watcher.descriptor is None
    watcher.now += 1
    watcher.settle()
    assert watcher.descriptor is not None


@on_linux
def test_a_flood_of_events_hides_no_change(tmp_path, listen):
    old = old_logs(tmp_path, 300)[0]
    watcher, others = listen(tmp_path / "**/*.log"), [tmp_path / "a", tmp_path / "b"]
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        others[number % 2].touch()
    write(old)
    watcher.now += 0.1
    assert watcher.has_news() and str(old) in watcher.changes()


@on_linux
def test_with_too_few_watches_the_latest_folders_get_them(tmp_path, listen, monkeypatch):
    logs = old_logs(tmp_path, 300)
    monkeypatch.setattr(inotify_events, "most_folders", lambda: 10)
    watcher = listen(tmp_path / "**/*.log")
    write(logs[0])
    assert watcher.hears(logs[130])
    assert not watcher.changes()
    watcher.now += 5
    assert watcher.changes() == {str(logs[0])}


@pytest.mark.parametrize("pattern", ["logs/host.log", "**/*.log"])
def test_events_of_a_folder_that_comes_late_and_is_recreated(tmp_path, listen, pattern):
    watcher, log = listen(tmp_path / pattern), tmp_path / "logs/host.log"
    for _ in range(3):
        log.parent.mkdir()
        watcher.settle()
        watcher.now += 1
        assert watcher.hears(log) and watcher.hears(log)
        shutil.rmtree(log.parent)


def test_events_go_on_after_a_name_that_is_not_utf8(tmp_path, listen):
    watcher = listen(tmp_path / "*.log")
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).touch()
    time.sleep(0.1)
    watcher.now += 1
    watcher.settle()
    assert watcher.hears(tmp_path / "host.log")


def test_linked_folders_are_followed_but_not_in_a_circle(tmp_path, listen):
    for name in ("one/a.log", "two/b.log", "logs/c.log"):
        write(tmp_path / name)
    link = tmp_path / "logs/current"
    link.symlink_to(tmp_path / "one")
    (tmp_path / "one/back").symlink_to(tmp_path / "logs")
    watcher = listen(tmp_path / "logs/**/*.log")
    assert watcher.first == {f"{link}/a.log", f"{tmp_path}/logs/c.log"}
    assert watcher.hears(link / "a.log")
    link.unlink()
    link.symlink_to(tmp_path / "two")
    assert watcher.changes() == {f"{link}/a.log", f"{link}/b.log"}
    watcher.settle()
    watcher.now += 1
    assert watcher.hears(link / "b.log")


def test_a_link_counts_once_its_target_has_come(tmp_path):
    link = tmp_path / "logs/a.log"
    link.parent.mkdir()
    link.symlink_to(tmp_path / "later")
    watcher = Watcher(tmp_path / "logs/*.log")
    write(tmp_path / "later")
    assert (watcher.first, watcher.changes()) == (set(), {str(link)})


def test_only_the_patterns_own_brackets_are_special(tmp_path, monkeypatch):
    write(log := tmp_path / "site [old]/logs/a.log")
    monkeypatch.chdir(log.parents[1])
    assert Watcher("logs/*.log").first == Watcher(log).first == {str(log)}
