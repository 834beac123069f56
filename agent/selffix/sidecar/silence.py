"""Open a `silent` incident when the host stops logging, and close it when it speaks."""

from datetime import UTC, datetime

from pydantic import BaseModel, Field

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Incident, condition
from selffix.core.settings import Settings
from selffix.core.wording import DAY_S, HOUR_S, WEEK_S, lasting
from selffix.sidecar import triage
from selffix.sidecar.intake import file_condition
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.values import Name

_SHORTEST_LIMIT_S = 300
_MARGIN = 4
_MINUTES_TO_JUDGE = 10
_MINUTES_TO_JUDGE_BY_HOUR = 60
_MAX_LULLS = 20
_BUSY_PAUSES, _BUSY_FOR_S, _BUSY_LONGEST_S = 20, 60, 300
_PROVISIONAL_LIMIT_S, _PROVISIONAL_MARGIN = 120, 20

_ID = sha256("silent")[:12]
_ADVICE = "check that the host runs and still writes to these logs, or set trends.silence_s"


class _Hour(BaseModel):
    longest_s: float = 0
    """The longest pause that touched this hour of the day. It halves in a week."""
    updated: float = 0
    minutes: int = 0
    """In how many minutes the host has spoken."""


class LogCadence(BaseModel):
    """How often the host usually logs, learnt by hour of the day and time of the week."""

    observed_s: float = 0
    hours: list[_Hour] = Field(default_factory=lambda: [_Hour() for _ in range(24)])
    lulls: list[tuple[float, float]] = []
    """The start and end of pauses too long to be usual. An outage must not dull the rest."""
    minute: int = 0
    """The last in which the host spoke."""
    pauses: int = 0
    surprised: bool = False
    """A pause has passed the provisional limit, which is then trusted no more."""

    def limit_s(self, start: float) -> float | None:
        """Return how long a pause from `start` may last, or None until enough is learnt."""
        usual_s = self._usual_limit_s(start)
        if usual_s is None:
            return self._provisional_limit_s()
        return max([usual_s, *(1.5 * s for s in self._same_time_of_week(start))])

    def learn(self, start: float, end: float, quiet_s: float) -> None:
        """Learn that the host logged at `end`, after a pause of which `quiet_s` was observed."""
        usual_s = self._usual_limit_s(start)
        if usual_s is None and quiet_s > (self._provisional_limit_s() or quiet_s):
            self.surprised = True
        unusual = usual_s is not None and quiet_s > usual_s
        has_changed = sum(end - ended < 3 * DAY_S for _, ended in self.lulls) >= 2
        if unusual:
            self.lulls = [*self.lulls, (start, end)][-_MAX_LULLS:]
        if has_changed or not unusual:
            self._note_pause(start, end, quiet_s)
        self.observed_s += quiet_s
        self.pauses += 1
        if self.minute != end // 60:
            self.minute = int(end // 60)
            self._hour(end).minutes += 1

    def _provisional_limit_s(self) -> float | None:
        """For a host that has been busy ever since it was first heard."""
        longest_s = max(hour.longest_s for hour in self.hours)
        known = self.pauses >= _BUSY_PAUSES and self.observed_s >= _BUSY_FOR_S
        if self.surprised or not known or longest_s > _BUSY_LONGEST_S:
            return None
        return max(_PROVISIONAL_LIMIT_S, _PROVISIONAL_MARGIN * longest_s)

    def _usual_limit_s(self, start: float) -> float | None:
        """Within its first day, a host that has stopped looks like one that rests at night."""
        if self.observed_s < DAY_S or _minutes(self.hours) < _MINUTES_TO_JUDGE:
            return None
        near = [self._hour(start), self._hour(start + HOUR_S)]
        hours = near if _minutes(near) >= _MINUTES_TO_JUDGE_BY_HOUR else self.hours
        return max(_SHORTEST_LIMIT_S, _MARGIN * max(hour.longest_s for hour in hours))

    def _same_time_of_week(self, start: float) -> list[float]:
        """The lengths of earlier lulls, such as weekends, that began near `start` or covered it."""
        return [
            ended - began
            for began, ended in self.lulls
            if DAY_S < start - ended < 2 * WEEK_S
            and (start + HOUR_S - began) % WEEK_S < ended - began + HOUR_S
        ]

    def _note_pause(self, start: float, end: float, quiet_s: float) -> None:
        for number in range(int(start // HOUR_S), int(end // HOUR_S) + 1)[:24]:
            hour = self.hours[number % 24]
            faded_s = hour.longest_s * 0.5 ** (max(0, end - hour.updated) / WEEK_S)
            hour.longest_s, hour.updated = max(faded_s, quiet_s), end

    def _hour(self, time: float) -> _Hour:
        return self.hours[int(time // HOUR_S) % 24]


def _minutes(hours: list[_Hour]) -> int:
    return sum(hour.minutes for hour in hours)


class SilenceWatch:
    """Times the current pause in the logs, and opens or closes the `silent` incident.

    It mirrors the store, so make a new one after a write that failed.

    The length of a pause is not stored, as that would take a write on idle beats. After a restart
    it is counted afresh.
    """

    def __init__(self, tx: Transaction, settings: Settings) -> None:
        self._settings = settings
        self._cadence = tx.values.parsed(Name.RHYTHM, LogCadence) or LogCadence()
        self._raised = bool(tx.values.parsed(Name.SILENCE_RAISED, bool))
        self._start_pause(tx.now)

    def wait(self, observed_s: float) -> None:
        """Add observed time to the current pause."""
        self._quiet_s += observed_s

    @property
    def is_due(self) -> bool:
        """Whether the pause has passed its limit, and has no incident yet."""
        return not self._raised and 0 < self._limit_s < self._quiet_s

    def take_in(self, tx: Transaction, catalog: Catalog, *, spoke: bool) -> None:
        """End the pause if the host logged, or else open the incident if it is due."""
        if spoke:
            self._hear(tx)
        elif self.is_due:
            file_condition(tx, self._settings, catalog, self._incident(tx.now))
            self._set_raised(tx, True)

    def _hear(self, tx: Transaction) -> None:
        if self._raised:
            triage.close(tx, _ID, "the host is logging again", "logged")
            self._set_raised(tx, False)
        minute = self._cadence.minute
        self._cadence.learn(self._since, tx.now, self._quiet_s)
        if self._cadence.minute != minute:
            tx.values.put(Name.RHYTHM, self._cadence.model_dump(mode="json"))
        self._start_pause(tx.now)

    def _start_pause(self, now: float) -> None:
        self._since, self._quiet_s = now, 0.0
        fixed_s = self._settings.trends.silence_s
        self._limit_s = (self._cadence.limit_s(now) or 0) if fixed_s is None else fixed_s

    def _set_raised(self, tx: Transaction, raised: bool) -> None:
        self._raised = raised
        tx.values.put(Name.SILENCE_RAISED, raised)

    def _incident(self, now: float) -> Incident:
        words = f"the host has logged nothing for {lasting(self._quiet_s)}"
        return condition(_ID, "silent", words, _ADVICE, datetime.fromtimestamp(now, UTC))
