"""An errbot with the backend that errbot offers for tests. It logs to stdout."""

import logging
from pathlib import Path

from errbot.backends.test import TestBot


def write(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        Path(folder, name).write_text(text)


def manifest(name):
    return f"[Core]\nName = {name}\nModule = {name.lower()}\n"


def start(core_plugin, plugins=None):
    """Start a bot with this core plugin, and with the plugins in a folder."""
    settings = {
        "CORE_PLUGINS": (core_plugin, "Utils"),
        "AUTOINSTALL_DEPS": False,
        "BOT_ASYNC": False,
    }
    bot = TestBot(plugins and str(Path(plugins).resolve()), logging.INFO, settings)
    # Leave only the handlers that errbot's own start adds.
    logging.getLogger().handlers.clear()
    bot.start(timeout=30)
    return bot


def ask(bot, command):
    """Return all the replies to a command. The bot serves one command at a time."""
    bot.push_message(command)
    bot.push_message("!echo over")
    return "\n".join(iter(lambda: bot.pop_message(timeout=30), "over"))
