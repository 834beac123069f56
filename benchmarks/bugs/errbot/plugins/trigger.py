from inputs import bot, publish
from rig import ask

publish("pears")
ask(bot, "!repos update all")
