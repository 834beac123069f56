"""A Sopel bot with one plugin, whose connection is the one that Sopel offers for tests."""

import threading
from pathlib import Path

from sopel import bot, config, logger, plugins
from sopel.tests.mocks import MockIRCBackend


class Bot:
    def __init__(self, plugin, settings=""):
        path = Path.home() / "default.cfg"
        core = "[core]\nnick = Sopel\nowner = ann\nhost = irc.example\nflood_burst_lines = 99\n"
        path.write_text(core + settings)
        settings = config.Config(str(path))
        logger.setup_logging(settings)
        self.sopel = bot.Sopel(settings)
        self.sopel.backend = MockIRCBackend(self.sopel)
        self.sopel.backend.connected = True
        usable = plugins.get_usable_plugins(settings)
        for name in ("coretasks", plugin):
            handler = usable[name][0]
            handler.load()
            handler.setup(self.sopel)
            handler.register(self.sopel)

    def join(self, *channels):
        for channel in channels:
            self.hear(f":Sopel!bot@example JOIN {channel}")
            self.hear(f":irc.example 353 Sopel = {channel} :@Sopel ann bob")

    def hear(self, line):
        """Return the lines that the bot sends in answer."""
        before = set(threading.enumerate())
        self.sopel.backend.clear_message_sent()
        self.sopel.on_message(line)
        for thread in set(threading.enumerate()) - before:
            thread.join()
        return [sent.decode().strip() for sent in self.sopel.backend.message_sent]
