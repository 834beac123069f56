from inputs import bot
from rig import ask

reply = ask(bot, "!flows list")
assert "Computer says" not in reply and "None" not in reply.split(), reply
assert all(it in reply for it in ("harvest", "prune", "water", "Pick the pears.", "Fill the can."))
