"""Ask Datasette for pages of the database `data`. It prints the traceback of a failure itself."""

import asyncio
import sqlite3
from contextlib import closing

from datasette.app import Datasette


def create(script):
    with closing(sqlite3.connect("data.db")) as database:
        database.executescript(script)


def get(path):
    return asyncio.run(Datasette(["data.db"]).client.get(path))


def text(path):
    """Require the request to succeed, and return the reply's body."""
    reply = get(path)
    assert reply.status_code == 200, reply.text
    return reply.text
