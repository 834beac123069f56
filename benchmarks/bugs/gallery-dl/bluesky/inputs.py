URL = "https://bsky.app/profile/did:plc:ann/posts"
DELETED = {
    "$type": "app.bsky.embed.record#viewNotFound",
    "uri": "at://did:plc:bo/app.bsky.feed.post/gone",
    "notFound": True,
}


def post(name, quote=None):
    """A post with one picture."""
    images = {"images": [{"alt": "", "image": {"ref": {"$link": name}, "mimeType": "image/png"}}]}
    view = {
        "uri": f"at://did:plc:ann/app.bsky.feed.post/{name}",
        "author": {"did": "did:plc:ann", "handle": "ann.example.org"},
        "record": {"text": name, "createdAt": "2024-03-04T05:06:07.000Z", "embed": images},
    }
    if quote:
        view["record"]["embed"] = {"media": images, "record": {"record": {"uri": quote["uri"]}}}
        view["embed"] = {
            "$type": "app.bsky.embed.recordWithMedia#view",
            "record": {"record": quote},
        }
    return view


def quoted(name):
    view = post(name)
    view["value"] = view.pop("record")
    return view | {"$type": "app.bsky.embed.record#viewRecord"}


def feed(*posts):
    return {"getAuthorFeed": {"feed": [{"post": it} for it in posts]}, "plc.": {"service": []}}
