import gzip
import io
import json
import random
import subprocess
import sys

import pytest

from selffix.core.errors import UsageError
from selffix.core.settings.hosts import Framing
from selffix.detect.logs import read_excerpts
from tests.support import ROOT

HOSTS = ROOT / "tests/cases/hosts"
TEXT = "INFO host: caf\u00e9\nERROR host: failed\n  detail\n"
CALLS = [
    {"skill": "tea", "function": "brew", "args": [{"cups": 2}], "result": "caf\u00e9"},
    {"skill": "tea", "function": "brew", "args": [], "error": "KeyError: 1\n"},
]


def texts(*patterns):
    return [signal.text for signal in read_excerpts([str(p) for p in patterns], Framing())]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.rstrip().encode(),
        TEXT.replace("\n", "  \n").encode(),
        TEXT.replace(" ", "\xa0").encode(),
        gzip.compress(TEXT.encode()),
        b"\0" * 300_000 + TEXT.encode(),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "no-final-newline", "padded", "nbsp", "gzip", "nuls"],
)
def test_a_log_as_people_save_it_from_a_file_or_stdin(tmp_path, monkeypatch, data):
    (tmp_path / "log").write_bytes(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert texts(tmp_path / "log") == texts("-") == ["caf\u00e9", "failed\n  detail"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CALLS),
        json.dumps(CALLS, indent=2),
        "\n".join(json.dumps([call]) for call in CALLS),
        "\n".join(json.dumps(call, indent="\t") for call in CALLS),
    ],
    ids=["array", "pretty-array", "arrays", "pretty-records"],
)
def test_call_records_as_a_json_tool_saves_them(tmp_path, text, newline, encoding):
    (tmp_path / "log").write_text(text, encoding, newline=newline)
    assert [it.fields for it in read_excerpts([str(tmp_path / "log")], Framing())] == CALLS


def test_an_array_that_is_cut_short_is_refused_by_name(tmp_path):
    (tmp_path / "log").write_text(json.dumps(CALLS, indent=2)[:-9])
    with pytest.raises(UsageError, match="JSON array that is damaged or cut short"):
        texts(tmp_path / "log")


@pytest.mark.parametrize(("data", "expected"), [(b"", []), (b"caf\xe9\n", ["caf\ufffd"])])
def test_an_empty_log_and_stray_bytes_are_fine(tmp_path, data, expected):
    (tmp_path / "log").write_bytes(data)
    assert texts(tmp_path / "log") == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.log", "does not exist"),
        ("*.none", "No log matches"),
        ("folder", "is a folder"),
        ("cut.gz", "damaged gzip"),
        ("core", "binary"),
        ("core/below", "Not a directory"),
    ],
)
def test_a_bad_log_is_named_with_its_cause(tmp_path, name, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "cut.gz").write_bytes(gzip.compress(TEXT.encode())[:-10])
    (tmp_path / "core").write_bytes(random.Random(0).randbytes(5000))
    with pytest.raises(UsageError, match=cause) as raised:
        texts(tmp_path / name)
    assert name in raised.value.message


def test_a_real_name_wins_over_glob_syntax(tmp_path):
    (tmp_path / "a[1].log").write_text("literal\n")
    (tmp_path / "a1.log").write_text("matched\n")
    assert texts(tmp_path / "a[1].log") == ["literal"]


def test_logs_are_read_once_each_and_merged_by_time(tmp_path):
    (tmp_path / "a.log").write_text("2026-01-02 10:00:01 one\n2026-01-02 10:00:03 three\nINFO 3b\n")
    (tmp_path / "b.log").write_text("2026-01-02 10:00:02 two\n2026-01-02 10:00:04 four\n")
    assert texts(tmp_path / "*.log", tmp_path / "a.log") == ["one", "two", "three", "3b", "four"]


@pytest.mark.parametrize("host", ["appdaemon", "errbot", "opsdroid", "ovos"])
def test_real_hosts_need_no_configuration(host):
    signals = list(read_excerpts([str(HOSTS / f"{host}-runtime/host.log")], Framing()))
    assert all(signal.level and signal.logger for signal in signals)
    crash = next(signal for signal in signals if "Traceback" in signal.text)
    assert crash.level == "ERROR"
    assert crash.text.endswith("\nZeroDivisionError: division by zero")


def test_more_logs_than_file_handles(tmp_path):
    for number in range(150):
        (tmp_path / f"{number}.log").write_text(f"INFO host: {number}\n" * 3)
    code = "from selffix.detect.logs import read_excerpts as read"
    code += "; from selffix.core.settings.hosts import Framing"
    code += "; print(*(signal.text for signal in read(['*.log'], Framing())))"
    limited = ["prlimit", "--nofile=64", sys.executable, "-c", code]
    printed = subprocess.check_output(limited, cwd=tmp_path, text=True)
    assert sorted(map(int, printed.split())) == sorted([*range(150)] * 3)
