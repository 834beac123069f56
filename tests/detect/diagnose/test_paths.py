import pytest

from selffix.core.records.incidents import EntryPoint
from selffix.detect.diagnose.failures import failure_in
from tests.detect.diagnose.bench import printed

CODE = "return a / b"


@pytest.mark.parametrize(
    ("path", "code", "file"),
    [
        ("/srv/host/skills/weather.py", "since edited", "weather.py"),
        ("/app/weather.py", CODE, "weather.py"),
        ("D:\\My Bot\\skills\\b\\util.py", CODE, "b/util.py"),
        ("/mnt/a/util.py", CODE, "a/util.py"),
        ("./weather.py", CODE, "weather.py"),
        ("/mnt/util.py", CODE, None),
        ("/srv/host/weather.py", "the host's own", None),
        ("/opt/venv/lib/python3.12/site-packages/skills/weather.py", CODE, None),
        ("/usr/lib/python3.9/weather.py", CODE, None),
        ("C:\\Python311\\Lib\\weather.py", CODE, None),
        ("/srv/host/skills/bad_weather.py", CODE, None),
    ],
)
def test_a_logged_path_leads_to_one_file_or_none(bench, path, code, file):
    bench.write({"a/util.py": CODE, "b/util.py": CODE})
    [incident] = bench.incidents(printed((path, "handle", code)))
    assert (incident.file, incident.repairable) == (file, file is not None)


def test_the_hosts_namesake_below_a_skills_frame_is_not_blamed(bench):
    bench.write({"util.py": CODE})
    text = printed(("/srv/skills/weather.py", "handle", "util.go()"), ("/srv/util.py", "go", CODE))
    assert [incident.file for incident in bench.incidents(text)] == ["weather.py"]


def test_a_shared_helper_is_blamed_and_its_callers_are_entries(bench):
    bench.write({"_maths.py": CODE, "tides.py": ""})
    helper = ("/srv/skills/_maths.py", "ratio", CODE)
    callers = [(f"/srv/skills/{name}.py", "handle", "ratio()") for name in ("weather", "tides")]
    [incident] = bench.incidents(*(printed(caller, helper) for caller in callers))
    assert (incident.file, incident.count) == ("_maths.py", 2)
    assert incident.entries == tuple(
        EntryPoint(file=file, function="handle") for file in ("weather.py", "tides.py")
    )


def test_without_a_frame_the_named_skill_is_blamed(bench):
    error = "TypeError: handle() missing 1 required positional argument: 'b'"
    text = printed(("/srv/host.py", "dispatch", "module.handle(*args)"), error=error)
    [incident] = bench.incidents(f"skill weather failed\n{text}", bench.record(error=text))
    assert (incident.file, incident.count, incident.repairable) == ("weather.py", 1, True)
    assert failure_in(text, ["weather.py"], EntryPoint(file="weather.py")).id == incident.id
