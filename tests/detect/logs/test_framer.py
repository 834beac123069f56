import json
import random
import traceback
from datetime import UTC, datetime

import pytest
from pydantic_core import to_json

from selffix.core.settings.hosts import Framing
from selffix.detect.logs import signals_of
from tests.support import ROOT

HOSTS = ROOT / "tests/cases/hosts"
BLOCKS = Framing(block_start=r"^=====  ", block_end=r"^=+$")
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nKeyError: 1'
CAUSE = "\n\nThe above exception was the direct cause of the following exception:\n\n"
T = "2026-01-02 10:00:00,123"
ISO = "2026-01-02T10:00:00.123000000Z"
MOMENT = datetime(2026, 1, 2, 10, 0, 0, 123000, UTC)


def read(text, framing=BLOCKS):
    return signals_of(text, framing)


def texts(text, framing=BLOCKS):
    return [signal.text for signal in read(text, framing)]


def group():
    try:
        raise ExceptionGroup("two", [KeyError(1), ExceptionGroup("inner", [ValueError("x")])])
    except ExceptionGroup:
        return traceback.format_exc().rstrip()


@pytest.mark.parametrize(
    ("prefix", "logger"),
    [
        (f"{T} ERROR a.b: ", "a.b"),
        (f"{T} ERROR Error: ", "Error"),
        (f"{T} ERROR    a.b      ", "a.b"),
        (f"{T} ERROR a.b ", "a.b"),
        (f"{T} ERROR ", None),
        (f"{T} - a.b - ERROR - ", "a.b"),
        (f"{T} - ERROR - a.b - ", "a.b"),
        (f"{T} - ERROR - ", None),
        (f"{T} - svc - a.b:f:12 - ERROR - ", "a.b:f:12"),
        (f"{T} a.b ERROR ", "a.b"),
        (f"{T} a.b          ERROR    ", "a.b"),
        (f"{T} [a.b] ERROR: ", "a.b"),
        (f"{T}:ERROR:a.b:", "a.b"),
        (f"{T}:a.b:ERROR:", "a.b"),
        (f"{T}|ERROR|a.b|", "a.b"),
        (f"{T} [ERROR] a.b: ", "a.b"),
        (f"{T} [error    ] ", None),
        (f"{T} ERROR (MainThread) [a.b] ", "a.b"),
        (f"{T} ERROR [f00d] a.b: ", "a.b"),
        (f"{T} | ERROR    | a.b:<module>:12 - ", "a.b:<module>:12"),
        (f"[{T}] [ERROR] ", None),
        (f"[{T}][ERROR][a.b] ", "a.b"),
        ("[2026-01-02 10:00:00 +0000] [12] [ERROR] ", None),
        ("2026-01-02T10:00:00+00:00 ERROR a.b: ", "a.b"),
        (f"ERROR {T} a.b: ", "a.b"),
        ("ERROR:root:", "root"),
        ("ERROR:    ", None),
        ("ERROR a.b ", "a.b"),
        ("[ERROR] ", None),
        ("a.b - ERROR - ", "a.b"),
        (f"\x1b[32m{T}\x1b[0m \x1b[1;31mERROR\x1b[0m a.b: ", "a.b"),
    ],
)
def test_common_layouts(prefix, logger):
    first, second = read(f"{prefix}it failed\n{TRACE}\n{prefix}next\n")
    assert (first.level, first.logger, first.text) == ("ERROR", logger, f"it failed\n{TRACE}")
    assert (first.time is not None) == ("2026" in prefix)
    assert second.text == "next"


def test_an_exception_name_is_not_taken_for_the_logger():
    assert texts(f"{T} ERROR KeyError: 1\n") == ["KeyError: 1"]


@pytest.mark.parametrize(
    ("stamp", "time"),
    [(T, MOMENT.replace(tzinfo=None).astimezone()), ("01/02/2026 10:00:00", None)],
)
def test_a_stamp_is_local_time_and_an_ambiguous_one_is_not_guessed(stamp, time):
    (signal,) = read(f"{stamp} WARN a: b")
    assert (signal.time, signal.level) == (time, "WARNING")


@pytest.mark.parametrize("trace", [TRACE, TRACE + CAUSE + TRACE, group()])
def test_bare_tracebacks_stand_apart_from_their_neighbours(trace):
    log = f"INFO a: up\n{trace}\n{trace}\nprinted\n"
    assert texts(log) == ["up", trace, trace, "printed"]


@pytest.mark.parametrize("trace", [TRACE, TRACE + CAUSE + TRACE, group()])
def test_a_traceback_logged_line_by_line(trace):
    log = "".join(f"{T} ERROR a: {line}\n" for line in [*trace.split("\n"), "next"])
    assert [text.strip() for text in texts(log)] == [trace.strip(), "next"]


def test_an_appdaemon_block_is_one_record_with_its_indentation():
    (signal,) = read((HOSTS / "appdaemon-runtime/error.log").read_text())
    assert signal.logger == "divider"
    assert '\n  ZeroDivisionError: division by zero\n    File "/opt' in signal.text
    assert "ERROR" not in signal.text


def test_interleaved_blocks_are_kept_apart():
    log = "a: =====  A\nb: =====  B\na:   1\nb:   2\nb: ===\na: ===\na: after\n"
    log = "".join(f"ERROR {line}" for line in log.splitlines(keepends=True))
    assert texts(log) == ["=====  A\n  1\n===", "=====  B\n  2\n===", "after"]


def test_a_host_with_no_prefixes():
    framing = Framing(headers=(r"(?=[A-Z][A-Z ]+(?::| in ))",))
    found = texts((HOSTS / "org-agent-march/host.log").read_text(), framing)
    assert found[3].startswith("READER ERROR in skill 'org-skill-depq'")
    assert found[3].endswith("\nCompile-time error:\n  illegal function call")


def docker(text, stream="stderr"):
    return json.dumps({"log": text, "stream": stream, "time": ISO})


ENVELOPES = {
    "json-file": lambda line: docker(line + "\n"),
    "json-file in pieces": lambda line: f"{docker(line[:5])}\n{docker(line[5:] + chr(10))}",
    "docker -t": lambda line: f"{ISO} {line}",
    "compose -t": lambda line: f"web-1  | {ISO} {line}",
    "cri": lambda line: f"{ISO} stderr P {line[:5]}\n{ISO} stderr F {line[5:]}",
    "short-iso": lambda line: f"-- Boot 0f --\n2026-01-02T10:00:00.123+0000 pi py[7]: {line}",
    "journal json": lambda line: json.dumps(
        {"__REALTIME_TIMESTAMP": "1767348000123000", "MESSAGE": list(f"\x1b[0m{line}".encode())}
    ),
}


@pytest.mark.parametrize("wrap", ENVELOPES.values(), ids=ENVELOPES)
def test_envelopes_give_way_to_the_inner_log(wrap):
    inner = f'ERROR:a:failed\n{TRACE}{CAUSE}{TRACE}\n{{"event": "inner", "level": "info"}}'
    first, second = read("\n".join(map(wrap, inner.split("\n"))))
    assert (first.level, first.time) == ("ERROR", MOMENT)
    assert first.text == f"failed\n{TRACE}{CAUSE}{TRACE}"
    assert (second.text, second.level) == ("inner", "INFO")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("web-1  | ", "db-1   | "), ("Jan  2 10:00:00 pi py[7]: ", "Jan  2 10:00:00 pi cron[8]: ")],
)
def test_another_source_does_not_cut_a_traceback(ours, theirs):
    log = "".join(f"{ours}{line}\n{theirs}tick\n" for line in TRACE.split("\n"))
    assert texts(log) == [TRACE, *["tick"] * 4]


@pytest.mark.parametrize("wrap", [str, *ENVELOPES.values()], ids=["bare", *ENVELOPES])
def test_pytest_marks_each_line_of_a_crash(wrap):
    crash = f"{TRACE}{CAUSE}{TRACE}"
    lines = ["collected 1 item", *(f"INTERNALERROR> {it}".rstrip() for it in crash.split("\n"))]
    assert texts("\n".join(map(wrap, lines)))[-1].endswith(crash)


def test_journalctl_aligns_the_lines_of_one_message():
    prefix = "Dec 31 10:00:00 pi py[7]: "
    (signal,) = read(prefix + TRACE.replace("\n", "\n" + " " * len(prefix)))
    assert signal.text == TRACE
    assert (signal.time.month, signal.time.day) == (12, 31)


@pytest.mark.parametrize(
    "fields",
    [
        {"event": "failed", "level": "error", "timestamp": ISO, "exception": TRACE},
        {"message": "failed", "levelname": "ERROR", "created": 1767348000.123, "exc_info": TRACE},
        {"msg": "failed", "severity": "ERROR", "ts": 1767348000123, "exc_info": TRACE.split("\n")},
        {
            "message": "failed",
            "log.level": "error",
            "@timestamp": ISO,
            "error": {"stack_trace": TRACE},
        },
        {"text": f"failed\n{TRACE}\n", "time": ISO, "record": {"level": {"name": "ERROR"}}},
    ],
)
def test_json_lines(fields):
    (signal,) = read(json.dumps(fields))
    assert (signal.text, signal.level) == (f"failed\n{TRACE}", "ERROR")
    assert (signal.time, signal.fields) == (MOMENT, fields)


def test_structlog_dict_tracebacks_read_as_python_prints_them():
    frames = [{"filename": "a.py", "lineno": 1, "name": "f", "line": "g()"}]
    last = {"exc_type": "ValueError", "exc_value": "1", "is_cause": False, "frames": frames}
    first = last | {"exc_type": "KeyError", "is_cause": True}
    expected = f"failed\n{TRACE}{CAUSE}{TRACE.replace('KeyError', 'ValueError')}"
    assert texts(json.dumps({"event": "failed", "exception": [last, first]})) == [expected]


def test_a_call_record_keeps_its_fields():
    call = {"time": ISO, "skill": "a", "function": "f", "args": [1], "error": TRACE}
    (signal,) = read(json.dumps(call))
    assert (signal.fields, signal.time, signal.text) == (call, MOMENT, TRACE)


@pytest.mark.parametrize(
    "line",
    [
        '{"message": "\\udce9"}',
        '{"time": 1e999, "level": [], "exception": [{"exc_type": 1, "frames": 2}]}',
        '{"time": "0001-01-01T00:00:00"}',
        '{"a": ' * 5000 + "1" + "}" * 5000,
        '{"message": "cut',
    ],
    ids=["surrogate", "wrong types", "year one", "deep", "cut"],
)
def test_odd_json_still_gives_a_signal_that_can_be_stored(line):
    (signal,) = read(line)
    assert json.loads(to_json(signal.text)) == signal.text


def test_a_huge_traceback_keeps_both_ends():
    frames = '  File "a.py", line 1, in f\n' * 40_000
    (text,) = texts(f"Traceback (most recent call last):\n{frames}KeyError: {'x' * 5_000_000}y\n")
    assert len(text) < 300_000
    assert text.startswith("Traceback")
    assert "\nKeyError: xxx" in text
    assert text.endswith("xy")


@pytest.mark.parametrize("seed", range(5))
def test_noise_made_of_prefixes_keeps_positions_in_order(seed):
    parts = [T, ISO, "ERROR", "a.b", " ", " " * 900, "[", "]", "-", "|", ":", "\x1b[", "{", "\n"]
    chance = random.Random(seed)
    positions = [signal.position for signal in read("".join(chance.choices(parts, k=20_000)))]
    assert positions
    assert positions == sorted(positions)


@pytest.mark.parametrize("before", range(185, 202))
def test_a_failure_is_not_cut_however_many_records_of_other_sources_are_held(before):
    chain = "During handling of the above exception, another exception occurred:"
    trace = ["Traceback (most recent call last):", '  File "a.py", line 1, in f', "KeyError: 1"]
    lines = ["ERROR oops", *trace, "", chain, "", *trace]
    noise = [f"{('web', 'bot')[n % 2]}-1  | INFO served\n" for n in range(before)]
    log = "".join([*noise, *(f"bot-1  | {line}\nweb-1  | INFO served\n" for line in lines)])
    told = [signal.text for signal in signals_of(log, Framing()) if signal.text != "served"]
    assert told == ["\n".join(lines).removeprefix("ERROR ")]


@pytest.mark.parametrize("header", ["", f"{T} ERROR a: failed\n"])
@pytest.mark.parametrize("more", ["second line", '{"status": 500}\n\nERROR: said the server'])
def test_a_chain_stays_whole_when_its_first_message_has_several_lines(header, more):
    (text,) = texts(f"{header}{TRACE}\n{more}{CAUSE}{TRACE}\n")
    assert text.endswith(f"{TRACE}\n{more}{CAUSE}{TRACE}")


def test_lines_after_a_bare_traceback_are_records_of_their_own_if_no_chain_goes_on():
    after = ["printed", "INFO a: next", f"OSError: never raised{CAUSE}{TRACE}"]
    assert texts(f"{TRACE}\n{after[0]}\n{after[1]}\n") == [TRACE, "printed", "next"]
    assert texts(f"{TRACE}\n{after[2]}\n") == [TRACE, after[2]]
