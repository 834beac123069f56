"""A small music library, and the `beet` command on it."""

import json
import multiprocessing
import os
import sqlite3
import tempfile
import wave
from pathlib import Path

from mediafile import MediaFile


def main(arguments):
    from beets import ui  # Some releases read their settings as they are imported.

    ui.main(arguments)


class Library:
    def __init__(self, plugin, **settings):
        self.home = Path(tempfile.mkdtemp(dir=Path.home()))
        self.incoming = self.home / "incoming"
        self.incoming.mkdir()
        usual = {
            "plugins": [plugin],
            "directory": str(self.home / "music"),
            "threaded": False,
            "ui": {"color": False},
            "musicbrainz": {"enabled": False},
            "match": {"strong_rec_thresh": 1.0},
        }
        importing = {"quiet": True, "quiet_fallback": "asis"} | settings.pop("importing", {})
        settings = usual | settings | {"import": importing}
        (self.home / "config.yaml").write_text(json.dumps(settings))

    def add_file(self, name, **tags):
        path = self.incoming / f"{name}.wav"
        with wave.open(str(path), "wb") as audio:
            audio.setparams((1, 2, 8000, 0, "NONE", ""))
            audio.writeframes(bytes(16000))
        tagged = MediaFile(str(path))
        tagged.update(tags)
        tagged.save()
        return path

    def add_album(self):
        return [
            self.add_file(title, title=title, track=number, artist="The Tides", album="Harbour")
            for number, title in enumerate(["Ebb", "Flow"], 1)
        ]

    def beet(self, *arguments):
        """Run the command in a process of its own, and return whether it succeeded."""
        os.environ["BEETSDIR"] = str(self.home)
        process = multiprocessing.Process(target=main, args=(["-vv", *arguments],))
        process.start()
        process.join()
        return process.exitcode == 0

    def take_in(self, *flags):
        return self.beet("import", *flags, str(self.incoming))

    def rows(self, query):
        return sqlite3.connect(self.home / "library.db").execute(query).fetchall()
