import socket
from pathlib import Path

import aiohttp
from opsdroid.cli.utils import configure_lang
from opsdroid.core import OpsDroid
from opsdroid.logging import configure_logging

SENDER = {"message_id": 2, "from": {"id": 7, "username": "ann"}, "chat": {"id": 7}}
REPLY = {"reply_to_message": {"message_id": 1, "text": "Any fruit?"}}
ANIMATION = {"animation": {"file_id": "a1", "mime_type": "video/mp4", "duration": 2}}
SKILL = """\
from opsdroid.matchers import match_always


@match_always
async def note(opsdroid, config, event):
    if getattr(event, "user", None):
        opsdroid.config["seen"].append(event)
"""


def deliver(*messages):
    """Post each message to the bot's webhook. Return the statuses, and what a skill has seen."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    Path("note.py").write_text(SKILL)
    # Without a base-url, the connector does not call Telegram.
    config = {
        "web": {"host": "127.0.0.1", "port": port},
        "connectors": {"telegram": {"token": "dummy"}},
        "skills": {"note": {"path": str(Path("note.py").resolve())}},
        "seen": [],
    }
    configure_lang(config)
    configure_logging({"console": True, "path": False})
    with OpsDroid(config=config) as bot:
        return bot.eventloop.run_until_complete(_post(bot, port, messages)), config["seen"]


async def _post(bot, port, messages):
    await bot.load()
    (connector,) = bot.connectors
    await connector.connect()
    await bot.web_server.start()
    url, statuses = f"http://127.0.0.1:{port}{connector.webhook_endpoint}", []
    async with aiohttp.ClientSession() as session:
        for number, message in enumerate(messages):
            update = {"update_id": number, "message": SENDER | message}
            statuses.append((await session.post(url, json=update)).status)
    await bot.web_server.stop()
    return statuses
