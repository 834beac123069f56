from beets import config
from beetsplug.lyrics import LyricsPlugin

config["lyrics"]["sources"] = ["genius", "musixmatch", "tekstowo"]
assert [type(backend).__name__ for backend in LyricsPlugin().backends] == ["MusiXmatch"]
