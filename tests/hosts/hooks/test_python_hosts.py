"""errbot, OVOS and opsdroid: their real logs, and faults worded as in their source."""

import pytest

from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.grouping import summarise
from selffix.detect.logs.framer import Framer
from selffix.skills.catalog import Catalog
from tests.detect.diagnose.bench import Bench, events_of, printed
from tests.support import CASES

SYNTAX = [("SyntaxError", 1)]
RUNTIME = [("ZeroDivisionError", 1), ("ValueError", 1)]
REAL = {
    "errbot-good": [],
    "errbot-runtime": RUNTIME,
    "errbot-syntax": SYNTAX,
    "errbot-swap": SYNTAX,
    "ovos-good": [],
    "ovos-runtime": [("ZeroDivisionError", 1), ("ValueError", 2)],
    "ovos-syntax": SYNTAX,
    "ovos-swap": SYNTAX,
    "opsdroid-good": [],
    "opsdroid-runtime": RUNTIME,
    "opsdroid-syntax": SYNTAX,
}
CODE = "def handle():\n    return 1 / 0\n"
TIME = "2026-03-01 10:00:00"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def events_in(case):
    folder = CASES / "hosts" / case
    return events_of(folder / "skills", case.partition("-")[0], *sorted(folder.glob("*.log")))


def outline(incidents):
    return [(it.file, it.kind, it.count, it.repairable) for it in incidents]


@pytest.mark.parametrize("case", REAL)
def test_each_fault_in_a_real_log_is_blamed_once(case):
    incidents = summarise(events_in(case)).incidents
    assert [(it.error_type, it.count) for it in incidents] == REAL[case]
    assert all(it.repairable and it.file.startswith("divide/") for it in incidents)


@pytest.mark.parametrize("case", REAL)
def test_a_log_read_line_by_line_gives_the_same(case):
    folder, host = CASES / "hosts" / case, case.partition("-")[0]
    settings = Settings(skills=folder / "skills", host=host)
    diagnoser, events = Diagnoser(settings, Catalog(settings)), []
    for log in sorted(folder.glob("*.log")):
        framer = Framer(host_of(settings).framing, log.name)
        for line in log.read_bytes().splitlines(keepends=True):
            events += diagnoser.read(framer.feed(line))
        events += diagnoser.read(framer.finish())
    assert [(it.error_type, it.count) for it in summarise(events).incidents] == REAL[case]


@pytest.mark.parametrize(
    ("case", "kinds"),
    [
        ("errbot-swap", "loaded started loaded loaded loaded failure loaded"),
        ("errbot-syntax", "failure started loaded started"),
        ("ovos-swap", "loaded loaded loaded loaded failure"),
        ("opsdroid-good", "started"),
    ],
)
def test_only_real_loads_are_reported_and_no_success(case, kinds):
    assert [event.kind for event in events_in(case)] == kinds.split()


def errbot(bench, *records):
    for name in ("ask", "tell"):
        plug = f"\ufeff[Core]\r\nname = {name.title()} Bot\r\nmodule = main"
        bench.write({f"{name}/x.plug": plug, f"{name}/main.py": CODE, "bad.plug": "Name"})
    lines = (f"{TIME},000 {level:8} errbot.core               {text}\n" for level, text in records)
    return bench.events_in("".join(lines), host="errbot")


def import_error(name):
    return printed((f"/srv/plugins/{name}/main.py", "<module>", "x"), error="NameError: x")


def never_imported(name):
    error = "AttributeError: 'NoneType' object has no attribute 'is_activated'"
    return "ERROR", f"Error loading {name}.\n" + printed(("/errbot/m.py", "f", "x"), error=error)


@pytest.mark.parametrize("second", [import_error("tell"), "Did not find any plugin in /p/tell."])
def test_errbot_lists_several_broken_plugins_three_times(bench, second):
    listed = f"{import_error('ask')}\n\n{second}"
    events = errbot(
        bench,
        ("ERROR", f"Some plugins failed to load:\n{listed}"),
        never_imported("Ask Bot"),
        never_imported("Tell Bot"),
        ("WARNING", f"Some plugins failed to start during bot startup:\n\n{listed}"),
        ("INFO", f"Some plugins failed to start during bot startup:\n\n{listed}"),
    )
    assert outline(summarise(events).incidents) == [
        ("ask/main.py", "load", 1, True),
        ("tell/main.py", "load", 1, True),
    ]


def test_errbot_reloading_an_empty_file_blames_that_plugin(bench):
    trace = printed(("/errbot/m.py", "reload", "classes[0]"), error="IndexError: out of range")
    said = f'An error happened while processing a message ("!plugin reload Ask Bot"): {trace}'
    [event] = errbot(bench, ("ERROR", said))
    assert outline([event.incident]) == [("ask/main.py", "load", 1, True)]


@pytest.mark.parametrize(
    "texts",
    [
        ["Activate plugin: Ask Bot.", "Checking Ask for webhooks", "Plugin activation done."],
        [
            'Processing command "plugin_activate" with parameters "Ask Bot" from @a',
            "Checking Ask for webhooks",
        ],
        [f'Processing command "ask" with parameters "plugin ERROR\n{import_error("ask")}" from @a'],
    ],
    ids=["reconnection", "activation", "pasted-traceback"],
)
def test_errbot_lines_that_are_neither_loads_nor_failures(bench, texts):
    assert errbot(bench, *(("INFO", text) for text in texts)) == []


@pytest.mark.parametrize("folder", ["skill-ask", "skill_ask", "skill-ask.someone"])
def test_ovos_blames_a_file_with_no_skill_class(bench, folder):
    bench.write({f"{folder}/__init__.py": "", "other/__init__.py": ""})
    none = "'NoneType' object is not callable"
    trace = printed(("/ovos/launcher.py", "load", "creator()"), error=f"TypeError: {none}")
    head = f"{TIME}.000 - OVOS - ovos_workshop.skill_launcher:load:1"
    log = (
        f"{head} - WARNING - Skill load raised exception: {none}\n"
        f"{head} - ERROR - Load of skill /srv/my skills/{folder} failed! {none}\n{trace}\n"
        f"{head} - ERROR - Error handling event 'skill-ask.someone:ask.intent' : boom\n"
    )
    assert outline(bench.incidents_in(log, host="ovos")) == [
        (f"{folder}/__init__.py", "load", 1, True),
        (f"{folder}/__init__.py", "runtime", 1, True),
    ]


@pytest.mark.parametrize("prefix", ["ERROR opsdroid.loader", f"{TIME},000 ERROR opsdroid.l.f():"])
@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("No module named 'jsno'", "load"),
        ("No module named 'requests'", "environment"),
        ("cannot import name 'Skil' from 'opsdroid.skill'", "load"),
        ("", "load"),
    ],
)
def test_opsdroid_takes_four_lines_for_an_import_error(bench, prefix, message, kind):
    bench.write({"ask/__init__.py": CODE})
    lines = [
        "The following exception was raised while importing skill opsdroid_modules.skill.ask",
        message,
        "Failed to load skill: opsdroid_modules.skill.ask.",
        "Module ask failed to import.",
    ]
    incidents = bench.incidents_in("".join(f"{prefix} {it}\n" for it in lines), host="opsdroid")
    assert outline(incidents) == [("ask/__init__.py", kind, 1, kind == "load")]


@pytest.mark.parametrize(("name", "file"), [("ask", "ask.py"), ("alias", "asking/__init__.py")])
def test_opsdroid_frames_lead_from_the_copy_to_the_original(bench, name, file):
    bench.write({file: CODE, "other/__init__.py": ""})
    copy = f"/home/me/.local/share/opsdroid/opsdroid_modules/skill/{name}/__init__.py"
    [it] = bench.incidents_in(printed((copy, "handle", "return 1 / 0")), host="opsdroid")
    assert (it.file, it.line, it.function) == (file, 2, "handle")
