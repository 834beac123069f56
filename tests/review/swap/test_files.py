import os
import stat
import tempfile
from pathlib import Path

import pytest

from selffix.review.swap import files
from selffix.review.swap.files import Replacement


@pytest.fixture
def replacement(tmp_path):
    (tmp_path / "skills").mkdir()
    target = tmp_path / "skills/a.py"
    target.write_bytes(b"old\r\n")
    return Replacement(target, b"old\r\n", b"new\r\n", [tmp_path / ".stage.tmp"])


def everything(replacement):
    found = replacement.target.parents[1].rglob("*")
    return {path.name: path.read_bytes() for path in found if path.is_file()}


def before_each_exchange(monkeypatch, *edits):
    exchange, waiting = files._exchange, list(edits)

    def raced(stage, target):
        if waiting:
            target.write_bytes(waiting.pop(0))
        exchange(stage, target)

    monkeypatch.setattr(files, "_exchange", raced)


def test_mode_and_owner_are_kept(replacement):
    replacement.target.chmod(0o451)
    if os.geteuid() == 0:
        os.chown(replacement.target, 1234, 5678)
    was = replacement.target.stat()
    replacement.make()
    now = replacement.target.stat()
    assert (stat.S_IMODE(now.st_mode), now.st_uid, now.st_gid) == (0o451, was.st_uid, was.st_gid)
    assert everything(replacement) == {"a.py": b"new\r\n"}


@pytest.mark.parametrize("ahead_s", [-100, 0, 100])
def test_mtime_moves_to_a_later_whole_second(replacement, ahead_s):
    was = replacement.target.stat().st_mtime + ahead_s
    os.utime(replacement.target, (was, was))
    replacement.make()
    assert int(replacement.target.stat().st_mtime) > int(was)


def test_other_bytes_are_not_overwritten(replacement):
    replacement.target.write_bytes(b"edit")
    replacement.make()
    assert everything(replacement) == {"a.py": b"edit"}


@pytest.mark.parametrize("flag", [files._RENAME_EXCHANGE, 1 << 20], ids=["exchange", "unsupported"])
def test_an_edit_in_the_instant_before_the_exchange_is_put_back(replacement, monkeypatch, flag):
    monkeypatch.setattr(files, "_RENAME_EXCHANGE", flag)
    before_each_exchange(monkeypatch, b"edit")
    replacement.make()
    assert everything(replacement) == {"a.py": b"edit"}


def test_a_second_save_while_the_first_is_put_back_wins(replacement, monkeypatch):
    before_each_exchange(monkeypatch, b"edit", b"later edit")
    replacement.make()
    assert everything(replacement) == {"a.py": b"later edit"}


def test_an_edit_that_a_crash_left_displaced_is_put_back(replacement):
    replacement.target.write_bytes(replacement.new)
    replacement.stages[0].write_bytes(b"edit")
    replacement.tidy()
    assert everything(replacement) == {"a.py": b"edit"}


def test_a_stage_on_another_mount_is_passed_over(replacement):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        assert Path(elsewhere).stat().st_dev != replacement.target.stat().st_dev
        stages = [Path(elsewhere) / ".stage.tmp", *replacement.stages]
        Replacement(replacement.target, replacement.old, replacement.new, stages).make()
        assert list(Path(elsewhere).iterdir()) == []
    assert everything(replacement) == {"a.py": b"new\r\n"}
