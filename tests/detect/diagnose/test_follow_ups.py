import subprocess
import sys

import pytest

from selffix.core.settings.hosts import Framing
from selffix.detect.logs import signals_of
from tests.detect.diagnose.bench import printed

CRASH = printed(("/srv/skills/weather.py", "handle", "a / b"))
FOLLOW_UPS = """\
Exception id: 0x5a1f3
Exception id: 0xbeef
Sentry event: 9fc1e5a7
Server disconnected. For troubleshooting guidance, see the documentation
weather: Server disconnected
Process exited with code 1
Worker (pid:7) exited with code 3
Application startup failed. Exiting.
Unhandled ZeroDivisionError in handle
Error processing request 42 from alice
request aborted, returning 500
Please report this bug""".splitlines()
UNRELATED = """\
backup failed
scheduler queue is full
Connection refused
Failed to connect to the broker
skill other failed
Error in other: worker exited
KeyError: 'city'
skill weather hallucinated""".splitlines()


def at(second, text, logger="host"):
    return f"2026-03-01 10:00:{second:02},000 ERROR {logger}: {text}\n"


@pytest.mark.parametrize("line", FOLLOW_UPS)
def test_a_line_about_a_crash_is_no_second_incident(bench, line):
    crash = at(1, f"Uncaught:\n{CRASH}")
    for log in (crash + at(1, line), at(1, line) + crash, f"{CRASH}\n{at(1, line)}"):
        assert [it.error_type for it in bench.incidents_in(log)] == ["ZeroDivisionError"]


@pytest.mark.parametrize("line", UNRELATED)
def test_an_unrelated_error_that_comes_next_is_its_own(bench, line):
    bench.write({"other.py": ""})
    assert len(bench.incidents_in(at(1, f"Uncaught:\n{CRASH}") + at(1, line))) == 2


def test_a_follow_up_may_come_in_a_later_reading_but_not_long_after(bench):
    log = at(1, CRASH) + at(2, "Server disconnected") + at(50, "Server disconnected")
    diagnoser = bench.diagnoser()
    readings = [[*diagnoser.read([signal])] for signal in signals_of(log, Framing())]
    assert [[it.incident.kind for it in events] for events in readings] == [
        ["runtime"],
        [],
        ["environment"],
    ]


@pytest.mark.parametrize(("logger", "incidents"), [("host", 1), ("mail", 2)])
def test_a_traceback_without_words_takes_its_loggers_last_line(bench, logger, incidents):
    log = at(1, "Could not tell the forecast", logger) + at(1, CRASH)
    assert len(bench.incidents_in(log)) == incidents


@pytest.mark.parametrize(
    "start", ["asyncio.create_task(later())", "asyncio.get_running_loop().call_soon(handle, 1, 0)"]
)
def test_the_stacks_of_asyncios_debug_mode_belong_to_the_crash(bench, start):
    script = f"""\
import asyncio, logging
from weather import handle
async def later(): handle(1, 0)
async def main(): {start}; await asyncio.sleep(0); await asyncio.sleep(0)
logging.basicConfig()
asyncio.run(main(), debug=True)
"""
    command = [sys.executable, "-B", "-c", script]
    log = subprocess.run(command, cwd=bench.root, capture_output=True, text=True).stderr
    assert "created at" in log
    assert [(it.file, it.line) for it in bench.incidents_in(log)] == [("weather.py", 2)]
