from hosting import log
from inputs import page, silent_port

print(log(page(silent_port), "rss"))
