from beets import config
from beetsplug.listenbrainz import ListenBrainzPlugin
from scene import listen

config["listenbrainz"].set({"token": "dummy", "username": "ann"})
listens = [listen("Ebb", "mapped"), listen("Flow"), listen("Neap", "other")]
ebb, flow, neap = ListenBrainzPlugin().get_tracks_from_listens(listens)

assert [it["name"] for it in (ebb, flow, neap)] == ["Ebb", "Flow", "Neap"]
assert ebb["mbid"] in (None, "mapped")
assert flow["mbid"] == "searched"
assert neap["mbid"] in (None, "other")
assert ebb["release_mbid"] == "r1"
