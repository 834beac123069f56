import re

import pytest

from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_names, host_of
from tests.detect.diagnose.bench import events_of
from tests.support import CASES, ROOT

PAGE = (ROOT / "docs/hosts.md").read_text().partition("## Your own host")[2]


def example(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)[1]


@pytest.fixture
def described(site):
    (site.folder / "selffix.toml").write_text(example("toml"))
    (site.folder / "jobs.log").write_text(example("text"))
    for name in ("invoice", "backup"):
        site.write(f"{name}.py", "def run():\n    pass\n")
    return site


def test_the_documented_example(described):
    incidents = described.json("diagnose", "jobs.log", "--host", "jobs")["incidents"]
    assert [(it["file"], it["kind"], it["summary"]) for it in incidents] == [
        ("backup.py", "load", "NameError: name 'shutl' is not defined"),
        ("invoice.py", "runtime", "KeyError: 'total'"),
    ]


def test_it_is_the_same_host_after_travelling_as_json(described):
    settings = described.settings
    assert host_of(Settings.model_validate_json(settings.model_dump_json())) == host_of(settings)


@pytest.mark.parametrize("base", host_names())
def test_extending_keeps_all_of_the_base_and_puts_additions_first(base):
    table = {"extends": base, "echo": ["^tick"], "framing": {"headers": ["> "]}}
    host, built_in = host_of(Settings(host="my", hosts={"my": table})), host_of(Settings(host=base))
    framing = built_in.framing.but(headers=("> ", *built_in.framing.headers))
    assert host == built_in.but(
        name="my", echo=(re.compile("^tick"), *built_in.echo), framing=framing
    )


def test_a_host_that_extends_nothing_still_reads_tracebacks(site):
    folder = CASES / "hosts/opsdroid-runtime"
    (site.folder / "selffix.toml").write_text("[hosts.bare]\n")
    shown = site.json(
        "diagnose", folder / "host.log", "--skills", folder / "skills", "--host", "bare"
    )
    events = events_of(folder / "skills", "opsdroid", folder / "host.log")
    assert [it["id"] for it in shown["incidents"]] == [e.incident.id for e in events if e.incident]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("echo = ['(']", "hosts.my.echo.0: '(' is not a regular expression: missing )"),
        ("pain = [{pattern = '['}]", "hosts.my.pain.0.pattern: '[' is not a regular expression"),
        ("pain = [{pattern = 'x', kind = 'odd'}]", "hosts.my.pain.0.kind"),
        ("sucess = []", "unknown setting hosts.my.sucess"),
        ("hook = 'os:getcwd'", "unknown setting hosts.my.hook"),
        ("extends = 'my'", "hosts.my.extends: no built-in host 'my'"),
        ("formats = ['perl']", "hosts.my.formats: unknown format 'perl'"),
        ("loaded = ['^loaded']", "hosts.my.loaded: '^loaded' names no skill"),
        ("pain = [{pattern = '(?P<skil>.+)'}]", "hosts.my.pain: unknown group 'skil'"),
        ("framing.headers = ['(?P<when>.)']", "hosts.my.framing: unknown group 'when'"),
    ],
)
def test_a_mistake_is_named(site, table, words):
    (site.folder / "selffix.toml").write_text(f"[hosts.my]\n{table}\n")
    result = site.run("diagnose", "host.log", "--host", "my", "--json")
    assert result.code == 2
    assert words in result.json["error"]["message"]
