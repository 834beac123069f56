from hosting import log

print(log("# Harvest\n\nApples are ripe.\n", "rss", enabled=False, match_path="index.*"))
