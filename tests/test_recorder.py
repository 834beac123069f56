import asyncio
import importlib.util
import json
import subprocess
import sys

import pytest

from selffix import recorder
from selffix.cli.commands.diagnose import diagnosis_of
from selffix.recorder import record
from selffix.skills.catalog import Catalog
from tests.support.site import MENDED, TYPO


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def written(path, *names):
    return [tuple(json.loads(line).get(n) for n in names) for line in path.read_text().splitlines()]


def test_one_line_in_a_host_earns_a_reproduced_fix(site):
    half = record(load(site.write("half.py", TYPO)), site.log)
    assert half.handle(4) == 2
    with pytest.raises(NameError):
        half.handle(200)
    (proposal,) = site.json("replay")["proposals"]
    assert (proposal["content"], proposal["proof"]) == (MENDED, "reproduced")


def test_only_the_hosts_calls_are_recorded_with_their_arguments_as_given(site):
    text = "def take(row):\n    return row.pop()\nasync def handle(row):\n    return take(row)\n"
    skill = record(
        record(load(site.write("last.py", text)), site.log, correlation_id=lambda: "r1"), site.log
    )
    assert asyncio.run(skill.handle([1, 2])) == 2
    calls = written(site.log, "function", "args", "result", "correlation_id")
    assert [call for call in calls if call[0]] == [("handle", [[1, 2]], 2, "r1")]


@pytest.mark.parametrize(
    "value", [object(), "x" * 100_000, float("nan")], ids=["object", "huge", "nan"]
)
def test_a_call_that_cannot_be_replayed_is_counted_but_never_replayed(site, value):
    site.write("half.py", TYPO)
    assert record(lambda given: given, site.log, skill="half")(value) is value
    assert written(site.log, "args", "kwargs", "result") == [(None, None, None)]
    assert diagnosis_of(site.settings, Catalog(site.settings)).calls == []


@pytest.mark.parametrize("path", ["/dev/full", "/nowhere/calls.jsonl", None])
def test_it_never_raises_or_prints_into_the_host(path, capsys):
    assert record(lambda: 1, path, correlation_id=lambda: "a")() == 1
    assert capsys.readouterr() == ("", "")


def test_what_it_writes_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MAX_FILE_BYTES", 2000)
    double = record(lambda n: 2 * n, tmp_path / "calls.jsonl")
    assert sum(map(double, range(200))) == 39_800
    assert [path.stat().st_size <= 2000 for path in tmp_path.iterdir()] == [True, True]


def test_it_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", recorder.__file__], check=True)


def test_a_long_error_and_a_failing_id_still_leave_a_record_of_the_failure(tmp_path):
    def refuse():
        raise ValueError("ошибка " * 5000)

    with pytest.raises(ValueError, match="ошибка"):
        record(refuse, tmp_path / "calls.jsonl", correlation_id=lambda: 1 / 0)()
    ((error, id),) = written(tmp_path / "calls.jsonl", "error", "correlation_id")
    assert (error.endswith("ошибка \n"), id) == (True, None)
