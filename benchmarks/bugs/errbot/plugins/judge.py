from inputs import bot, publish
from rig import ask

assert ask(bot, "!fruit") == "plums"
publish("pears")
reply = ask(bot, "!repos update all")
assert "Computer says" not in reply and "Done." in reply, reply
assert "plugin Utils" not in reply, reply
assert ask(bot, "!fruit") == "pears", "the updated plugin was not reloaded"
