from datetime import UTC, datetime, timedelta

import pytest

from tests.detect.diagnose.bench import printed

FRAME = ("/srv/skills/weather.py", "handle", "a / b")
BUG = printed(FRAME)
OUTAGE = printed(FRAME, error="ConnectionRefusedError: [Errno 111] Connection refused")
ECHOES = """\
skill weather failed, retrying in 5s
skill weather failed (see traceback above)
skill weather failed: attempt 2 of 3, will use the cached answer
skill weather failed for user guest
skill weather raised an exception
Error while running skill weather
weather: giving up after 3 attempts
Giving up on weather after 3 attempts
500 Internal Server Error for /weather""".splitlines()


def summaries(bench, *timed):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    signals = (bench.signal(text, time=start + timedelta(seconds=s)) for s, text in timed)
    return [incident.summary for incident in bench.incidents(*signals)]


@pytest.mark.parametrize("cause", [BUG, OUTAGE, "skill weather failed: Connection refused"])
def test_a_line_that_gives_no_cause_echoes_the_failure_before_it(bench, cause):
    alone = summaries(bench, (0, cause))
    assert [it for it in ECHOES if summaries(bench, (0, cause), (2, it)) != alone] == []


@pytest.mark.parametrize("cause", [BUG, OUTAGE])
def test_another_failure_in_words_still_surfaces(bench, cause):
    others = [
        "skill weather failed: the forecast has no temperature",
        "skill weather failed: KeyError: 'city'",
        "skill weather failed: HTTP 429",
        "skill weather failed to parse the reply",
        "skill weather returned malformed JSON, retrying",
        "skill weather hallucinated a city",
    ]
    assert [it for it in others if len(summaries(bench, (0, cause), (2, it))) != 2] == []


@pytest.mark.parametrize(
    ("cause", "after_s", "line", "incidents"),
    [
        (OUTAGE, 1, "skill weather failed: could not fetch the forecast", 1),
        (BUG, 1, "skill weather failed: could not fetch the forecast", 2),
        (OUTAGE, 90, "weather: giving up after 3 attempts", 1),
        (OUTAGE, 3600, "weather: giving up after 3 attempts", 2),
        (OUTAGE, -3600, "skill weather failed: could not fetch the forecast", 2),
        (BUG, 1, "skill other failed, retrying", 2),
    ],
)
def test_an_echo_is_near_its_cause_and_of_the_same_skill(bench, cause, after_s, line, incidents):
    bench.write({"other.py": ""})
    assert len(summaries(bench, (0, cause), (after_s, line))) == incidents


def test_an_echo_of_nothing_is_an_incident_in_its_own_words(bench):
    line = "skill weather failed, retrying"
    assert summaries(bench, (0, line)) == [line]


def test_each_caller_of_a_shared_module_has_its_echoes(bench):
    bench.write({"a.py": "", "b.py": ""})
    a, b = (printed((f"/srv/skills/{it}.py", "handle", "handle()"), FRAME) for it in "ab")
    assert len(summaries(bench, (0, a), (1, b), (2, "skill a failed, retrying"))) == 1
