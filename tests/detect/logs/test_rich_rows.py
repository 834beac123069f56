"""However a traceback is laid out, it must give the incidents that the plain one gives."""

import io
import json
import logging
import random
import runpy
import traceback

import pytest
from rich.console import Console
from rich.logging import RichHandler
from rich.traceback import Traceback

from selffix.core.settings import Settings
from selffix.core.settings.hosts import Framing
from selffix.detect.diagnose.wanted_records import prefilter_for
from selffix.detect.logs import signals_of
from selffix.detect.logs.framer import Framer
from selffix.detect.logs.prefilter import gaps
from tests.detect.diagnose.bench import Bench
from tests.detect.logs.test_prefilter import assert_same, noise
from tests.support import ROOT
from tests.support.site import until

CASES = ROOT / "tests/cases/tracebacks"
LOGS = sorted(CASES.glob("*.log"))
PRICES = (CASES / "skills/prices.py").read_text()
SECRET = "hsifdrows"
SKILL = """\
import re
class Quota(Exception): pass
def a_function_whose_name_is_too_long_for_the_row_of_a_narrow_box():
    coupon = "swordfish"[::-1]
    decoy = "/srv/skills/shop.py:2 in decoy"
    return decoy.strip().lower().upper().title().strip().lower().upper().title().strip().misspelt
def wide():
    return "日本語のテキストがここにあります日本語のテキスト" + {}["a key that is not in there"]
def cause():
    try: raise Quota("first line\\nsecond line")
    except Quota as error: raise RuntimeError("wrapped") from error
def context():
    try: cause()
    except RuntimeError: return undefined
def message():
    raise Quota("used up, see https://example.org/" + "long/" * 20 + "page for what to do about it")
def note():
    try: wide()
    except KeyError as error: error.add_note("in request 7"); raise
def caught(function):
    try: function()
    except Exception as error: return error
def group():
    inner = ExceptionGroup("inner", [caught(wide), ValueError("never raised")])
    raise ExceptionGroup("outer", [caught(message), inner, caught(lower_case)])
def syntax():
    path = __file__.replace("shop", "broken")
    compile(open(path).read(), path, "exec")
def lower_case(): re.compile("(")
def no_file(): eval("1 / 0")
def deep(n=12): return deep(n - 1) if n else [][0]
def no_message(): raise Quota
"""
FAULTS = [
    "a_function_whose_name_is_too_long_for_the_row_of_a_narrow_box",
    *("wide", "cause", "context", "message", "note", "group", "syntax", "lower_case"),
    *("no_file", "deep", "no_message"),
]
ENVELOPES = (
    lambda line: f"{line}\n",
    lambda line: f"web-1  | 2026-01-02T10:00:00.123000000Z {line}\r\n",
    lambda line: f"Mar  1 10:00:00 box host[7]: {line.rstrip()}\n" * bool(line.strip()),
)


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.write({"shop.py": SKILL, "broken.py": "x = 1\nprint(3 4)\n", "prices.py": PRICES})
    return bench


def failure(bench, function):
    try:
        runpy.run_path(str(bench.root / "shop.py"))[function]()
    except Exception as error:  # noqa: BLE001
        return error.with_traceback(error.__traceback__.tb_next)
    raise AssertionError("the skill did not fail")


def console(width, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding, "backslashreplace", write_through=True)
    return Console(file=file, width=width, **options)


def written(console):
    return console.file.buffer.getvalue().decode()


def drawn(error, console, **options):
    console.print(Traceback.from_exception(type(error), error, error.__traceback__, **options))
    return written(console)


def handled(error, console, *, level=logging.ERROR, formatter=None, **options):
    handler, log = RichHandler(console=console, **options), logging.Logger("host")
    handler.setFormatter(formatter)
    log.addHandler(handler)
    log.info("starting")
    log.log(level, "skill failed", exc_info=error)
    log.info("done")
    return written(console)


def layouts(error):
    named = logging.Formatter("%(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")
    yield drawn(error, console(80), show_locals=True)
    yield drawn(error, console(200), show_locals=True, width=None)
    yield drawn(error, console(50, force_terminal=True), word_wrap=True, max_frames=4)
    yield drawn(error, console(80, legacy_windows=True), suppress=["/"])
    yield handled(error, console(80))
    yield handled(error, console(100, force_terminal=True), formatter=named)
    yield handled(error, console(80), show_path=False)
    yield handled(error, console(80), rich_tracebacks=True, tracebacks_show_locals=True)
    yield handled(error, console(120), rich_tracebacks=True, show_time=False)


def found(bench, log):
    incidents = bench.incidents_in(log)
    assert not any(SECRET in it.model_dump_json() for it in incidents)
    return {(it.id, it.file, it.line, it.function, it.error_type, it.count) for it in incidents}


def plain(error):
    return "ERROR host: skill failed\n" + "".join(traceback.format_exception(error))


@pytest.mark.parametrize("fault", FAULTS)
def test_each_of_richs_layouts_gives_the_plain_tracebacks_incidents(bench, fault):
    error = failure(bench, fault)
    expected = found(bench, plain(error))
    assert expected
    for log in layouts(error):
        for envelope in ENVELOPES:
            assert found(bench, "".join(map(envelope, log.splitlines()))) == expected, log


@pytest.mark.parametrize("fault", ["message", "cause", "note"])
def test_a_message_is_unwrapped_and_keeps_its_own_lines(bench, fault):
    error = failure(bench, fault)
    (expected,) = bench.incidents_in(plain(error))
    for log in (drawn(error, console(60)), handled(error, console(90))):
        assert [it.message for it in bench.incidents_in(log)] == [expected.message]


def test_a_stream_that_cannot_encode_the_box(bench):
    error = failure(bench, FAULTS[0])
    escaped = drawn(error, console(80)).encode("ascii", "backslashreplace").decode()
    in_ascii = [drawn(error, console(n, "ascii"), show_locals=True, width=n) for n in (80, 200)]
    for log in (escaped, *in_ascii):
        assert found(bench, log) == found(bench, plain(error))


def test_a_log_that_begins_inside_a_box(bench):
    error = failure(bench, FAULTS[0])
    _, _, rest = drawn(error, console(200), width=200).partition("\n")
    assert found(bench, rest) == found(bench, plain(error))


def test_a_record_that_comes_row_by_row_is_waited_for(bench):
    for log in layouts(failure(bench, "group")):
        framer, signals = Framer(Framing()), []
        for row in log.encode().splitlines(keepends=True):
            signals += framer.feed(row)
            if not (framer.unfinished or framer.expects_traceback):
                signals += framer.flush()
        assert not framer.unfinished
        assert signals + framer.finish() == signals_of(log, Framing())


def test_a_debug_records_traceback_is_no_failure(bench):
    error = failure(bench, "wide")
    for boxed in (False, True):
        log = handled(error, console(80), level=logging.DEBUG, rich_tracebacks=boxed)
        assert not found(bench, log)


@pytest.mark.parametrize("layout", ["%(message)s", logging.BASIC_FORMAT])
def test_the_columns_around_a_message_are_not_part_of_it(layout):
    log = handled(None, console(100), formatter=logging.Formatter(layout))
    said = [(signal.level, signal.text) for signal in signals_of(log, Framing())]
    assert said == [("INFO", "starting"), ("ERROR", "skill failed"), ("INFO", "done")]


def test_the_prefilter_keeps_wrapped_words_and_those_before_the_path(bench, monkeypatch):
    for limit in ("BACKLOG", "SHORTEST_GAP", "WORTH_COMPILING"):
        monkeypatch.setattr(gaps, limit, 0)
    screen, log = console(60), logging.Logger("host")
    log.addHandler(RichHandler(console=screen))
    for message in ("the old shop kettle boiled dry", "ready"):
        for text in [*["tick"] * 20, message, *["tick"] * 20]:
            log.warning(text)
    settings = Settings(skills=bench.root, pain={"patterns": ["old shop kettle boiled dry"]})
    dice, prefilter = random.Random(1), prefilter_for(settings)
    assert len(bench.incidents_in(written(screen), pain=settings.pain)) == 1
    assert assert_same(written(screen).split("\n"), settings, prefilter, None)
    for text in layouts(failure(bench, "cause")):
        assert_same([*noise(dice), text, *noise(dice)], settings, prefilter, dice)


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.stem)
def test_real_logs_of_structlog_logfmter_and_older_rich(bench, log):
    expected = found(bench, (CASES / "plain.log").read_text())
    assert [it[1:] for it in expected] == [("prices.py", 3, "unit_price", "ZeroDivisionError", 1)]
    assert found(bench, log.read_text()) == expected


@pytest.mark.parametrize(
    ("log", "shown"), [("rich12-handler-boxed", 'return order["to'), ("structlog-dicts-group", "")]
)
def test_code_is_not_completed_from_a_file_that_has_changed(bench, log, shown):
    bench.write({"prices.py": f"import os\n\nLIMIT = 3\n{PRICES}"})
    (incident,) = bench.incidents_in((CASES / f"{log}.log").read_text())
    assert (incident.source_line or "").startswith(shown)
    assert "LIMIT" not in (incident.source_line or "")


def test_a_librarys_error_is_known_without_its_module(bench):
    frames = [
        {"filename": "/srv/skills/prices.py", "lineno": 3, "name": "unit_price"},
        {"filename": "/venv/site-packages/httpx/_transports/default.py", "lineno": 9, "name": "f"},
    ]
    record = {"event": "failed", "exception": [{"exc_type": "ReadError", "frames": frames}]}
    assert [it.kind for it in bench.incidents_in(json.dumps(record))] == ["environment"]


def test_a_traceback_that_a_user_typed_into_logfmt_is_no_failure(bench):
    line = (CASES / "logfmter.log").read_text().splitlines()[1]
    typed = line.partition(" exc_info=")[2]
    assert not found(bench, f"level=info event=message sender=alice text={typed}")
    assert not found(bench, f"2026-01-02 10:00:00 INFO bot: message from alice: exc_info={typed}")


def test_watch_and_replay_find_the_fault_in_structlogs_console(site):
    site.write("prices.py", PRICES)
    (expected,) = site.json("diagnose", CASES / "plain.log")["incidents"]
    replayed = site.json("replay", "--log", CASES / "structlog-console.log")["incidents"]
    assert [it["id"] for it in replayed] == [expected["id"]]
    site.watch()
    data = (CASES / "structlog-console.log").read_bytes()
    with site.log.open("ab", buffering=0) as log:
        for start in range(0, len(data), 100):
            log.write(data[start : start + 100])
    assert [it["id"] for it in until(site.incidents)] == [expected["id"]]
