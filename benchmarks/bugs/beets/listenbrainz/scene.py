import musicbrainzngs

FOUND = {"recording-count": "1", "recording-list": [{"id": "searched"}]}
musicbrainzngs.search_recordings = lambda **query: FOUND


def listen(title, recording=None):
    known = {"mbid_mapping": {"recording_mbid": recording, "release_mbid": "r1"}}
    about = {"track_name": title, "artist_name": "The Tides", "release_name": "Harbour"}
    return {"listened_at": 1700000000, "track_metadata": about | (known if recording else {})}
