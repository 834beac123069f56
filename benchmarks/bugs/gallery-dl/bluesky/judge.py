from hosting import files
from inputs import DELETED, URL, feed, post, quoted


def pictures(*posts):
    return [it.split("cid=")[1] for it in files(URL, feed(*posts), "-o", "quoted=true")]


blocked = {
    "$type": "app.bsky.embed.record#viewBlocked",
    "uri": DELETED["uri"],
    "blocked": True,
    "author": {"did": "did:plc:bo"},
}
assert pictures(post("pear", DELETED), post("plum")) == ["pear", "plum"]
assert pictures(post("pear", blocked), post("plum")) == ["pear", "plum"]
assert pictures(post("pear", quoted("fig")), post("plum")) == ["pear", "fig", "plum"]
