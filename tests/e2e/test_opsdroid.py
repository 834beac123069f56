"""The whole loop beside a real opsdroid."""

import json

import pytest

from tests.support.site import PATIENCE_S, until

FILE = "shares/__init__.py"
SKILL = '''from opsdroid.matchers import match_regex
from opsdroid.skill import Skill


class Shares(Skill):
    @match_regex(r"share (?P<total>\\d+) (?P<people>\\d+)")
    async def share(self, message):
        """With no people the share is 0."""
        total, people = map(int, message.regex.groups())
        await message.respond(f"each gets {total // people}")
'''
GUARDED = SKILL.replace("// people", "// people if people else 0")
CONFIG = """
welcome-message: false
module-path: {folder}
logging: {{path: false, console: true}}
web: {{host: 127.0.0.1, port: 8080}}
connectors:
  websocket: {{max-connections: 100}}
skills:
  shares: {{path: {folder}/skills/shares}}
"""
URL = "http://127.0.0.1:8080/connector/websocket"
SAY = """
import asyncio, sys, aiohttp

async def say(url, text):
    async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
        await socket.send_str(text)
        print(await socket.receive_str(), end="")

asyncio.run(say(*sys.argv[1:]))
"""


@pytest.fixture
def say(site, namespace, opsdroid_python):
    """Start opsdroid, and give a function that sends it a message and returns its answer."""
    (site.folder / "configuration.yaml").write_text(CONFIG.format(folder=site.folder))
    site.write(FILE, SKILL)
    argv = [opsdroid_python.with_name("opsdroid"), "start", "-f", "configuration.yaml"]
    site.configure(reload=namespace.serve("opsdroid", argv, site.log).as_reload)

    def open_socket():
        status, text = namespace.fetch(URL, "{}")
        return status == 200 and json.loads(text)["socket"]

    def say(text):
        socket = until(open_socket, every_s=0.5)
        return namespace.run([opsdroid_python, "-c", SAY, f"{URL}/{socket}", text])

    return say


def test_a_crash_in_the_copy_is_fixed_in_the_original_and_restarted(
    site, say, model, opsdroid_python
):
    site.configure(host="opsdroid", host_python=str(opsdroid_python))
    site.configure(limits={"time_s": PATIENCE_S})  # Each sandbox job imports the host.
    site.use(model)
    site.watch()

    model.fix(GUARDED)
    assert say("share 6 3") == "each gets 2"
    assert "error" in say("share 6 0")
    (proposal,) = until(site.pending)
    (incident,) = site.incidents()
    assert (incident["file"], incident["line"], proposal["proof"]) == (FILE, 10, "loads")

    site.json("approve", proposal["id"])
    assert (say("share 6 0"), say("share 6 3")) == ("each gets 0", "each gets 2")
    # opsdroid logs no successes.
    assert site.end_probation(proposal["id"], once_seen=["loaded"]) == "unverified"
