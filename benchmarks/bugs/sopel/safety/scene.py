from fake_web import serve
from rig import Bot

serve({"hosts": "0.0.0.0 bad.example\n"})
bot = Bot("safety", "[safety]\ndefault_mode = local\n")
bot.join("#one")


def post(text):
    return bot.hear(f":bob!bob@example PRIVMSG #one :{text}")
