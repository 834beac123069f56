from inputs import bot
from rig import ask

ask(bot, "!flows list")
