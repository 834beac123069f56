"""The tables. A change here needs a migration, and `REVISION` must name it."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)

REVISION = "0001"
metadata = MetaData()
_COUNT = BigInteger().with_variant(Integer, "sqlite")
"""SQLite's plain integer has 64 bits, and that of Postgres 32."""

values = Table(
    "named_values",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", JSON),
)
cursors = Table(
    "cursors",
    metadata,
    Column("log", String, primary_key=True),
    Column("body", JSON, nullable=False),
)
calls = Table(
    "calls",
    metadata,
    Column("file", String, primary_key=True),
    Column("body", JSON, nullable=False),
)
tickets = Table(
    "tickets",
    metadata,
    Column("id", String, primary_key=True),
    Column("state", String, nullable=False, index=True),
    Column("body", JSON, nullable=False),
    Column("updated", Double, nullable=False),
)
proposals = Table(
    "proposals",
    metadata,
    Column("id", String, primary_key=True),
    Column("state", String, nullable=False, index=True),
    Column("note", Text, nullable=False),
    Column("fix", JSON, nullable=False),
    Column("journal", JSON, nullable=False),
    Column("observed", JSON, nullable=False),
    Column("created", Double, nullable=False),
)
versions = Table(
    "versions",
    metadata,
    Column("id", _COUNT, primary_key=True),
    Column("file", String, nullable=False, index=True),
    Column("sha256", String, nullable=False),
    Column("text", Text),
    Column("seen", Double, nullable=False),
)
spending = Table(
    "spending",
    metadata,
    Column("id", _COUNT, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("budget", String, nullable=False, index=True),
    Column("calls", _COUNT, nullable=False),
    Column("tokens", _COUNT, nullable=False),
    Column("usd", Double, nullable=False),
    Column("sandbox_s", Double, nullable=False),
    Column("renewed", Boolean, nullable=False),
)
trail = Table(
    "trail",
    metadata,
    Column("id", _COUNT, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("event", String, nullable=False, index=True),
    Column("detail", Text, nullable=False),
    Column("actor", String, nullable=False),
    Column("incident", String, index=True),
    Column("proposal", String, index=True),
    Column("file", String),
    Column("correlation_id", String, index=True),
    Column("facts", JSON, nullable=False),
)
traffic = Table(
    "traffic",
    metadata,
    Column("file", String, primary_key=True),
    Column("start", Double, primary_key=True),
    Column("body", JSON, nullable=False),
)
occurrences = Table(
    "occurrences",
    metadata,
    Column("incident", String, primary_key=True),
    Column("start", Double, primary_key=True),
    Column("count", _COUNT, nullable=False),
)
