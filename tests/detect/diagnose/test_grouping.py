from datetime import UTC, datetime
from functools import reduce
from itertools import permutations

from selffix.core.records.incidents import Incident
from selffix.detect.diagnose.grouping import merge, summarise
from selffix.detect.diagnose.latest_calls import MAX_CALLS_PER_FILE
from tests.detect.diagnose.bench import printed

CRASH = printed(("/srv/skills/weather.py", "handle", "return a / b"))


def stored(known, new):
    return Incident.model_validate_json(merge(known, new).model_dump_json())


def test_text_and_call_records_count_once_in_any_order_of_batches(bench):
    batches = [
        [CRASH, CRASH],
        [CRASH],
        [bench.record(args=[1], error=CRASH)],
        [bench.record(args=[n], error=CRASH) for n in (1, 2)],
    ]
    for order in permutations(bench.incidents(*batch)[0] for batch in batches):
        incident = reduce(stored, order, None)
        assert (incident.count, len(incident.inputs)) == (3, 2)


def test_a_batch_read_twice_counts_once(bench):
    [incident] = bench.incidents(CRASH, CRASH)
    assert merge(incident, incident).count == 2


def test_a_traceback_printed_twice_in_a_record_counts_once(bench):
    assert [it.count for it in bench.incidents(f'{CRASH}\n"\n{CRASH}')] == [1]


def test_a_copy_of_a_log_counts_once_and_another_log_adds(bench):
    signals = [
        bench.signal(CRASH, log=log, time=datetime(2026, 1, day, tzinfo=UTC))
        for log, day in (("b.log", 2), ("a.log", 1), ("copy.log", 1))
    ]
    [incident] = bench.incidents(*signals)
    assert (incident.count, incident.first_seen.day, incident.last_seen.day) == (2, 1, 2)


def test_an_incident_stays_small_in_a_storm(bench):
    records = [bench.record(args=[n, "x" * 100_000 * (n == 0)], error=CRASH) for n in range(300)]
    texts = [bench.signal(f"{n} {'y' * 9000}\n{CRASH}", log=f"{n // 9}.log") for n in range(400)]
    [incident] = bench.incidents(*records, *texts)
    assert incident.count == 400
    assert len(incident.model_dump_json()) < 30_000


def test_only_the_latest_distinct_good_calls_are_kept(bench):
    records = [bench.record(args=[n // 2], result=n) for n in range(660)]
    calls = summarise(bench.events(*records)).calls
    assert [call.args[0] for call in calls] == list(range(330 - MAX_CALLS_PER_FILE, 330))
