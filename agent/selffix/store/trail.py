"""The audit trail: what happened, when, and who decided. It is only ever added to."""

from sqlalchemy import ColumnElement, func, select

from selffix.records.tickets import TrailEntry
from selffix.store.rows import Rows
from selffix.store.schema import trail

SELFFIX = "selffix"


class Trail(Rows):
    def add(
        self,
        event: str,
        detail: str = "",
        *,
        actor: str = SELFFIX,
        incident: str | None = None,
        proposal: str | None = None,
    ) -> None:
        about = {"actor": actor, "incident": incident, "proposal": proposal}
        self.db.execute(trail.insert().values(time=self.now, event=event, detail=detail, **about))

    def last_id(self) -> int:
        return self.db.scalar(select(func.max(trail.c.id))) or 0

    def after(self, id: int) -> list[TrailEntry]:
        return self._where(trail.c.id > id)

    def of_proposal(self, id: str) -> list[TrailEntry]:
        return self._where(trail.c.proposal == id)

    def _where(self, condition: ColumnElement[bool]) -> list[TrailEntry]:
        rows = self.db.execute(select(trail).where(condition).order_by(trail.c.id))
        return [TrailEntry.model_validate(row._asdict()) for row in rows]
