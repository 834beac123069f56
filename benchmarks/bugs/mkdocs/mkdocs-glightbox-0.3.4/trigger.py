from hosting import log

print(log("# Trip\n\n![](https://example.org/lake.png)\n", "glightbox", auto_caption=True))
