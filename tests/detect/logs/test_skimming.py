"""A long log's successes are passed over where failures are rare. No figure may come out wrong."""

import json

import pytest

from selffix.core.records.signals import LAST_RECORDS
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.excerpt import diagnose_excerpt
from selffix.detect.diagnose.wanted_records import prefilter_for
from selffix.detect.logs import excerpts, read_excerpts
from selffix.detect.logs.prefilter import gaps as sieving
from selffix.skills.catalog import Catalog
from tests.detect.logs.test_prefilter import SKILLS, TRACEBACK

SETTINGS = Settings(skills=SKILLS)
STAMP = "2026-03-01 10:00:00,123"
GOOD = f"{STAMP} INFO host: tea_timer answered in 3 ms\n"
BAD = f"{STAMP} ERROR host: skill tea_timer failed\n{TRACEBACK}\n"
DULL = f"{STAMP} INFO host: nothing to do at the moment\n"
CHUNK = 64 * 1024
LINES_OF_A_CHUNK = CHUNK // len(GOOD)
RARELY = (GOOD * 2 * LINES_OF_A_CHUNK + BAD) * 5


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(excerpts, "_CHUNK_BYTES", CHUNK)
    monkeypatch.setattr(sieving, "WORTH_COMPILING", 0)
    monkeypatch.setattr(sieving, "LONG", 3 * CHUNK)
    monkeypatch.setattr(sieving, "NEVER_SKIMMED", CHUNK // 8)


@pytest.fixture(scope="module")
def prefilter():
    return prefilter_for(SETTINGS, Catalog(SETTINGS))


@pytest.fixture
def read(tmp_path, prefilter):
    """Gives how many records were read, and the incidents."""

    def read(*texts, prefilter=prefilter):
        logs = [tmp_path / f"{number}.log" for number in range(len(texts))]
        for log, text in zip(logs, texts, strict=True):
            log.write_text(text)
        signals = list(read_excerpts([*map(str, logs)], host_of(SETTINGS).framing, prefilter))
        return len(signals), diagnose_excerpt(SETTINGS, Catalog(SETTINGS), signals).incidents

    return read


def trends(incidents):
    return [incident.summary for incident in incidents if incident.kind == "degrading"]


def test_rare_failures_come_out_the_same_though_few_successes_are_read(read):
    (skimmed, incidents), (whole, expected) = read(RARELY), read(RARELY, prefilter=None)
    assert incidents == expected
    assert [incident.count for incident in incidents] == [5]
    assert skimmed < whole / 20


@pytest.mark.parametrize("last", [DULL, GOOD, BAD])
def test_of_a_long_log_with_no_successes_only_the_end_is_read_in_full(tmp_path, prefilter, last):
    (log := tmp_path / "host.log").write_text(DULL * 20 * LINES_OF_A_CHUNK + last)
    few, every = (
        list(read_excerpts([str(log)], host_of(SETTINGS).framing, it)) for it in (prefilter, None)
    )
    assert few[-LAST_RECORDS:] == every[-LAST_RECORDS:]
    assert len(few) < 20 * LAST_RECORDS


def test_successes_that_were_passed_over_do_not_make_failures_look_frequent(read):
    bunched = (BAD + GOOD * 3) * 3 + GOOD * LINES_OF_A_CHUNK
    _, incidents = read(GOOD * 20 * LINES_OF_A_CHUNK + bunched * 20 + BAD)
    assert [(incident.kind, incident.count) for incident in incidents] == [("runtime", 61)]


@pytest.mark.parametrize("failures", [12, 400])
def test_a_rise_at_the_end_of_a_long_log_is_found(read, failures):
    _, incidents = read(RARELY + GOOD * LINES_OF_A_CHUNK + (GOOD * 3 + BAD) * failures)
    [summary] = trends(incidents)
    assert summary.startswith("tea_timer's error rate rose from 0% to 2")


@pytest.mark.parametrize("others", [0, 2])
def test_a_short_log_is_not_skimmed(read, others):
    logs = GOOD * 2 * LINES_OF_A_CHUNK + BAD, *[DULL] * others
    assert read(*logs) == read(*logs, prefilter=None)


def test_a_skill_that_is_seldom_called_keeps_its_whole_history(read):
    calls = [GOOD] * 40 + [GOOD, BAD] * 20
    log = "".join(call + DULL * (LINES_OF_A_CHUNK // 3) for call in calls)
    assert trends(read(log)[1]) == trends(read(log, prefilter=None)[1]) != []


def test_successes_that_tell_their_duration_are_all_read(read):
    def calls(duration_ms, count):
        line = {"level": "info", "msg": "tea_timer answered", "duration_ms": duration_ms}
        return f"{json.dumps(line)}\n" * count

    log = calls(100, 3000) + calls(900, 3000)
    assert trends(read(log)[1]) == trends(read(log, prefilter=None)[1]) != []


def test_skimming_one_log_leaves_the_call_records_of_another_alone(read):
    def calls(duration_ms):
        call = {"skill": "tea_timer", "function": "handle", "result": 1}
        return f"{json.dumps(call | {'time': '2026-03-01', 'duration_ms': duration_ms})}\n" * 50

    [summary] = trends(read(calls(100) + calls(900), RARELY)[1])
    assert summary.startswith("tea_timer's p95 rose from 100 ms to")
