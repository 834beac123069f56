from rig import Bot

bot = Bot("announce")
bot.join("#one", "#two")
bot.hear(":ann!ann@example PRIVMSG #one :.announce Back at noon")
