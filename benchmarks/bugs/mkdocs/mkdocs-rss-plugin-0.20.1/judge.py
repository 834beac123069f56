from hosting import site

PAGE = "# Harvest\n\nApples are ripe.\n"
FEED = "feed_rss_created.xml"
built = site(PAGE, "rss", enabled=False, match_path="index.*")
assert "Apples are ripe." in built["index.html"] and "Harvest" not in built.get(FEED, "")
assert "Harvest" in site(PAGE, "rss", match_path="index.*")[FEED]
assert "Harvest" not in site(PAGE, "rss", match_path="blog/.*")[FEED]
