"""Framing takes any bytes, in any pieces, and says when a log is past a limit."""

import json
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic_core import to_json

from selffix.core.settings.hosts import Framing
from selffix.detect.logs import follower, read_excerpts
from selffix.detect.logs.framer import Framer, signals_of
from selffix.detect.logs.lines import MAX_LINE
from selffix.detect.logs.pending_record import MAX_LINE_CHARS, MAX_PROSE_LINES
from selffix.detect.logs.tail import Tail

BLOCKS = Framing(block_start=r"^==  \S", block_end="^====$")
PARTS = (
    *("\n", "\n", "\n", "\r\n", "\r", " ", "  ", "\x00", "\ufeff", "é", "\x1b[31m", "\x1b]", "|"),
    *("2026-03-01 10:00:00,123 ", "Feb 30 25:00:00 box host[1]: ", "0001-01-01 00:00:00 "),
    *("ERROR host: ", "INFO ", "web-1  | ", "==  a", "====", "KeyError: 1", '  File "a.py"'),
    *("2026-03-01T10:00:00Z stdout P ", "2026-03-01T10:00:00Z stdout F "),
    *("Traceback (most recent call last):", "During handling of the above exception"),
)
KEYS = (
    *("log", "stream", "msg", "time", "level", "error", "exception", "exc_type", "frames"),
    *("exceptions", "syntax_error", "MESSAGE", "__CURSOR", "__REALTIME_TIMESTAMP", "record"),
)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from((*PARTS, "\ud800")),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=4,
)
OBJECTS = st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=4).map(
    lambda fields: f"\n{json.dumps(fields)}\n".encode()
)
LOGS = st.lists(st.sampled_from(PARTS).map(str.encode) | st.binary(max_size=6) | OBJECTS)


def framed(*pieces):
    framer = Framer(BLOCKS)
    signals = [signal for piece in pieces for signal in framer.feed(piece)] + framer.finish()
    assert framer.settled == framer.end == sum(map(len, pieces))
    return [to_json(signal) for signal in signals]


@given(LOGS, st.sets(st.integers(0, 300)))
@example([b"INFO a\n\x00\x00INFO b\n"], {7})
def test_any_bytes_give_the_same_records_however_they_are_cut(parts, cuts):
    data = b"".join(parts)
    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert framed(*pieces) == framed(data)


@pytest.mark.parametrize("start", ["", "2026-03-01 10:00:00 ", "Mar  1 10:00:00 ", '{"msg": "'])
def test_no_pattern_backtracks_over_a_long_line(start):
    """Each line would outlast the suite's time limit if one did."""
    units = (" ", "a", "a.", "[", "1", "\r", "\x1b[", "\x1b]", "\x1b[1;", "| ", "a: ", "\\")
    for unit in units:
        assert framed(f"{start}{unit * (400_000 // len(unit))}x\n".encode() + b"INFO next")


@pytest.mark.parametrize(
    ("record", "warning"),
    [
        (lambda: "INFO " + "x" * MAX_LINE, "a line of over 2 MB"),
        (lambda: "INFO " + "x" * (MAX_LINE_CHARS + 1), "over 32,768 in a line"),
        (lambda: "INFO a" + f"\n {'x' * 999}" * 300, "a record of over 262,144 characters"),
        (lambda: '{"a": ' * 201 + "[1]" + "}" * 201, "nested over 200 deep"),
        (lambda: '{"a": ' + "[" * 100_000, "nested over 200 deep"),
    ],
)
def test_a_limit_is_told_once_and_reading_goes_on(tmp_path, record, warning):
    log, told = tmp_path / "host.log", []
    log.write_text(f"{record()}\n" * 2 + '{"msg": "next"}\n')
    assert list(read_excerpts([str(log)], Framing(), warn=told.append))[-1].text == "next"
    assert sum(warning in line for line in told) == 1

    tail = Tail([str(log)], Framing(), from_start=True)
    first = tail.read()
    log.write_text(log.read_text() * 2)
    again = tail.read()
    tail.close()
    assert sorted(first.warnings) == sorted(told)
    assert (again.warnings, again.signals[-1].text) == ((), "next")


def test_json_as_deep_as_the_limit_is_read():
    [signal] = signals_of('{"msg": "deep", "a": ' + "[" * 199 + "]" * 199 + "}", Framing())
    assert signal.text == "deep"


def test_a_log_that_outruns_its_reader_is_told_once(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "FAR_BEHIND_BYTES", 1000)
    monkeypatch.setattr(follower, "READ_BYTES", 1000)
    monkeypatch.setattr(follower, "ENOUGH_SIGNALS", 1)
    (log := tmp_path / "host.log").write_text("INFO busy\n" * 1000)
    tail = Tail([str(log)], Framing(), from_start=True)
    first, second = tail.read(), tail.read()
    tail.close()
    assert "unread" in first.warnings[0]
    assert not second.warnings


def test_an_access_log_does_not_join_the_message_before_it_for_ever():
    log = "ERROR host: it broke\n" + "10.0.0.1 GET / 200\n" * (MAX_PROSE_LINES + 2)
    assert [signal.level for signal in signals_of(log, Framing())] == ["ERROR", None, None]
