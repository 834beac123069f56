"""The whole loop beside a real OpenVoiceOS: its bus, its core and a skill's launcher."""

import json
import uuid

import pytest

from tests.support.site import PATIENCE_S, until

FILE = "shares/__init__.py"
SKILL = '''from ovos_workshop.decorators import intent_handler
from ovos_workshop.skills import OVOSSkill


class Shares(OVOSSkill):
    @intent_handler("share.intent")
    def share(self, message):
        """With no people the share is 0."""
        total, people = int(message.data["total"]), int(message.data["people"])
        self.speak(f"each gets {total // people}")
'''
GUARDED = SKILL.replace("// people", "// people if people else 0")
NOWHERE = "http://127.0.0.1:9"
CONFIG = {
    "intents": {"pipeline": ["ovos-padacioso-pipeline-plugin-medium"]},
    "network_tests": {
        **dict.fromkeys(("dns_primary", "dns_secondary"), "127.0.0.1"),
        **dict.fromkeys(("ip_url", "web_url", "web_url_secondary", "captive_portal_url"), NOWHERE),
    },
}
# When a client leaves during a broadcast, the bus drops the sender, which is then away for five
# seconds. What is said meanwhile is lost, so silence counts as no answer and the words are said
# again. The turn's id keeps a late answer from being taken for that of the next words.
SAY = """
import contextlib, json, sys, websocket

text, turn = sys.argv[1:]
heard = {"utterances": [text], "lang": "en-US"}
said = {"type": "recognizer_loop:utterance", "data": heard, "context": {"turn": turn}}
with contextlib.suppress(websocket.WebSocketException, OSError):
    bus = websocket.create_connection("ws://127.0.0.1:8181/core", timeout=10)
    bus.send(json.dumps(said))
    for message in map(json.loads, iter(bus.recv, "")):
        is_ours = message["context"].get("turn") == turn
        if is_ours and message["type"] in ("speak", "complete_intent_failure"):
            print(message["data"].get("utterance", ""), end="")
            break
"""


@pytest.fixture
def say(site, namespace, ovos_python):
    """Start OVOS, and give a function that says something until a skill answers it."""
    config = site.folder / ".config/mycroft/mycroft.conf"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps(CONFIG))
    site.write(FILE, SKILL)
    site.write("shares/locale/en-us/share.intent", "share {total} among {people}\n")
    namespace.serve("bus", [ovos_python.with_name("ovos-messagebus")])
    until(lambda: namespace.fetch("http://127.0.0.1:8181")[0], every_s=0.5)
    namespace.serve("core", [ovos_python, "-m", "ovos_core", "--disable-installer"])
    until(lambda: "ovos-core is ready" in (site.folder / "core.out").read_text())
    launcher = [
        ovos_python.with_name("ovos-skill-launcher"),
        "shares.tests",
        site.skills / "shares",
    ]
    service = namespace.serve("launcher", launcher, site.log)
    site.configure(reload=service.as_reload)

    def say(text):
        until(lambda: site.log.read_text().count("loaded successfully") >= service.starts)
        speaking = [ovos_python, "-c", SAY, text, uuid.uuid4().hex]
        return until(lambda: namespace.run(speaking), every_s=0.5)

    return say


def test_a_crash_is_fixed_and_the_launcher_restarted(site, say, model, ovos_python):
    site.configure(host="ovos", host_python=str(ovos_python))
    site.configure(limits={"time_s": PATIENCE_S})  # Each sandbox job imports the host.
    site.use(model)
    site.watch()

    model.fix(GUARDED)
    assert say("share 6 among 3") == "each gets 2"
    assert "error" in say("share 6 among 0")
    (proposal,) = until(site.pending)
    (incident,) = site.incidents()
    assert (incident["file"], incident["line"], proposal["proof"]) == (FILE, 10, "loads")

    site.json("approve", proposal["id"])
    assert (say("share 6 among 0"), say("share 6 among 3")) == ("each gets 0", "each gets 2")
    # OVOS logs no successes.
    assert site.end_probation(proposal["id"], once_seen=["loaded"]) == "unverified"
