import sqlite3
from contextlib import closing

import pytest

from selffix.store import Store


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE trail SET actor = 'nobody'",
        "DELETE FROM trail",
        "REPLACE INTO trail SELECT * FROM trail",
    ],
)
def test_the_database_itself_refuses_to_rewrite_the_trail(tmp_path, statement):
    store = Store(tmp_path)
    with store.write() as ledger:
        ledger.trail.add("paused", actor="root")

    refused = pytest.raises(sqlite3.IntegrityError, match="append-only")
    with closing(sqlite3.connect(store.path, isolation_level=None)) as db, refused:
        db.execute(statement)

    with store.write() as ledger:
        ledger.trail.add("resumed", actor="root")
        kept = [(entry.event, entry.actor) for entry in ledger.trail.after(0)]
    assert kept == [("paused", "root"), ("resumed", "root")]
