import gzip
import tomllib
from pathlib import Path

import pytest

from selffix.core.records.incidents import EntryPoint
from selffix.detect.diagnose.failures import failure_in
from selffix.detect.diagnose.grouping import summarise
from tests.detect.diagnose.bench import Bench, events_of, printed
from tests.support import CASES

HERE = Path(__file__).parent
DIVIDE = "divide/divide.py"


def events_in(case, *logs):
    folder = CASES / "hosts" / f"appdaemon-{case}"
    return events_of(folder / "skills", "appdaemon", *(folder / log for log in logs))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def faults(bench):
    bench.write(tomllib.loads((HERE / "appdaemon_faults.toml").read_text()))
    return summarise(events_of(bench.root, "appdaemon", HERE / "appdaemon_faults.txt")).incidents


def test_a_healthy_run_is_loads_a_start_and_a_success():
    assert [(event.kind, event.entry) for event in events_in("good", "host.log")] == [
        ("loaded", EntryPoint(file=DIVIDE)),
        ("loaded", EntryPoint(file="firer.py")),
        ("started", None),
        ("success", EntryPoint(file=DIVIDE, function="on_http")),
    ]


@pytest.mark.parametrize("lost", range(1, 16))
def test_a_log_that_begins_inside_an_error_gives_its_crash_or_nothing(tmp_path, lost):
    folder, log = CASES / "hosts" / "appdaemon-runtime", tmp_path / "error.log"
    lines = (folder / "error.log").read_text().splitlines(keepends=True)
    log.write_text("".join([*lines[lost:], *lines]))
    [it] = summarise(events_of(folder / "skills", "appdaemon", log)).incidents
    has_exception = "ZeroDivisionError" in "".join(lines[lost:])
    assert (it.error_type, it.function, it.count) == (
        "ZeroDivisionError",
        "calc",
        1 + has_exception,
    )


def halves(cut):
    lines = (CASES / "hosts/appdaemon-runtime/error.log").read_bytes().splitlines(keepends=True)
    return b"".join(lines[:cut]), b"".join(lines[cut:])


def later(text, years):
    return b"".join(b"%d" % (2030 + years) + line[4:] for line in text.splitlines(keepends=True))


def counts_in(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    events = events_of(CASES / "hosts/appdaemon-runtime/skills", "appdaemon", folder / "error*")
    return [(it.error_type, it.count) for it in summarise(events).incidents]


@pytest.mark.parametrize("cut", range(1, 16))
def test_an_error_that_rotation_splits_is_one_failure(tmp_path, cut):
    head, tail = halves(cut)
    files = {
        "error.log.2.gz": head,
        "error.log.1": tail + later(head, 1),
        "error.log": later(tail, 1),
    }
    assert counts_in(tmp_path, files) == [("ZeroDivisionError", 2)]


@pytest.mark.parametrize("names", [("log.0", "log"), ("log.1", "log.0"), ("log.4", "log.3.gz")])
def test_rotations_may_be_numbered_from_any_number(tmp_path, names):
    files = {f"error.{name}": half for name, half in zip(names, halves(4), strict=True)}
    assert counts_in(tmp_path, files) == [("ZeroDivisionError", 1)]


def test_rotations_that_were_saved_with_crlf_are_joined(tmp_path):
    head, tail = (half.replace(b"\n", b"\r\n") for half in halves(4))
    files = {"error.log.1": head, "error.log": tail + later(head + tail, 1)}
    assert counts_in(tmp_path, files) == [("ZeroDivisionError", 2)]


def test_a_rotation_with_bare_carriage_returns_keeps_its_own_failures(tmp_path):
    head, tail = (half.replace(b"\n", b"\r") for half in halves(4))
    own = later(head + tail, 1).replace(b"ZeroDivisionError", b"OverflowError")
    found = counts_in(tmp_path, {"error.log.1": head, "error.log": tail + own})
    assert ("OverflowError", 1) in found


def test_a_copy_of_a_log_that_begins_inside_an_error_counts_once(tmp_path):
    head, tail = halves(4)
    live = tail + later(head + tail, 1) + later(head + tail, 2)
    files = {"error.log.1": head, "error.log": live, "error.log.bak": live}
    assert counts_in(tmp_path, files) == [("ZeroDivisionError", 3)]


def test_the_rest_of_an_error_counts_although_the_older_file_lacks_its_start(tmp_path):
    head, tail = halves(4)
    files = {"error.log.1": head + tail, "error.log": later(tail, 1)}
    assert counts_in(tmp_path, files) == [("ZeroDivisionError", 2)]


def test_an_error_that_never_ends_hides_nothing_in_the_next_file(tmp_path):
    failed = b"2031-01-01 10:00:00.000000 ERROR divider: Failed to fetch price\n"
    found = counts_in(tmp_path, {"error.log.1": halves(4)[0], "error.log": failed * 5})
    assert sorted(count for _, count in found) == [1, 5]


def test_one_fault_through_an_endpoint_and_an_event_is_one_incident():
    zero, ten = summarise(events_in("runtime", "host.log", "error.log")).incidents
    assert (zero.file, zero.count, zero.function) == (DIVIDE, 2, "calc")
    assert [entry.function for entry in zero.entries] == ["on_http", "on_event"]
    assert (ten.file, ten.count, ten.error_type) == (DIVIDE, 1, "ValueError")


@pytest.mark.parametrize("case", ["syntax", "swap"])
@pytest.mark.parametrize(
    "logs", ["host.log", "error.log", "host.log error.log", "error.log host.log"]
)
def test_a_syntax_error_is_blamed_once(case, logs):
    [it] = summarise(events_in(case, *logs.split())).incidents
    assert (it.file, it.kind, it.line, it.count, it.repairable) == (DIVIDE, "syntax", 10, 1, True)


def test_many_faults_interleaved_on_stdout(faults):
    assert sorted((it.file, it.kind, it.function, it.count) for it in faults) == [
        ("bad_init.py", "load", "initialize", 1),
        ("bad_name.py", "load", None, 1),
        ("empty.py", "load", None, 1),
        ("helper.py", "syntax", None, 1),
        ("misspelt.py", "load", None, 1),
        ("name_init.py", "load", "initialize", 1),
        ("third_party.py", "environment", None, 1),
        ("timer.py", "runtime", "tick", 1),
        ("timer_assert.py", "runtime", "tick", 1),
        ("timer_name.py", "runtime", "tick", 1),
        ("timer_signature.py", "runtime", "tick", 1),
        ("top_level.py", "load", None, 1),
    ]


def test_a_block_with_a_bare_file_name_has_the_id_of_the_traceback(faults):
    error = "NameError: name 'math' is not defined. Did you forget to import 'math'?"
    text = printed(("/job/timer_name.py", "tick", "return math.pi"), error=error)
    assert failure_in(text, ["timer_name.py"]).id in {incident.id for incident in faults}


def test_a_warning_read_a_beat_before_its_block_has_the_same_id(bench, faults):
    warning = "Error parsing python module with AST: expected ':' (helper.py, line 1)"
    [early] = bench.incidents(warning, host="appdaemon")
    assert early.id in {incident.id for incident in faults}


def test_the_main_log_alone_blames_each_app_that_did_not_start(bench, faults):
    incidents = bench.incidents(
        "Failed to start apps: {'empty_app', 'timer_app'}", host="appdaemon"
    )
    assert [(it.file, it.repairable) for it in incidents] == [
        ("empty.py", False),
        ("timer.py", False),
    ]
    assert "error log" in incidents[0].advice


@pytest.mark.parametrize(
    ("arguments", "endpoint"),
    [
        ("self.go", "porch"),
        ("self.go, self.args['path']", "front"),
        ("endpoint='lit', callback=self.go", "lit"),
    ],
)
def test_an_endpoint_leads_to_its_callback(bench, arguments, endpoint):
    config = "\ufeffporch:\r\n  module: light\r\n  path: front\r\n  token: !secret token\r\n"
    code = f"\ufeffclass Light:\n  def initialize(self):\n    self.register_endpoint({arguments})"
    bench.write({"out/porch.yaml": config, "out/light.py": code, "in/light.py": "", "x.yaml": "{"})
    line = bench.signal(f"API Call to {endpoint}: status: 200 OK", "INFO")
    [event] = bench.events(line, host="appdaemon")
    assert event.entry == EntryPoint(file="out/light.py", function="go")
