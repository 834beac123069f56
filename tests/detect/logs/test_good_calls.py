"""Good calls are read in a quick way, which must give the diagnosis that the plain way gives."""

import json
import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from selffix.core.records.signals import Signal
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose import excerpt
from selffix.detect.diagnose.excerpt import diagnose_excerpt
from selffix.detect.diagnose.wanted_records import prefilter_for
from selffix.detect.logs import excerpts, read_excerpts
from selffix.skills.catalog import Catalog
from tests.detect.logs.test_prefilter import SKILLS, TRACEBACK

SETTINGS = Settings(skills=SKILLS)
START = datetime(2026, 3, 1, tzinfo=UTC)
NAMES = ("tea_timer", "plant_care", "skills.recipe_scale", "bill_split.py", "no_such_skill")
OUTAGE = "ConnectionRefusedError: [Errno 111] Connection refused"
STAMPS = (
    lambda at: at.isoformat(),
    lambda at: at.astimezone(timezone(timedelta(hours=2))).isoformat(),
    lambda at: at.astimezone().replace(tzinfo=None).isoformat(" "),
    lambda at: f"{at:%Y/%m/%d %H:%M:%S} UTC",
    lambda at: at.timestamp(),
    lambda at: None,
)
ODD_FIELDS = (
    {"args": None, "kwargs": None},
    {"args": None, "kwargs": None, "duration_ms": None},
    {"args": None, "kwargs": {"a": 1}},
    {"args": "green"},
    {"args": [float("nan"), 10**30, "\udce9"]},
    {"args": ["x" * 70_000]},
    {"kwargs": {"b": 1, "a": 2}},
    {"kwargs": {"a": 2, "b": 1}},
    {"function": None},
    {"function": "Timer.handle"},
    {"function": 7},
    {"duration_ms": -1},
    {"duration_ms": True},
    {"duration_ms": 0},
    {"result": {"ok": False}},
    {"result": "Error: no such tea"},
    {"error": None},
    {"error": ""},
    {"error": TRACEBACK},
    {"error": OUTAGE},
    {"capture": "on", "count": 0, "line": 3, "": 1},
    {"level": "ERROR", "message": "a call that went well"},
)
ODD_LINES = (
    "",
    "{",
    '{"skill": "tea_timer", "function": "han',
    "2026-03-01 10:00:00,123 INFO host: alice said: look at this:",
    f"2026-03-01 10:00:00,123 ERROR host: skill tea_timer failed\n{TRACEBACK}",
    TRACEBACK,
)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(excerpts, "_CHUNK_BYTES", 40_000)
    monkeypatch.setattr(excerpt, "_RECORDS_AT_A_TIME", 333)


def record(number, dice=None, **changes):
    dice = dice or random.Random(number)
    return {
        "time": (START + timedelta(seconds=number)).isoformat(),
        **{"skill": dice.choice(NAMES), "function": dice.choice(["handle", "brew"])},
        **{"args": [dice.randrange(1000)], "kwargs": {}, "result": {"minutes": number}},
        "duration_ms": dice.uniform(50, 90),
    } | changes


def diagnosed(tmp_path, logs, quickly, **options):
    """The diagnosis, and the share of records that were read in the quick way."""
    paths = [tmp_path / f"{number}.jsonl" for number in range(len(logs))]
    for path, lines in zip(paths, logs, strict=True):
        path.write_text("".join(lines))
    prefilter = prefilter_for(SETTINGS) if quickly else None
    read = list(read_excerpts([*map(str, paths)], host_of(SETTINGS).framing, prefilter))
    quick = sum(not isinstance(it, Signal) for it in read) / len(read)
    return diagnose_excerpt(SETTINGS, Catalog(SETTINGS), read, **options), quick


@pytest.mark.parametrize("seed", range(6))
def test_odd_records_and_lines_give_the_same_diagnosis(tmp_path, seed):
    dice = random.Random(seed)
    logs = [[] for _ in range(1 + seed % 3)]
    for number in range(1200):
        it = record(number, dice, **dice.choice(ODD_FIELDS) if dice.random() < 0.1 else {})
        if dice.random() < 0.1:
            it["time"] = dice.choice(STAMPS)(START + timedelta(seconds=number))
        if number > 800 and it["skill"] == "tea_timer":
            it["duration_ms"] = dice.uniform(900, 1000)
        indent = " " * (dice.random() < 0.01)
        line = dice.choice(ODD_LINES) if dice.random() < 0.02 else indent + json.dumps(it)
        dice.choice(logs).append(line + ("\r\n" if seed % 2 else "\n"))
    (found, quick), (expected, none) = (diagnosed(tmp_path, logs, it) for it in (True, False))
    assert found.model_dump_json() == expected.model_dump_json()
    assert {"runtime", "degrading"} <= {incident.kind for incident in found.incidents}
    assert found.calls
    assert diagnosed(tmp_path, logs, True, with_calls=False)[0] == found.but(calls=[])
    assert quick > 0.2
    assert none == 0


def test_results_that_tell_of_an_error_raise_the_error_rate(tmp_path):
    refusal = {"result": {"error": "out of tea"}}
    made = [
        record(n, skill="tea_timer", **refusal if n > 600 and n % 3 == 0 else {})
        for n in range(900)
    ]
    found, quick = diagnosed(tmp_path, [[f"{json.dumps(it)}\n" for it in made]], quickly=True)
    [incident] = found.incidents
    assert incident.summary.startswith("tea_timer's error rate rose from 0% to ")
    assert incident.last_seen == START + timedelta(seconds=899)
    assert quick > 0.9


@pytest.mark.parametrize("recovered", [True, False])
def test_good_calls_after_an_outage_end_it(tmp_path, recovered):
    def calls(first, **changes):
        return [
            record(first + n, skill=NAMES[n % 4], function="handle", **changes) for n in range(8)
        ]

    failing = [*calls(0, error=OUTAGE), record(8, skill="tea_timer", error=TRACEBACK)]
    others = [record(20, skill="no_such_skill")] * 9
    made = [*failing, *(calls(10) if recovered else ()), *others]
    found, _ = diagnosed(tmp_path, [[f"{json.dumps(it)}\n" for it in made]], quickly=True)
    assert bool(found.suspended) is not recovered


def test_a_call_that_is_nested_too_deep_is_not_kept(tmp_path):
    deep = json.dumps(record(0, skill="tea_timer", args=0)).replace(
        '"args": 0', '"args": ' + "[" * 400 + "]" * 400
    )
    lines = [f"{deep}\n", *(f"{json.dumps(record(n, skill='tea_timer'))}\n" for n in range(9))]
    assert diagnosed(tmp_path, [lines], True)[0] == diagnosed(tmp_path, [lines], False)[0]
