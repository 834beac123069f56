"""The first schema."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, String, Text

revision = "0001"
down_revision = None

_COUNT = BigInteger().with_variant(Integer, "sqlite")
_REFUSAL = "'the audit trail is append-only'"
_ABORT = f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
_APPEND_ONLY = {
    "sqlite": (
        f"CREATE TRIGGER trail_no_update BEFORE UPDATE ON trail {_ABORT}",
        f"CREATE TRIGGER trail_no_delete BEFORE DELETE ON trail {_ABORT}",
        # REPLACE removes a row without firing the trigger on DELETE.
        (
            "CREATE TRIGGER trail_no_replace BEFORE INSERT ON trail"
            f" WHEN NEW.id IN (SELECT id FROM trail) {_ABORT}"
        ),
    ),
    "postgresql": (
        (
            "CREATE FUNCTION trail_refuse() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE EXCEPTION {_REFUSAL}; END $$"
        ),
        (
            "CREATE TRIGGER trail_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON trail"
            " FOR EACH STATEMENT EXECUTE FUNCTION trail_refuse()"
        ),
    ),
}


def upgrade() -> None:
    op.create_table("named_values", Column("name", String, primary_key=True), Column("value", JSON))
    for table, key in (("cursors", "log"), ("calls", "file")):
        op.create_table(
            table, Column(key, String, primary_key=True), Column("body", JSON, nullable=False)
        )
    op.create_table(
        "tickets",
        Column("id", String, primary_key=True),
        Column("state", String, nullable=False, index=True),
        Column("body", JSON, nullable=False),
        Column("updated", Double, nullable=False),
    )
    op.create_table(
        "proposals",
        Column("id", String, primary_key=True),
        Column("state", String, nullable=False, index=True),
        Column("note", Text, nullable=False),
        *(Column(name, JSON, nullable=False) for name in ("fix", "journal", "observed")),
        Column("created", Double, nullable=False),
    )
    op.create_table(
        "versions",
        Column("id", _COUNT, primary_key=True),
        Column("file", String, nullable=False, index=True),
        Column("sha256", String, nullable=False),
        Column("text", Text),
        Column("seen", Double, nullable=False),
    )
    op.create_table(
        "spending",
        Column("id", _COUNT, primary_key=True),
        Column("time", Double, nullable=False, index=True),
        Column("budget", String, nullable=False, index=True),
        *(Column(name, _COUNT, nullable=False) for name in ("calls", "tokens")),
        *(Column(name, Double, nullable=False) for name in ("usd", "sandbox_s")),
        Column("renewed", Boolean, nullable=False),
    )
    op.create_table(
        "trail",
        Column("id", _COUNT, primary_key=True),
        Column("time", Double, nullable=False, index=True),
        Column("event", String, nullable=False, index=True),
        Column("detail", Text, nullable=False),
        Column("actor", String, nullable=False),
        *(Column(name, String, index=True) for name in ("incident", "proposal", "correlation_id")),
        Column("file", String),
        Column("facts", JSON, nullable=False),
    )
    for statement in _APPEND_ONLY[op.get_context().dialect.name]:
        op.execute(statement)
    op.create_table(
        "traffic",
        Column("file", String, primary_key=True),
        Column("start", Double, primary_key=True),
        Column("body", JSON, nullable=False),
    )
    op.create_table(
        "occurrences",
        Column("incident", String, primary_key=True),
        Column("start", Double, primary_key=True),
        Column("count", _COUNT, nullable=False),
    )
