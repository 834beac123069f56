"""Drafts are judged on the values that a real host's capture holds, with no model and no test."""

import pytest

from selffix.core.records.verdicts import UNPROVEN

NEW = "{'current': {'temp': 3}}"
FETCHES = {
    "with": "with urlopen(self.url) as response:\n    reply = json.load(response)",
    "requests": "got = requests.get(self.url)\ngot.raise_for_status()\nreply = got.json()",
    "helper": "reply = self.fetch()",
    "rebound": "reply = urlopen(self.url).read()\nreply = json.loads(reply)",
    "made over": "reply = requests.get(self.url)\nreply = reply.json()",
    "comprehension": "reply = {k: it for k, it in requests.get(self.url).json().items()}",
    "host": "reply = self.bot.ask(self.url)",
}
SKILL = """
import json, logging, requests
from urllib.request import urlopen

class Weather:
    def __init__(self, bot, url):
        self.bot, self.url, self.unit = bot, url, "C"

    def fetch(self):
        response = requests.get(self.url)
        return response.json() if response.status_code == 200 else {{}}

    def update(self):
        self.bot.say("asking")
        {fetch}
        self.temp = reply["temp"]
        self.bot.say(f"{{self.temp}} {{self.unit}}")
"""
HOST = """
import skill, urllib.request
class Bot:
    def say(self, text): pass
    def ask(self, url): return json.load(urllib.request.urlopen(url))
replies = [{replies}]
weather = skill.Weather(Bot(), serve(*replies))
for _ in replies: call(weather.update)
"""
OLD, RIGHT = 'reply["temp"]', 'reply["current"]["temp"]'


def fail(host, fetch="helper", replies=NEW):
    code = FETCHES[fetch].replace("\n", "\n        ")
    host.run(HOST.format(replies=replies), SKILL.format(fetch=code))


def ruling(verdict):
    return verdict["verdict"], verdict["proof"]


def why(verdict):
    (check,) = [it for it in verdict["checks"] if it["name"] == "reproduce"]
    return f"{check['result']}: {check['detail']}"


@pytest.mark.parametrize("fetch", FETCHES)
def test_a_fix_is_proven_on_the_captured_reply_however_it_was_fetched(host, fetch):
    fail(host, fetch)
    verdict = host.check(OLD, RIGHT)
    assert (*ruling(verdict), verdict["values_from"]) == ("pass", "reproduced", ["host"])


@pytest.mark.parametrize(
    "draft",
    [
        'reply["now"]["temp"]',
        'reply["temp"]\n        _seen = True',
        'reply["current"]["temp"]["a"]',
    ],
)
def test_a_draft_that_still_fails_is_rejected(host, draft):
    fail(host)
    assert host.check(OLD, draft)["verdict"] == "reject"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (OLD, 'requests.get(self.url + "v2").json()["temp"]', "the capture does not hold"),
        (OLD, "self.bot.ask(self.url)", "the capture does not hold self.bot.ask(self.url)"),
        (OLD, 'reply.get("degrees")', "may have as 'current'"),
        (OLD, 'reply.get("temp")', "may have as 'current'"),
        (OLD, 'reply["current"].get("degrees")', "looks up `degrees` instead"),
        ("response.json() if", 'response.json()["current"] if', "code that may have made them"),
        ('url, "C"', 'url + "v1", "C"', "code that may have made them"),
        (
            '        self.bot.say("asking")\n',
            "        if self.url:\n            return\n",
            "without",
        ),
    ],
)
def test_what_the_capture_cannot_show_is_neither_proven_nor_rejected(host, old, new, words):
    fail(host)
    verdict = host.check(old, new)
    assert verdict["proof"] == "loads"
    assert why(verdict).startswith("inconclusive") and words in why(verdict)


def test_a_method_that_the_hosts_object_lacks_is_not_taken_on_trust(host):
    fail(host)
    assert host.check(OLD, f"{RIGHT}\n        self.bot.shout(1)")["verdict"] == "reject"


def test_successes_after_the_failure_are_good_calls(host):
    fail(host, replies=f"{NEW}, {{'temp': 4}}")
    both = host.check(OLD, 'reply.get("current", reply)["temp"]')
    assert (*ruling(both), both["invariants"][0]["status"]) == ("pass", "reproduced", "held")
    assert host.check(OLD, RIGHT)["findings"][0]["rule"] == "changed-behaviour"


def test_a_failure_that_rests_on_what_was_not_captured_says_what(host):
    skill = """
        def handle(rows):
            return [row["name"] for row in rows]
    """
    host.run("import skill; call(skill.handle, (it for it in [{}]))", skill)
    verdict = host.check('row["name"]', 'row.get("name")')
    assert why(verdict).endswith("the capture does not hold rows")
    assert "the capture does not hold rows" in verdict["findings"][0]["message"]


CASES = {
    "a coroutine that logs one line": (
        """
        import asyncio, logging, httpx
        async def handle(url):
            try:
                async with httpx.AsyncClient() as client:
                    await asyncio.sleep(0.01)
                    return (await client.get(url)).json()["temp"]
            except Exception as error:
                logging.error("no weather: %s", error)
        """,
        f"asyncio.run(skill.handle(serve({NEW})))",
        ('["temp"]', '["current"]["temp"]'),
    ),
    "a loop over what cannot be captured": (
        """
        def handle(rows):
            total = 0
            for name, amount in rows:
                total += amount
            return total
        """,
        "call(skill.handle, (it for it in [('a', '1')]))",
        ("+= amount", "+= int(amount)"),
    ),
    "a fix in the caller": (
        """
        def double(number):
            return number * 2 + 1
        def handle(text):
            return double(text.strip())
        """,
        "call(skill.handle, ' 4')",
        ("text.strip()", "int(text.strip())"),
    ),
    "arguments that were changed before the failure": (
        """
        def handle(queue, text):
            text = text.split(",")
            first = queue.pop(0)
            return first + text[1]
        """,
        "call(skill.handle, [1], 'a,2')",
        ("text[1]", "int(text[1])"),
    ),
    "state of the module, in a closure behind a decorator": (
        """
        import functools
        RATES = {}
        def setup(scale):
            RATES["eur"] = "2"
            @functools.lru_cache
            def convert(amount):
                return amount / RATES["eur"] * scale
            return convert
        """,
        "call(skill.setup(3), 4)",
        ('/ RATES["eur"]', '/ float(RATES["eur"])'),
    ),
    "an error that a library raised": (
        """
        import json
        from urllib.error import HTTPError
        from urllib.request import urlopen
        def handle(url):
            body = urlopen(url).read()
            return json.loads(body)
        """,
        "url = serve(404, [1]); call(skill.handle, url); skill.handle(url)",
        (
            "    body = urlopen(url).read()\n",
            "    try:\n        body = urlopen(url).read()\n    except HTTPError as error:\n"
            "        if error.code != 404:\n            raise\n        body = '[]'\n",
        ),
    ),
}


@pytest.mark.parametrize(("skill", "code", "fix"), CASES.values(), ids=CASES)
def test_other_shapes_of_code_are_replayed(host, skill, code, fix):
    host.run(f"import skill; {code}", skill)
    verdict = host.check(*fix)
    assert verdict["proof"] == "reproduced", why(verdict)


SENSOR = """
    def handle(sensor):
        state = sensor.read()
        degrees = float(state)
        return f"{degrees:.1f} C"
"""


@pytest.mark.parametrize(
    ("guard", "proof"),
    [("state.isalpha()", "reproduced"), ("state.isalnum()", "loads"), ("len(state)", "loads")],
)
def test_a_guard_is_proven_only_if_it_lets_plain_values_through(host, guard, proof):
    code = "class Sensor:\n    def read(self): return 'unavailable'\n"
    host.run(f"import skill\n{code}call(skill.handle, Sensor())", SENSOR)
    new = f'    if isinstance(state, str) and {guard}:\n        return "off"\n    degrees ='
    if proof == "loads":
        new = new.replace("isinstance(state, str) and ", "").replace("state", "str(state)")
    verdict = host.check("    degrees =", new)
    assert (verdict["verdict"] != "reject", verdict["proof"]) == (True, proof), why(verdict)


def test_a_skills_folder_that_is_a_package_is_captured_in_its_own_init(host):
    host.site.write("__init__.py", "def handle(reply):\n    return reply['a']\n")
    host.site.write("inner/__init__.py", "")
    host.run("import skills; call(skills.handle, {})")
    (incident,) = host.site.json("diagnose")["incidents"]
    assert incident["values"][0]["variables"] == {"reply": "{}"}


def test_a_replay_runs_under_the_hosts_own_python(any_host):
    skill = """
        import json
        from urllib.request import urlopen
        class Base:
            def scale(self): return 2
        class Weather(Base):
            async def update(self, url, *, unit="C"):
                with urlopen(url) as response:
                    reply = json.load(response)
                return f"{reply['temp'] * super().scale()} {unit}"
    """
    any_host.run(f"import skill; call(asyncio.run, skill.Weather().update(serve({NEW})))", skill)
    any_host.site.configure(host_python=str(any_host.python))
    verdict = any_host.check("reply['temp']", "reply['current']['temp']")
    assert verdict["cases"][0]["after"] == "passes, giving '6 C'", why(verdict)


def test_the_model_sees_the_values_and_its_test_loads_them(host, model):
    fail(host, replies="{'current': {'temp': 3}, 'api_key': 'k7Yx29QpLm'}")
    host.site.configure(model=model.name, api_base=model.url)
    test = (
        "from selffix_capture import failure\n\n"
        "def test_the_old_shape():\n    failure.replay(reply={'temp': 1})\n"
    )
    new = 'reply["temp"] if "temp" in reply else reply["current"]["temp"]'
    edit = {"path": "skill.py", "old": OLD, "new": new}
    model.calls(("test", {"code": test}), ("edit", edit), ("submit", {"cause": "It moved."}))
    (proposal,) = host.site.json("replay", "--enqueue")["proposals"]
    assert "reply = {'current': {'temp': 3}, 'api_key': '(masked)'}" in model.prompts[0]
    assert (*ruling(proposal), proposal["values_from"]) == ("pass", "reproduced", ["host", "model"])
    assert [it["role"] for it in proposal["cases"]] == ["reproduces", "ordinary"]


def test_a_bundle_carries_the_capture_to_another_machine(host):
    fail(host)
    (proposal,) = host.site.json("replay", "--enqueue")["proposals"]
    host.site.json("bundle", proposal["incident"], "--output", "it.json")
    host.site.write("skill.py", "")
    host.site.configure(log=[])
    (again,) = host.site.json("replay", "it.json")["proposals"]
    assert (again["proof"], again["content"]) == ("reproduced", proposal["content"])


@pytest.mark.parametrize(
    "replies", ["{'error': {'temp': 3}}", "{'inside': {'temp': 3}, 'outside': {'temp': 1}}"]
)
def test_no_rule_follows_a_key_into_an_error_or_one_of_two_places(host, replies):
    fail(host, replies=replies)
    assert host.site.json("replay")["proposals"] == []


REPORTER = """
    from urllib.parse import urlparse

    class Reporter:
        def __init__(self, hub):
            self.hub, self.muted, self.sender = hub, True, None

        def warmth(self):
            return f"{float(self.hub.data['temp']):.1f} C"

        def title(self, part):
            return part.label * 2

        def send(self, text):
            self.sender.send(text)

        def site(self, match):
            return urlparse(match[0]).netloc
"""


@pytest.mark.parametrize(
    ("call", "line", "draft", "expected"),
    [
        ("warmth", 'return f"', "if str(self.hub.data['temp']).isalpha(): return 'off'", "pass"),
        ("warmth", 'return f"', "if str(self.hub.data['temp']).isalnum(): return 'off'", UNPROVEN),
        ("title, hub", "return part", "if not hasattr(part, 'label'): return 'plain'", "pass"),
        ("title, hub", "return part", "if hasattr(part, 'data'): return 'plain'", UNPROVEN),
        ("send, 'hi'", "self.sender.send", "if self.muted: return", "no-good-case"),
        ("send, 'hi'", "self.sender.send", "if self.muted or self.hub: return", UNPROVEN),
        ("send, 'hi'", "self.sender.send", "if __name__: return", UNPROVEN),
    ],
)
def test_a_guard_is_tried_on_other_values_within_the_objects(host, call, line, draft, expected):
    hub = "import skill, types\nhub = types.SimpleNamespace(data={'temp': 'unavailable'})\n"
    host.run(f"{hub}call(skill.Reporter(hub).{call})", REPORTER)
    condition, _, then = draft.rpartition(": ")
    verdict = host.check(line, f"{condition}:\n            {then}\n        {line}")
    assert [it["rule"] for it in verdict["findings"]] == [expected] * (expected != "pass")
    assert verdict["proof"] == ("loads" if expected == UNPROVEN else "reproduced")


def test_a_handler_is_reproduced_but_does_not_pass_without_a_good_case(host):
    host.run("import re, skill\ncall(skill.Reporter(0).site, re.match('.*', '//[x'))", REPORTER)
    work = "return urlparse(match[0]).netloc"
    draft = f"try:\n            {work}\n        except ValueError:\n            return match[0][2:]"
    verdict = host.check(work, draft)
    assert ruling(verdict) == ("caution", "reproduced")
    assert "no-good-case" in [it["rule"] for it in verdict["findings"]]


def test_an_idle_draft_is_rejected_on_an_error_that_came_from_the_network(host):
    skill = "from urllib.request import urlopen\ndef size(url):\n    return urlopen(url).length\n"
    host.run("import skill\ncall(skill.size, serve(404))", skill)
    assert host.check("    return", "    _seen = True\n    return")["verdict"] == "reject"


@pytest.mark.parametrize(
    ("row", "guard"),
    [("Oslo;;Norway;3", "not line.split(';')[1]"), ("Oslo;²;Norway;3", "not line.isascii()")],
)
def test_a_guard_is_tried_on_a_text_without_its_oddity(host, row, guard):
    skill = """
        import re
        def handle(line):
            return int(re.fullmatch("[A-Z][a-z]+;(.*);[A-Z][a-z]+;.", line)[1]) + 1
    """
    host.run(f"import skill\ncall(skill.handle, {row!r})", skill)
    verdict = host.check("    return", f"    if {guard}:\n        return 'unknown'\n    return")
    assert verdict["proof"] == "reproduced", why(verdict)
