"""The last few versions of each skill file, so that there is a healthy one to go back to."""

from sqlalchemy import func, select

from selffix.records.base import sha256
from selffix.store.rows import Rows
from selffix.store.schema import versions

_KEPT_HEALTHY = 3


class Versions(Rows):
    def latest(self) -> dict[str, str]:
        """Each file's hash when it was last scanned."""
        newest = select(func.max(versions.c.id)).group_by(versions.c.file)
        query = select(versions.c.file, versions.c.sha256).where(versions.c.id.in_(newest))
        return {row.file: row.sha256 for row in self.db.execute(query)}

    def add(self, file: str, digest: str, healthy_text: str | None) -> None:
        """Only a healthy version's text is kept, and one that was seen to fail never is again."""
        mine = versions.c.file == file
        same = mine & (versions.c.sha256 == digest)
        failed = self.db.scalar(select(versions.c.id).where(same & versions.c.text.is_(None)))
        row = {"file": file, "sha256": digest, "text": None if failed else healthy_text}
        id = self.db.scalar(versions.insert().values(**row, seen=self.now).returning(versions.c.id))
        self.db.execute(versions.delete().where(same & (versions.c.id != id)))
        healthy = select(versions.c.id).where(mine & versions.c.text.is_not(None))
        oldest_kept = self.db.scalar(
            healthy.order_by(versions.c.id.desc()).offset(_KEPT_HEALTHY - 1)
        )
        self.db.execute(versions.delete().where(mine & (versions.c.id < (oldest_kept or 0))))

    def condemn(self, file: str, digest: str) -> None:
        same = (versions.c.file == file) & (versions.c.sha256 == digest)
        self.db.execute(versions.update().where(same).values(text=None))

    def last_healthy(self, file: str, other_than: str) -> str | None:
        others = (versions.c.file == file) & (versions.c.sha256 != sha256(other_than))
        query = select(versions.c.text).where(others & versions.c.text.is_not(None))
        text: str | None = self.db.scalar(query.order_by(versions.c.id.desc()))
        return text
