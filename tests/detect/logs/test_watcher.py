import shutil
import threading

import pytest

from selffix.detect.logs.watcher import LogWatcher


@pytest.fixture
def wake():
    return threading.Event()


def wakes(wake, path, tries=100):
    """Writes until it is heard, since a watch takes a moment to be set up."""
    wake.clear()
    for _ in range(tries):
        with path.open("a") as file:
            file.write("line\n")
        if wake.wait(0.2):
            while wake.wait(0.4):
                wake.clear()
            return True
    return False


def test_logs_wake_but_other_files_do_not(tmp_path, wake):
    with LogWatcher([str(tmp_path / "*.log"), "-"], wake):
        assert wakes(wake, tmp_path / "host.log")
        assert not wakes(wake, tmp_path / "notes.txt", tries=3)


def test_a_folder_that_comes_late_and_is_recreated(tmp_path, wake):
    log = tmp_path / "logs/host.log"
    with LogWatcher([str(log)], wake):
        for _ in range(2):
            log.parent.mkdir()
            assert wakes(wake, log)
            assert wakes(wake, log)
            shutil.rmtree(log.parent)


def test_writes_to_the_target_of_a_symlink(tmp_path, wake):
    target = tmp_path / "elsewhere/0.log"
    target.parent.mkdir()
    (tmp_path / "host.log").symlink_to(target)
    with LogWatcher([str(tmp_path / "host.log")], wake):
        assert wakes(wake, target)
