import json
import stat

import pytest

from selffix.cli.own_log import log_entry, logging_to_file, logging_to_terminal
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.views.public_json import PublicJson
from tests.support.site import DIVIDES, ZERO


def entry(event):
    about = {"incident": "aa11", "proposal": None, "correlation_id": "req-7"}
    return {"event": event, "detail": "it ran", "actor": "selffix", **about}


def to_file(site):
    (site.folder / "state").mkdir(exist_ok=True)
    return logging_to_file(site.settings, PublicJson(site.settings).mask)


def test_the_file_has_everything_masked_and_the_terminal_no_sandbox_runs(site, capsys):
    site.configure(secrets={"values": ["hunter2hunter2"]})
    with to_file(site), logging_to_terminal(str, entries=True):
        log_entry(entry("sandbox-run"))
        log_entry(entry("proposed"))
        ErrorTracker().report("scan", "sent\nhunter2hunter2")

    lines = map(json.loads, (site.folder / "state/selffix.jsonl").read_text().splitlines())
    names = ("level", "event", "message", "incident", "proposal", "correlation_id")
    assert [tuple(line[name] for name in names) for line in lines] == [
        ("info", "sandbox-run", "it ran", "aa11", None, "req-7"),
        ("info", "proposed", "it ran", "aa11", None, "req-7"),
        ("warning", "trouble", "scan: sent\n__MASKED_1__", None, None, None),
    ]
    terminal = capsys.readouterr().err
    assert " INFO selffix: proposed aa11 it ran [req-7]\n" in terminal
    assert "sandbox-run" not in terminal


def test_rotated_files_are_few_and_private(site):
    site.configure(health={"log": "own.log", "log_bytes": 500})
    for _ in range(2):
        with to_file(site):
            for _ in range(10):
                log_entry(entry("proposed"))
    files = list((site.folder / "state").iterdir())
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 4


def test_a_failure_quoted_in_its_own_log_is_not_the_hosts(site):
    site.write("share.py", DIVIDES)
    with to_file(site):
        ErrorTracker().report("guard", site.traceback("share.py", "total / people", ZERO))
    own = site.folder / "state/selffix.jsonl"
    site.log.write_text(own.read_text().replace('"logger": "selffix"', '"logger": "host"'))
    assert [len(site.json("diagnose", f"--log={log}")["incidents"]) for log in (own, site.log)] == [
        0,
        1,
    ]


@pytest.mark.parametrize(("path", "code"), [("../host.log", 2), ("no/such/folder.log", 3)])
def test_watch_refuses_a_log_that_is_anothers_or_cannot_be_written(site, path, code):
    site.say("the host's own line")
    site.configure(health={"log": path})
    result = site.run("watch")
    assert (result.code, "health.log" in result.err) == (code, True)


def test_a_full_disk_is_told_once_and_stops_nothing(site, capsys):
    site.configure(health={"log": "/dev/full"})
    with to_file(site):
        log_entry(entry("proposed"))
        log_entry(entry("applying"))
    (line,) = capsys.readouterr().err.splitlines()
    assert "No space left" in line
