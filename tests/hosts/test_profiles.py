import pytest

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_names, host_of
from selffix.hosts.hooks.base import Hook, hook_of
from tests.detect.diagnose.bench import Bench, printed


@pytest.mark.parametrize("name", host_names())
def test_every_profile_is_valid(name):
    host = host_of(Settings(host=name))
    assert host.name == name
    assert host.reload_advice.endswith(".")
    assert isinstance(hook_of(host), Hook)


def test_an_unknown_host_lists_the_known_ones():
    with pytest.raises(UsageError, match=r"'../python'.*appdaemon.*python"):
        host_of(Settings(host="../python"))


@pytest.mark.parametrize("name", host_names())
@pytest.mark.parametrize(
    "line",
    [
        "2026-03-01 10:00:00,000 WARNING selffix: weather.py: Syntax error, draft REJECTED",
        "selffix: ERROR in skill 'weather'",
        "Mar  1 10:00:00 box selffix[7]: 2026-03-01 10:00:00,000 ERROR selffix: no model",
        "2026-03-01 10:00:00,000 ERROR selffix: a bug in selffix: oops\n"
        + printed(("/srv/skills/weather.py", "handle", "return 1 / 0")),
    ],
    ids=["stamped", "bare", "journal", "traceback"],
)
def test_our_own_lines_are_no_pain(tmp_path, name, line):
    bench = Bench(tmp_path)
    bench.write({"weather.py": "def handle():\n    return 1 / 0\n"})
    assert bench.events_in(f"INFO hello\n{line}\n", host=name) == []


@pytest.mark.parametrize(
    "after", ["skill weather failed", printed(("/srv/skills/weather.py", "handle", "x"))]
)
def test_what_the_host_prints_after_our_line_still_counts(tmp_path, after):
    bench = Bench(tmp_path)
    bench.write({"weather.py": ""})
    [it] = bench.incidents_in(f"2026-03-01 10:00:00,000 WARNING selffix: no model\n{after}\n")
    assert it.file == "weather.py"
