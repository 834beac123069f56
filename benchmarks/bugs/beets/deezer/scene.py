from fake_web import serve
from rig import Library

ARTIST = {"id": 5, "name": "The Tides"}
ALBUM = {
    "title": "Harbour",
    "artist": ARTIST,
    "contributors": [ARTIST],
    "release_date": "2001-02-03",
    "record_type": "album",
    "label": "Quay",
    "link": "https://deezer.example/album/77",
    "cover_xl": None,
}
TRACKS = [
    {"id": n, "title": title, "artist": ARTIST, "duration": 1, "link": "", "rank": 1}
    | {"track_position": n, "disk_number": 1}
    for n, title in enumerate(["Ebb", "Flow"], 1)
]
NO_DATA = {"error": {"type": "DataException", "message": "no data", "code": 800}}


def import_by(*ids):
    serve({"/album/77/tracks": {"data": TRACKS}, "/album/77": ALBUM, "deezer.com": NO_DATA})
    library = Library("deezer")
    library.add_album()
    return library.take_in(*(f"--search-id={it}" for it in ids)), library
