import pytest

from tests.detect.diagnose.bench import printed

TRACE = printed(("/srv/skills/weather.py", "handle", "send(request_id=rid)"))


@pytest.mark.parametrize(
    ("words", "fields", "id"),
    [
        ("failed [correlation_id=req-7f.]", None, "req-7f"),
        ("failed correlation_id: req-2", None, "req-2"),
        ("failed [Correlation-ID=req-3]", None, "req-3"),
        ("failed cid=req-4", None, "req-4"),
        ("failed {'requestId': 'a5'}", None, "a5"),
        ("[req-1] failed", None, "req-1"),
        ("[worker-1] failed: acid=7, bad request id", None, None),
        ("failed correlation_id=None", None, None),
        ("failed", {"trace_id": "t", "request_id": 12}, "12"),
        ("failed", {"correlation_id": None}, None),
    ],
)
def test_the_hosts_id_is_adopted_and_none_is_invented(bench, words, fields, id):
    [incident] = bench.incidents(bench.signal(f"{words}\n{TRACE}", fields=fields))
    assert incident.correlation_id == id


def test_the_first_id_is_kept_though_the_text_log_had_none(bench):
    records = [bench.record(error=TRACE, correlation_id=id) for id in ("first", "second")]
    assert [it.correlation_id for it in bench.incidents(TRACE, *records)] == ["first"]


@pytest.mark.parametrize(("given", "kept"), [(12.5, 12.5), (-1, None), ("slow", None)])
def test_an_event_has_the_duration_of_its_call(bench, given, kept):
    records = (bench.record(duration_ms=given, **it) for it in ({"result": 1}, {"error": TRACE}))
    assert [event.duration_ms for event in bench.events(*records)] == [kept, kept]
