"""Values are taken down bounded and masked, and come back whole in the sandbox."""

import pytest

from tests.support.captures import PYTHONS

KINDS = """
    import collections, dataclasses, datetime, decimal, enum, io, pathlib, re, types, uuid
    import xml.etree.ElementTree as tree

    @dataclasses.dataclass(frozen=True)
    class Reading:
        taken: datetime.datetime
        tags: frozenset

    class Colour(enum.Enum):
        RED = 1

    class Slotted:
        __slots__ = ("a", "unset")
        def __init__(self, a): self.a = a
        def __eq__(self, other): return self.a == other.a

    Point = collections.namedtuple("Point", "x y")

    def samples():
        zone = datetime.timezone(datetime.timedelta(hours=2))
        return [
            Reading(datetime.datetime(2020, 1, 2, 3, 4, tzinfo=zone), frozenset("a")),
            datetime.date(2020, 1, 2), datetime.time(3, 4), b"\\xff\\x00", "é\\udc80", {1, 2},
            (1, [2]), {(1, 2): 3, "$": 4}, 2**80, float("inf"), 1j, range(3), bytearray(b"a"),
            decimal.Decimal("1.10"), pathlib.Path("/a/b"), uuid.UUID(int=5), Colour.RED,
            Point(1, 2),
            collections.OrderedDict(a=1), collections.defaultdict(list, a=[1]), Slotted(1),
            collections.deque([1]), types.SimpleNamespace(a=1), re.compile("a+"), Reading, len,
            types.MappingProxyType({"a": 1}), "x" * 5000,
        ]

    def others():
        loop = []
        loop.append(loop)
        return loop, re.search("(b)", "ab"), io.BytesIO(b"a"), tree.fromstring("<a><b/></a>")

    def handle(values, more):
        return values["key"]
"""
SAME = """
from selffix_capture import failure
import skill

def test_they_come_back():
    got = failure.values
    for value, sample in zip(got["values"], skill.samples()):
        assert (type(value), value) == (type(sample), sample)
    loop, match, stream, element = got["more"]
    assert (loop[0] is loop, match[1], stream.read(), element[0].tag) == (True, "b", b"a", "b")
    assert len(got["values"]) == len(skill.samples())
"""


def test_each_kind_of_value_reaches_a_test_whole(any_host):
    any_host.run("import skill; call(skill.handle, skill.samples(), skill.others())", KINDS)
    if any_host.python != PYTHONS["3.9"]:  # The pytest that is lent needs a later one.
        any_host.site.configure(host_python=str(any_host.python))
    (any_host.site.folder / "test_it.py").write_text(SAME)
    cases = any_host.check('values["key"]', "values[0]", "--test", "test_it.py")["cases"]
    (case,) = [it for it in cases if not it["captured"]]
    assert case["passed_before"], case["before"]


@pytest.mark.parametrize(
    "value",
    ["'x' * 10**7", "list(range(10**6))", "{n: {str(n): [n] * 99} for n in range(9999)}", "deep"],
)
def test_a_huge_value_is_cut_and_the_small_one_beside_it_kept(host, value):
    deep = "deep = []\nfor _ in range(5000): deep = [deep]\n"
    skill = "def handle(huge, small):\n    return small['key']\n"
    host.run(f"{deep}import skill; call(skill.handle, {value}, {{'a': 1}})", skill)
    assert host.file.stat().st_size < 400_000
    (incident,) = host.site.json("diagnose")["incidents"]
    assert incident["values"][0]["variables"]["small"] == "{'a': 1}"


SECRETS = {
    "password": "plum tree",
    "constant": "f3Zq81LmPx",
    "variable": "from-the-environment-1",
    "header": "eXampleT0ken12345",
    "login": "second-of-a-pair",
    "cookie": "c00kievalue",
    "in_url": "urlpass77",
    "in_query": "q1w2e3r4t5",
    "in_body": "b0dy-secret",
    "shaped": "ghp_" + "a1B2c3D4e5" * 4,
    "pin": "48151623",
    "scheme": "9944b09199c62bcf",
    "named": "in-a-named-tuple",
    "flag": "after-a-flag",
    "field": "in-a-form",
    "xml": "within-a-tag",
    "crumb": "cr0mb42",
}
LEAKY = """
    import collections, os
    API_KEY = "{constant}"

    class Client:
        def __init__(self):
            self.password, self.auth = "{password}", ("pat", "{login}")
            self.cookies, self.pin = {{"sid": "{cookie}"}}, {pin}
            self.headers = [("Authorization", "Bearer {header}")]

            self.more = {{"Authorization": "Token {scheme}", "Cookie": "a=1; sid={crumb}"}}
            self.user = collections.namedtuple("User", "login password")("pat", "{named}")
            self.command = ["tool", "-v", "--password", "{flag}", "now"]
            self.form = {{"name": "password", "value": "{field}"}}
            self.page = b"<a><password>{xml}</password></a>"

        def handle(self, city):
            url = f"https://pat:{in_url}@example.org/{{API_KEY}}/{{city}}?token={in_query}"
            body = b'{{"access_token": "{in_body}", "unit": "celsius"}}'
            note = "{shaped} " + os.environ["SERVICE_TOKEN"]
            raise ValueError(f"{{self.password}} was refused at {{url}}")
"""


def test_secrets_are_masked_before_they_are_written(any_host, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", SECRETS["variable"])
    any_host.run("import skill; call(skill.Client().handle, 'Oslo')", LEAKY.format(**SECRETS))
    written = any_host.file.read_text()
    assert [name for name, secret in SECRETS.items() if secret in written] == []
    assert all(word in written for word in ("Oslo", "celsius", "example.org", "was refused"))


def test_a_number_too_long_to_keep_is_missing_and_not_another_number(host):
    host.run("import skill; call(skill.handle, 7**5000)", "def handle(key): return {}[0]\n")
    assert host.failures[0]["capture"]["frames"][0]["arguments"]["key"]["$"] == "missing"
