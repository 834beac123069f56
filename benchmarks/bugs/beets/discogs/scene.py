"""An import that looks an album up on Discogs."""

from fake_web import serve
from rig import Library


def release(number, formats):
    return {
        "id": number,
        "title": "Harbour",
        "year": 2001,
        "uri": f"https://www.discogs.com/release/{number}-Harbour",
        "artists": [{"id": 5, "name": "The Tides", "join": "", "anv": "", "role": ""}],
        "labels": [{"id": 9, "name": "Quay", "catno": "Q1"}],
        "formats": formats,
        "tracklist": [
            {"position": str(n), "title": title, "duration": "0:01", "type_": "track"}
            for n, title in enumerate(["Ebb", "Flow"], 1)
        ],
    }


def import_with(hits, releases):
    results = [{"id": it, "type": "release", "title": "The Tides - Harbour"} for it in hits]
    found = {"pagination": {"pages": 1, "items": len(hits)}, "results": results}
    serve({"/database/search": found} | {f"/releases/{it['id']}": it for it in releases})
    library = Library("discogs", discogs={"user_token": "dummy"})
    library.add_album()
    return library.take_in(), library
