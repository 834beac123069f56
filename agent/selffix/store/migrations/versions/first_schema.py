"""The first schema."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, String, Text

revision = "0001"
down_revision = None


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
        Column("id", Integer, primary_key=True),
        Column("file", String, nullable=False, index=True),
        Column("sha256", String, nullable=False),
        Column("text", Text),
        Column("seen", Double, nullable=False),
    )
    op.create_table(
        "spending",
        Column("id", Integer, primary_key=True),
        Column("time", Double, nullable=False, index=True),
        Column("budget", String, nullable=False, index=True),
        *(Column(name, Integer, nullable=False) for name in ("calls", "tokens")),
        *(Column(name, Double, nullable=False) for name in ("usd", "sandbox_s")),
        Column("renewed", Boolean, nullable=False),
    )
    op.create_table(
        "trail",
        Column("id", Integer, primary_key=True),
        Column("time", Double, nullable=False, index=True),
        Column("event", String, nullable=False, index=True),
        Column("detail", Text, nullable=False),
        Column("actor", String, nullable=False),
        *(Column(name, String, index=True) for name in ("incident", "proposal")),
        *(Column(name, String) for name in ("file", "correlation_id")),
        Column("facts", JSON, nullable=False),
    )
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
        Column("count", Integer, nullable=False),
    )
