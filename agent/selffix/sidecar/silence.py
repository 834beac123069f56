"""Open a `silent` incident when the host stops logging, and close it when it speaks."""

from datetime import UTC, datetime

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Incident, condition
from selffix.core.settings import Settings
from selffix.core.wording import lasting
from selffix.sidecar import triage
from selffix.sidecar.intake import file_condition
from selffix.sidecar.rhythm import Rhythm
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Ledger
from selffix.store.values import Name

_ID = sha256("silent")[:12]
_ADVICE = "check that the host runs and still writes to these logs, or set trends.silence_s"


class Silence:
    """It mirrors the store, so make a new one after a write that failed.

    The length of a pause is not stored, as that would take a write on idle beats. After a restart
    it is counted afresh.
    """

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._settings = settings
        self._rhythm = ledger.values.parsed(Name.RHYTHM, Rhythm) or Rhythm()
        self._raised = bool(ledger.values.parsed(Name.SILENCE_RAISED, bool))
        self._start_pause(ledger.now)

    def wait(self, observed_s: float) -> None:
        self._quiet_s += observed_s

    @property
    def is_due(self) -> bool:
        return not self._raised and 0 < self._limit_s < self._quiet_s

    def take_in(self, ledger: Ledger, catalog: Catalog, *, spoke: bool) -> None:
        if spoke:
            self._hear(ledger)
        elif self.is_due:
            file_condition(ledger, self._settings, catalog, self._incident(ledger.now))
            self._set_raised(ledger, True)

    def _hear(self, ledger: Ledger) -> None:
        if self._raised:
            triage.close(ledger, _ID, "the host is logging again", "logged")
            self._set_raised(ledger, False)
        minute = self._rhythm.minute
        self._rhythm.learn(self._since, ledger.now, self._quiet_s)
        if self._rhythm.minute != minute:
            ledger.values.put(Name.RHYTHM, self._rhythm.model_dump(mode="json"))
        self._start_pause(ledger.now)

    def _start_pause(self, now: float) -> None:
        self._since, self._quiet_s = now, 0.0
        fixed_s = self._settings.trends.silence_s
        self._limit_s = (self._rhythm.limit_s(now) or 0) if fixed_s is None else fixed_s

    def _set_raised(self, ledger: Ledger, raised: bool) -> None:
        self._raised = raised
        ledger.values.put(Name.SILENCE_RAISED, raised)

    def _incident(self, now: float) -> Incident:
        words = f"the host has logged nothing for {lasting(self._quiet_s)}"
        return condition(_ID, "silent", words, _ADVICE, datetime.fromtimestamp(now, UTC))
