from datetime import UTC, datetime, timedelta

import pytest

from selffix.core.settings import Settings
from selffix.detect.diagnose.excerpt import diagnose_excerpt
from selffix.skills.catalog import Catalog
from tests.detect.diagnose.bench import printed

DOWN, NO_DNS = "ConnectionRefusedError: refused", "socket.gaierror: [Errno -2] unknown"


@pytest.fixture
def read(bench):
    bench.write({f"{skill}.py": "def handle():\n    fetch()\n" for skill in "abcd"})

    def signal(skill, second, error=None):
        time = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=second)
        code = "raise ValueError" if error == "ValueError" else "fetch()"
        failure = {"error": printed((f"/srv/skills/{skill}.py", "handle", code), error=error or "")}
        return bench.record(skill, **(failure if error else {"result": 1})).but(time=time)

    def read(*calls):
        settings = Settings(skills=bench.root)
        return diagnose_excerpt(settings, Catalog(settings), (signal(*call) for call in calls))

    return read


def down(second, skills="abc", error=DOWN):
    return [(skill, second, error) for skill in skills]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([*down(0), *down(60, "ad")], [("systemic", 5, 4)]),
        (down(0, "ab"), [("systemic", 2, 2)]),
        ([*down(0, "a"), *down(3600, "b"), *down(7200, "c")], [("environment", 1, 1)] * 3),
        ([*down(0, "a"), *down(280, "b"), *down(560, "c")], [("systemic", 3, 3)]),
        (
            [*down(0, "a"), *down(3600, "bc"), *down(7200, "a")],
            [("systemic", 2, 2), ("environment", 2, 1)],
        ),
        ([*down(0, "a"), *down(3600)], [("systemic", 3, 3), ("environment", 1, 1)]),
        ([*down(0), *down(7200)], [("systemic", 6, 3)]),
        ([*down(0), *down(0, error=NO_DNS)], [("systemic", 6, 3)]),
        ([*down(0, "a"), *down(0, "b", NO_DNS)], [("systemic", 2, 2)]),
        ([*down(0, "a"), *down(0, "b", "HTTPError: HTTP 429")], [("environment", 1, 1)] * 2),
        (down(0, error="ValueError"), [("rejection", 1, 1)] * 3),
    ],
)
def test_only_one_cause_in_several_skills_at_once_is_systemic(read, calls, expected):
    assert [(it.kind, it.count, len(it.affected)) for it in read(*calls).incidents] == expected


@pytest.mark.parametrize(
    ("later", "suspended"),
    [
        ([], ["a.py"]),
        ([("b", 20), ("d", 20)], ["a.py"]),
        ([("a", 20)], []),
        ([("a", 20), ("b", 20), ("c", 20)], []),
        ([("d", 2000)], []),
    ],
)
def test_an_outage_suspends_its_skills_until_the_log_shows_its_end(read, later, suspended):
    found = read(*down(0, "ad", "KeyError: 1"), *down(10), *later)
    assert [it.file for it in found.incidents if it.id in found.suspended] == suspended


def test_the_worst_comes_first(read):
    calls = [("a", 0, "ValueError"), ("b", 0, DOWN), *down(0, "cdd", "KeyError: 1")]
    assert [(it.skill, it.severity, it.persistence) for it in read(*calls).incidents] == [
        ("d", "high", "persistent"),
        ("c", "high", "persistent"),
        ("b", "medium", "transient"),
        ("a", "low", "transient"),
    ]
