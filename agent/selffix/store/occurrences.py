"""How often each incident happened, by the hour."""

from sqlalchemy import func, select

from selffix.store.rows import Rows
from selffix.store.schema import occurrences

_HOUR_S = 3600


class Occurrences(Rows):
    def add(self, incident: str, count: int) -> None:
        if count <= 0:
            return
        start = self.now - self.now % _HOUR_S
        row = (occurrences.c.incident == incident) & (occurrences.c.start == start)
        more = occurrences.update().where(row).values(count=occurrences.c["count"] + count)
        if not self.db.execute(more).rowcount:
            first = occurrences.insert().values(incident=incident, start=start, count=count)
            self.db.execute(first)

    def between(self, since: float, until: float) -> dict[str, int]:
        """Of the hours that begin after `since` and up to `until`: windows share no hour."""
        within = (occurrences.c.start > since) & (occurrences.c.start <= until)
        totals = select(occurrences.c.incident, func.sum(occurrences.c["count"])).where(within)
        rows = self.db.execute(totals.group_by(occurrences.c.incident))
        return {row[0]: row[1] for row in rows}

    def prune(self, before: float) -> None:
        self.db.execute(occurrences.delete().where(occurrences.c.start <= before - _HOUR_S))
