"""The last few versions of each skill file, so that there is a healthy one to go back to."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, func, select

from selffix.core.records.base import sha256
from selffix.core.records.changes import Change
from selffix.store.database import storable
from selffix.store.rows import Rows
from selffix.store.schema import versions
from selffix.store.tickets import Tickets
from selffix.store.values import Name

_KEPT_HEALTHY = 3


class Versions(Rows):
    """The scanned versions of each file by hash, with the text of the healthy ones."""

    def latest(self) -> dict[str, str]:
        """Return each file's hash when it was last scanned."""
        newest = select(func.max(versions.c.id)).group_by(versions.c.file)
        query = select(versions.c.file, versions.c.sha256).where(versions.c.id.in_(newest))
        return {row.file: row.sha256 for row in self.db.execute(query)}

    def add(self, file: str, digest: str, healthy_text: str | None) -> None:
        """Record a scanned version. Its text is kept only if it was never seen to fail."""
        mine = versions.c.file == file
        same = _version(file, digest)
        failed = self.db.scalar(select(versions.c.id).where(same & versions.c.text.is_(None)))
        row = self._row(file, digest, None if failed else healthy_text)
        id = self.db.scalar(versions.insert().values(row).returning(versions.c.id))
        self.db.execute(versions.delete().where(same & (versions.c.id != id)))
        healthy = select(versions.c.id).where(mine & versions.c.text.is_not(None))
        oldest_kept = self.db.scalar(
            healthy.order_by(versions.c.id.desc()).offset(_KEPT_HEALTHY - 1)
        )
        if oldest_kept:
            offered = [digest for name, digest in self._ways_back() if name == file]
            old = mine & (versions.c.id < oldest_kept) & versions.c.sha256.not_in(offered)
            self.db.execute(versions.delete().where(old))

    def add_first(self, scanned: Iterable[tuple[str, str, str | None]]) -> None:
        """As `add` for each of many files that have no version yet, and much more quickly."""
        if rows := [self._row(*it) for it in scanned]:
            self.db.execute(versions.insert(), rows)

    def _row(self, file: str, digest: str, text: str | None) -> dict[str, object]:
        exact = text if text is not None and storable(text) == text else None
        return {"file": file, "sha256": digest, "text": exact, "seen": self.now}

    def condemn(self, file: str, digest: str) -> None:
        """Mark a version as failing, by dropping its text."""
        self.db.execute(versions.update().where(_version(file, digest)).values(text=None))

    def last_healthy(self, file: str, other_than: str) -> str | None:
        """Return the newest healthy text of the file, other than this one."""
        others = (versions.c.file == file) & (versions.c.sha256 != sha256(other_than))
        query = select(versions.c.text).where(others & versions.c.text.is_not(None))
        text: str | None = self.db.scalar(query.order_by(versions.c.id.desc()))
        return text

    def text(self, file: str, digest: str) -> str | None:
        """Return a version's text, if it is healthy and still kept."""
        text: str | None = self.db.scalar(select(versions.c.text).where(_version(file, digest)))
        return text

    def changes(self) -> list[Change]:
        """List the latest change that someone else made to each file on probation."""
        return self._values.parsed(Name.CHANGES, list[Change]) or []

    def put_changes(self, changes: Iterable[Change]) -> None:
        """Replace the list of changes on probation."""
        self._values.put(Name.CHANGES, [change.model_dump() for change in changes])

    def prune(self, before: float, max_bytes: int) -> None:
        """Drop the versions seen before then, and the oldest while the texts are over the size.

        One that is current, or that is a way back, stays.
        """
        rows = self.db.execute(select(versions).order_by(versions.c.id)).all()
        current = {row.file: row.sha256 for row in rows}
        healthy = [row for row in rows if row.text is not None]
        earlier = {row.file: row.sha256 for row in healthy if row.sha256 != current[row.file]}
        needed = {*current.items(), *earlier.items(), *self._ways_back()}
        sizes = {row.id: len(row.text.encode()) for row in healthy}
        excess = sum(sizes.values()) - max_bytes
        for row in rows:
            too_much = excess > 0 and row.id in sizes
            if (row.file, row.sha256) not in needed and (row.seen < before or too_much):
                self.db.execute(versions.delete().where(versions.c.id == row.id))
                excess -= sizes.get(row.id, 0)

    def _ways_back(self) -> set[tuple[str, str]]:
        blamed = (ticket.change for ticket in Tickets(self.db, self.now).unsolved())
        return {(change.file, change.before) for change in (*self.changes(), *blamed) if change}


def _version(file: str, digest: str) -> ColumnElement[bool]:
    return (versions.c.file == file) & (versions.c.sha256 == digest)
