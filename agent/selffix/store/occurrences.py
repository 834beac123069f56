"""How often each incident happened, by the hour. A scheduled report cuts its hour in two."""

import math

from sqlalchemy import func, select

from selffix.core.durations import HOUR_S
from selffix.store.rows import Rows
from selffix.store.schema import occurrences
from selffix.store.values import Name


def before_hour(time: float) -> float:
    """The last instant before the hour that holds `time`."""
    return math.nextafter(time - time % HOUR_S, -math.inf)


class Occurrences(Rows):
    def add(self, incident: str, count: int) -> None:
        if count > 0:
            self._add(incident, self._start(), count)

    def cut(self) -> None:
        """What happens from now on is counted apart from what has happened."""
        self._values.put(Name.OCCURRENCES_CUT, self.now)

    def move(self, part: str, whole: str, since: float) -> None:
        theirs = (occurrences.c.incident == part) & (occurrences.c.start > before_hour(since))
        counts = select(occurrences.c.start, occurrences.c["count"]).where(theirs)
        for start, count in self.db.execute(counts).all():
            self._add(whole, start, count)
        self.db.execute(occurrences.delete().where(theirs))

    def between(self, since: float, until: float) -> dict[str, int]:
        """Of the counts that begin after `since` and up to `until`: windows share none."""
        within = (occurrences.c.start > since) & (occurrences.c.start <= until)
        totals = select(occurrences.c.incident, func.sum(occurrences.c["count"])).where(within)
        rows = self.db.execute(totals.group_by(occurrences.c.incident))
        return {row[0]: row[1] for row in rows}

    def prune(self, before: float) -> None:
        self.db.execute(occurrences.delete().where(occurrences.c.start <= before - HOUR_S))

    def _start(self) -> float:
        hour = self.now - self.now % HOUR_S
        cut = self._values.parsed(Name.OCCURRENCES_CUT, float) or -math.inf
        return math.nextafter(cut, math.inf) if hour <= cut <= self.now else hour

    def _add(self, incident: str, start: float, count: int) -> None:
        row = (occurrences.c.incident == incident) & (occurrences.c.start == start)
        more = occurrences.update().where(row).values(count=occurrences.c["count"] + count)
        if not self.db.execute(more).rowcount:
            first = occurrences.insert().values(incident=incident, start=start, count=count)
            self.db.execute(first)
