"""The whole loop beside a real errbot, with the reload command of its page in the manual."""

import os
import re
import tomllib

import pytest

from tests.support import ROOT
from tests.support.site import PATIENCE_S, until

FILE = "shares/shares.py"
PLUGIN = '''from errbot import BotPlugin, botcmd


class Shares(BotPlugin):
    @botcmd
    def share(self, msg, args):
        """With no people the share is 0."""
        total, people = map(int, args.split())
        return f"each gets {total // people}"
'''
UNPARSABLE = PLUGIN.replace("args):", "args)")
# It passes every check, yet reads an option that the live plugin does not have.
FAILS_LIVE = PLUGIN.replace("// people", "// people if people else self.config['nobody']")
GUARDED = PLUGIN.replace("// people", "// people if people else 0")

CONFIG = """
import logging

BACKEND = "Text"
BOT_DATA_DIR = "{folder}/data"
BOT_EXTRA_PLUGIN_DIR = "{folder}/skills"
BOT_LOG_FILE = "{folder}/host.log"
BOT_LOG_LEVEL = logging.INFO
BOT_ADMINS = ("@admin",)
BOT_IDENTITY = {{}}
AUTOINSTALL_DEPS = False
BOT_PLUGIN_INDEXES = ()
CORE_PLUGINS = ("ACLs", "Plugins", "CommandNotFoundFilter")
"""
ANSWER = re.compile(r"each gets \d+|Computer says nooo|Plugin \w+ reloaded|Command .* not found")


@pytest.fixture
def say(site, errbot_python):
    """Start errbot, and give a function that sends it a message and returns its answer."""
    (site.folder / "data").mkdir()
    (site.folder / "config.py").write_text(CONFIG.format(folder=site.folder))
    site.write("shares/shares.plug", "[Core]\nName = Splitter\nModule = shares\n")
    site.write(FILE, PLUGIN)
    os.mkfifo(site.folder / "errbot.in")
    with os.fdopen(os.open(site.folder / "errbot.in", os.O_RDWR), "wb", buffering=0) as pipe:
        argv = [errbot_python, "-u", "-m", "errbot.cli", "-c", "config.py"]
        site.start(argv, "errbot.out", stdin=pipe, env=os.environ | {"HOME": str(site.folder)})
        until(lambda: "Plugin activation done" in site.log.read_text())

        def answers():
            found = ANSWER.findall((site.folder / "errbot.out").read_text(errors="replace"))
            return [answer for answer in found if "reloaded" not in answer]

        def say(message):
            before = len(answers())
            pipe.write(f"{message}\n".encode())
            return until(lambda: answers()[before:])[0]

        yield say


def documented_reload():
    page = (ROOT / "docs/hosts.md").read_text().partition("## errbot")[2]
    return tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", page)[1])["reload"]


def approve_next(site):
    (proposal,) = until(site.pending)
    site.json("approve", proposal["id"])
    return proposal["id"]


def test_fixes_heal_the_plugin_and_one_that_fails_live_is_rolled_back(
    site, say, model, errbot_python
):
    site.configure(host="errbot", host_python=str(errbot_python), reload=documented_reload())
    site.configure(limits={"time_s": PATIENCE_S})  # Each sandbox job imports the host.
    site.use(model)
    site.watch()

    model.fix(PLUGIN)
    site.write(FILE, UNPARSABLE)
    assert say("!plugin reload Splitter") == "Computer says nooo"
    first = approve_next(site)
    assert say("!share 6 3") == "each gets 2"
    assert site.end_probation(first, once_seen=["loaded"]) == "healed"

    model.fix(FAILS_LIVE)
    model.fix(GUARDED)
    assert say("!share 6 0") == "Computer says nooo"
    second = approve_next(site)
    assert site.read(FILE) == FAILS_LIVE
    assert say("!share 6 0") == "Computer says nooo"
    until(lambda: site.state(second) == "rolled-back")
    assert "TypeError" in site.json("show", second)["note"]
    assert site.read(FILE) == PLUGIN
    until(lambda: site.log.read_text().count("Checking Shares for webhooks") == 4)
    assert say("!share 6 3") == "each gets 2"
    assert say("!share 6 0") == "Computer says nooo"
    assert site.log.read_text().rstrip().endswith("division or modulo by zero")

    third = approve_next(site)
    assert say("!share 6 0") == "each gets 0"
    # errbot logs no successes.
    assert site.end_probation(third, once_seen=["loaded"]) == "unverified"
