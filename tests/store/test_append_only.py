import pytest

from selffix.core.errors import UnavailableError

OWN = {"sqlite": "REPLACE INTO trail SELECT * FROM trail", "postgresql": "TRUNCATE trail"}


def test_the_database_itself_refuses_to_rewrite_the_trail(store):
    with store.write() as tx:
        tx.trail.add("paused", actor="root")
        own = OWN[tx.db.dialect.name]

    for statement in ("UPDATE trail SET actor = 'nobody'", "DELETE FROM trail", own):
        with pytest.raises(UnavailableError, match="append-only"), store.write() as tx:
            tx.db.exec_driver_sql(statement)

    with store.write() as tx:
        tx.trail.add("resumed", actor="root")
        kept = [(entry.event, entry.actor) for entry in tx.trail.after(0)]
    assert kept == [("paused", "root"), ("resumed", "root")]
