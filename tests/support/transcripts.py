"""An agent's transcript on disk, in the file or the SQLite store that the agent would write."""

import json
import sqlite3
import time
from itertools import count

import pytest
import zstandard

SCHEMAS = {
    "hermes": """
        CREATE TABLE sessions (id TEXT PRIMARY KEY, cwd TEXT, tool_call_count INTEGER);
        CREATE TABLE messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT,
            tool_call_id TEXT, tool_calls TEXT, timestamp REAL);""",
    "openclaw": """
        CREATE TABLE transcript_events (
            session_id TEXT, seq INTEGER, event_json TEXT, created_at INTEGER, event_zstd BLOB,
            PRIMARY KEY (session_id, seq));""",
    "opencode": """
        CREATE TABLE session (id TEXT PRIMARY KEY, directory TEXT);
        CREATE TABLE message (id TEXT PRIMARY KEY, data TEXT);
        CREATE TABLE part (
            id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created INTEGER,
            data TEXT);""",
}
_numbers = count(1)


class Transcript:
    """Like the agents, it keeps a store's connection open, with a write-ahead log."""

    def __init__(self, folder, host, journal="wal"):
        self.host = host
        self.path = folder / ("store.db" if host in SCHEMAS else "session.jsonl")
        self.db = None
        if host in SCHEMAS:
            self.db = sqlite3.connect(self.path, isolation_level=None, timeout=0)
            self.db.executescript(f"PRAGMA journal_mode={journal}; PRAGMA synchronous=off;")
            self.db.executescript(SCHEMAS[host])
        else:
            self.path.touch()

    def add(self, *records, session="s1"):
        for record in records:
            if self.db:
                self._insert(record, session)
            else:
                with self.path.open("a") as file:
                    file.write(json.dumps(record) + "\n")

    def _insert(self, record, session):
        number, text = next(_numbers), json.dumps(record, separators=(",", ":"))
        now_ms = int(time.time() * 1000) + number  # No two rows are of one instant.
        if self.host == "hermes":
            calls = json.dumps(record["tool_calls"]) if "tool_calls" in record else None
            said = map(record.get, ("role", "content", "tool_call_id"))
            table, row = "messages", (None, session, *said, calls, now_ms / 1000)
        elif self.host == "openclaw":
            packed = zstandard.compress(text.encode()) if len(text) >= 1024 else None
            table = "transcript_events"
            row = (session, number, None if packed else text, now_ms, packed)
        else:
            table, row = "part", (f"prt_{number}", "m", session, now_ms, text)
        self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def close(self):
        if self.db:
            self.db.close()


@pytest.fixture
def make_transcript(tmp_path):
    """Give it a host's name."""
    made = []

    def make(host, **options):
        made.append(Transcript(tmp_path, host, **options))
        return made[-1]

    yield make
    for it in made:
        it.close()
