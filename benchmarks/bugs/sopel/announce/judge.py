from rig import Bot

CHANNELS = ["#a", "#b", "#c", "#d", "#e"]


def targets(nick):
    said = bot.hear(f":{nick}!{nick}@example PRIVMSG #a :.announce Back at noon")
    assert not any("Unexpected" in line for line in said), said
    return [line.split()[1].split(",") for line in said if line.endswith("Back at noon")]


bot = Bot("announce")
bot.join(*CHANNELS)
assert sorted(targets("ann")) == [[channel] for channel in CHANNELS]
assert targets("bob") == []

bot.hear(":irc.example 005 Sopel TARGMAX=PRIVMSG:2 :are supported by this server")
groups = targets("ann")
assert sorted(map(len, groups)) == [1, 2, 2], groups
assert sorted(channel for group in groups for channel in group) == CHANNELS
