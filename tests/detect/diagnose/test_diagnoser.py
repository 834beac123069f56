import json

import pytest

from selffix.core.records.incidents import EntryPoint
from selffix.core.settings import Settings
from selffix.core.settings.hosts import Framing
from selffix.detect.diagnose.grouping import summarise
from selffix.detect.logs.framer import signals_of
from selffix.skills.catalog import Catalog
from tests.detect.diagnose.bench import events_of, printed
from tests.support import CASES

WEATHER = EntryPoint(file="weather.py")
HANDLE = EntryPoint(file="weather.py", function="handle")
CRASH = printed(("/srv/skills/weather.py", "handle", "return a / b"))


@pytest.mark.parametrize("case", sorted((CASES / "repair").iterdir()), ids=lambda case: case.name)
def test_a_broken_skill_is_one_incident_in_any_mix_of_its_logs(case):
    text, calls = case / "host.log", case / "calls.jsonl"
    file = json.loads((case / "expected.json").read_text())["file"]
    ids = set()
    for logs in ([text], [calls], [text, calls], [calls, text, text]):
        [incident] = summarise(events_of(case / "skills", "python", *logs)).incidents
        assert (incident.file, incident.count, incident.repairable) == (file, 1, True)
        assert len(incident.inputs) == (calls in logs)
        ids.add(incident.id)
    assert len(ids) == 1


@pytest.mark.parametrize(
    ("level", "text"),
    [
        ("INFO", "skill weather finished with 0 errors"),
        ("INFO", "skill weather: error handling is on, no error so far"),
        ("INFO", "12 accepted, 3 rejected"),
        ("DEBUG", "skill weather REJECTED"),
        ("DEBUG", CRASH),
        (None, "writing to /var/log/error.log"),
        (None, "skill weather done, error=None rejected=0"),
        ("WARNING", "error_report is deprecated"),
    ],
)
def test_a_healthy_record_is_no_incident(bench, level, text):
    assert bench.incidents(bench.signal(text, level)) == []


@pytest.mark.parametrize(
    ("before", "blamed"),
    [
        ("[debug] Proxy map: {}\n[Weather] Fetching the forecast", ["weather.py"]),
        ("[debug] Could not fetch the forecast", []),
        ("[debug] Could not fetch the forecast\nThe cause was:", []),
    ],
)
def test_a_crash_is_not_laid_to_a_debug_line_that_other_output_followed(bench, before, blamed):
    signals = signals_of(f"{before}\n{CRASH}\n", Framing())

    assert [incident.file for incident in bench.incidents(*signals)] == blamed


@pytest.mark.parametrize(
    ("before", "top", "blamed"),
    [
        ("[debug] Formats sorted by: size", "<module>", ["weather.py"]),
        ("[debug] Formats sorted by: size", "poll", []),
        ("[debug] Could not fetch the forecast", "<module>", []),
        ("2026-01-05 10:00:00 DEBUG bot: Received message from ann: look", "<module>", []),
    ],
)
def test_a_crash_of_the_whole_program_may_follow_a_debug_line_at_once(bench, before, top, blamed):
    frames = ("/srv/host.py", top, "run()"), ("/srv/skills/weather.py", "handle", "return a / b")
    signals = signals_of(f"{before}\n{printed(*frames)}\n", Framing())

    assert [incident.file for incident in bench.incidents(*signals)] == blamed


@pytest.mark.parametrize(
    ("level", "text", "file", "kind"),
    [
        ("WARNING", "action Rejected by skill 'weather'", "weather.py", "rejection"),
        ("INFO", "weather HALLUCINATED a tool", "weather.py", "bad-output"),
        (None, "syntax ERROR in /srv/skills/weather.py", "weather.py", "syntax"),
        ("CRITICAL", "[weather] gave up", "weather.py", "runtime"),
        ("WARNING", "skill weather timed out after 30 s", "weather.py", "timeout"),
        ("ERROR", "could not load skill weather: no handle", "weather.py", "load"),
        ("ERROR", "skill weather failed: connection refused", "weather.py", "environment"),
        ("ERROR", "the weather is awful", None, "runtime"),
        ("ERROR", "skill gone failed", None, "runtime"),
    ],
)
def test_pain_without_a_traceback(bench, level, text, file, kind):
    [incident] = bench.incidents(bench.signal(text, level))
    assert (incident.file, incident.kind) == (file, kind)
    assert incident.repairable == (file is not None and kind != "environment")


def test_pain_groups_by_its_words_and_not_its_values(bench):
    lines = [f"weather: no city {city!r} after {n} ms" for n, city in enumerate(["Oslo", "Rome"])]
    assert [it.count for it in bench.incidents(*lines, "weather: bad reply")] == [2, 1]


def test_configured_words_patterns_and_exceptions(bench):
    pain = {"words": ["kaput"], "patterns": [r"ouch from (?P<skill>\w+)"], "ignore": ["drill"]}
    lines = ["All KAPUT", "Ouch from weather", "kaput, a DRILL", "rejected", f"drill\n{CRASH}"]
    incidents = bench.incidents(*(bench.signal(line, "INFO") for line in lines), pain=pain)
    assert [(it.summary, it.file) for it in incidents] == [
        ("Ouch from weather", "weather.py"),
        ("All KAPUT", None),
    ]


def test_a_logger_or_a_json_field_can_name_the_skill(bench):
    signals = [
        bench.signal("gave out", logger="skills.weather"),
        bench.signal("gave in", fields={"skill": "weather", "function": "handle"}),
    ]
    assert [it.file for it in bench.incidents(*signals)] == ["weather.py"] * 2


@pytest.mark.parametrize(
    ("text", "kind", "entry"),
    [
        ("loaded skill weather", "loaded", WEATHER),
        ("Reloaded /srv/skills/weather.py", "loaded", WEATHER),
        ("ready with 1 of 1 skills", "started", None),
        ("weather answered in 0.1 ms: 'request rejected'", "success", WEATHER),
        ("skill weather.handle succeeded", "success", HANDLE),
    ],
)
def test_activity_lines(bench, text, kind, entry):
    assert [(e.kind, e.entry) for e in bench.events(bench.signal(text, "INFO"))] == [(kind, entry)]


def test_call_records_and_tracebacks_spell_an_entry_alike(bench):
    good = bench.record(function="Weather.handle", args=[1], result={"error": "ERROR"}, error=None)
    events = bench.events(bench.record(function=None), good, CRASH)
    assert [(it.kind, it.entry) for it in events] == [
        ("loaded", WEATHER),
        ("success", HANDLE),
        ("failure", HANDLE),
    ]
    assert [(call.function, call.args) for call in summarise(events).calls] == [
        ("Weather.handle", (1,))
    ]


def test_a_load_failure_in_another_file_names_both(bench):
    bench.write({"_maths.py": "def f()\n"})
    error = "  File \"/srv/skills/_maths.py\", line 1\n    def f()\nSyntaxError: expected ':'"
    [event] = bench.events(bench.record(function=None, error=error))
    assert (event.entry, event.incident.file) == (WEATHER, "_maths.py")


@pytest.mark.parametrize(
    "line",
    [
        "skill weather failed [3fa9]",
        "skill weather failed: division by zero",
        "oops: division by zero",
    ],
)
def test_a_line_that_tells_of_a_traceback_elsewhere_is_no_second_incident(bench, line):
    [incident] = bench.incidents(line, bench.record(error=CRASH))
    assert (incident.error_type, incident.count) == ("ZeroDivisionError", 1)


def test_a_line_about_another_fault_is_not_taken_for_an_echo(bench):
    assert len(bench.incidents("skill weather failed: empty reply", CRASH)) == 2


def test_a_failure_before_a_reload_stays_before_it(bench):
    events = bench.events("skill weather failed", bench.signal("reloaded weather", "INFO"))
    assert [event.kind for event in events] == ["failure", "loaded"]


def test_a_new_catalog_is_seen_and_is_left_unread_by_harmless_records(bench):
    diagnoser = bench.diagnoser()
    crash = bench.signal(CRASH.replace("weather", "tides"))
    assert [event.incident.file for event in diagnoser.read([crash])] == [None]
    diagnoser.catalog = Catalog(Settings(skills=bench.root))
    assert list(diagnoser.read([bench.signal("tick", "INFO")])) == []
    bench.write({"tides.py": ""})
    assert [event.incident.file for event in diagnoser.read([crash])] == ["tides.py"]
