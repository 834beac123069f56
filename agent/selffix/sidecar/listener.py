"""Read what is new in the logs, and commit it together with the cursors."""

import logging
import math
from contextlib import suppress
from functools import partial
from pathlib import Path

from selffix.core.errors import UnknownLayoutError
from selffix.core.logtext.headers import OWN_LOGGER
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.records.signals import Reading
from selffix.core.settings.profiles import host_of
from selffix.core.wording import HOUR_S
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.wanted_records import prefilter_for
from selffix.detect.logs.looking_back import records_before
from selffix.detect.logs.tail import Tail
from selffix.review.probation.observe import complaints, observe, on_trial
from selffix.review.quarantine import CatalogWithHeld, quarantined
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.intake import take_in
from selffix.sidecar.silence import SilenceWatch
from selffix.sidecar.skills_folder import Edition, SkillsFolder
from selffix.sidecar.trends import TrendWatch
from selffix.skills.catalog import Catalog
from selffix.store.workspace import Workspace

_CATALOG_LIFE_S = 1
"""Unless code has changed: the very next record may be about the new text."""


class Listener:
    """The `listen` loop. It feeds log events to tickets, probations, traffic and trends."""

    def __init__(
        self, workspace: Workspace, errors: ErrorTracker, skills: SkillsFolder, *, from_start: bool
    ) -> None:
        self._settings, self._store = workspace.settings, workspace.store
        self._clock = workspace.clock.monotonic
        self._now = workspace.clock.time
        self._errors = errors
        self._from_start = from_start
        self._framing = host_of(self._settings).framing
        self._prefilter = prefilter_for(self._settings, latest=self._catalog)
        self._diagnoser = Diagnoser(self._settings, Catalog(self._settings))
        self._tail: Tail | None = None
        self._skills = skills
        self._edition = Edition(-1, -1)
        self._uses_events = False
        self._unreadable: set[str] = set()
        self._heard_at: dict[str, float] = {}
        """When each log that is not understood last grew."""
        self._catalogued_at, self._listened_at = -math.inf, self._clock()
        self.more = False
        """There is more to read at once."""

    def step(self) -> None:
        """Read one batch from the logs, and commit what it shows."""
        self.more = False
        try:
            self._listen(self._tail or self._open())
        except BaseException:
            self.close()  # The next step starts again from the cursors that were committed.
            raise

    def use_events(self) -> None:
        """Have the system report writes to the logs. Call it before the first step."""
        self._uses_events = True

    @property
    def descriptor(self) -> int | None:
        """What becomes readable when `has_news` may be so. None if one has to keep asking."""
        return self._tail.watcher.descriptor if self._tail else None

    def has_news(self) -> bool:
        """Whether an event has shown a write since the last step. It is cheap."""
        return bool(self._tail and self._tail.watcher.has_news())

    def close(self) -> None:
        """Close the logs. The next step reopens them at the committed cursors."""
        if self._tail:
            self._tail.close()
            self._tail = None

    def _open(self) -> Tail:
        with self._store.read() as tx:
            cursors = tx.cursors.all()
            self._trends = TrendWatch(tx, self._settings)
            self._silence = SilenceWatch(tx, self._settings)
        logs = self._settings.log
        self._tail = Tail(
            logs, self._framing, cursors, self._from_start, self._clock, self._prefilter
        )
        if self._uses_events:
            self._tail.watcher.use_events()
        self._resumed = dict(self._tail.cursors)
        if joined := self._tail.joined_at_the_end:
            with self._store.write() as tx:
                tx.tickets.forget_positions(joined)
        return self._tail

    def _listen(self, tail: Tail) -> None:
        reading = tail.read()
        catalog = self._catalog() if reading.signals else self._diagnoser.catalog
        self._recall(reading)
        events = list(self._diagnoser.read(reading.signals))
        reading = self._with_problems_reported(reading)
        elapsed_s = self._elapsed_s()
        if not self._unreadable or len(self._unreadable) < len(self._settings.log):
            self._silence.wait(elapsed_s)
        if events or reading.cursors or self._time_matters():
            with self._store.write() as tx:
                tx.cursors.put(reading.cursors)
                trials = on_trial(tx, self._settings)
                take_in(tx, self._settings, catalog, events)
                for proposal in trials:
                    readable = tail.is_complete() and not reading.problems
                    seen = [*events, *complaints(proposal.fix, reading.signals)]
                    observed = observe(proposal, seen, elapsed_s, logs_readable=readable)
                    tx.proposals.put_observed(proposal, observed)
                tx.traffic.add(events)
                self._trends.take_in(tx, catalog, events)
                self._silence.take_in(tx, catalog, spoke=reading.grown)
        self.more = reading.more

    def _recall(self, reading: Reading) -> None:
        """A command may have begun before this sidecar did. Most logs never go on, so it waits."""
        for log in self._resumed.keys() & {signal.log for signal in reading.signals}:
            with suppress(OSError, UnknownLayoutError):
                earlier = partial(records_before, self._resumed.pop(log), self._framing)
                self._diagnoser.recall(earlier)

    def _with_problems_reported(self, reading: Reading) -> Reading:
        problems = self._not_understood(reading) | reading.problems
        for log in self._unreadable | problems.keys():
            self._errors.report(f"reading {Path(log).name}", problems.get(log))
        self._unreadable = set(problems)
        for warning in reading.warnings:
            logging.getLogger(OWN_LOGGER).warning(warning)
        return reading._replace(problems=problems)

    def _not_understood(self, reading: Reading) -> dict[str, str]:
        """The log of a session that is over hides nothing more, and would never be cleared."""
        errors, now = self._diagnoser.not_understood(), self._clock()
        heard = self._heard_at | {signal.log: now for signal in reading.signals}
        self._heard_at = {log: heard[log] for log in errors.keys() & heard.keys()}
        return {log: errors[log].message for log, at in self._heard_at.items() if now - at < HOUR_S}

    def _catalog(self) -> Catalog:
        is_old = self._clock() - self._catalogued_at > _CATALOG_LIFE_S
        edition = self._skills.look()
        if edition.edits != self._edition.edits or (is_old and edition != self._edition):
            with self._store.read() as tx:
                self._diagnoser.catalog = CatalogWithHeld(self._settings, quarantined(tx))
            self._edition, self._catalogued_at = edition, self._clock()
        return self._diagnoser.catalog

    def _elapsed_s(self) -> float:
        """Return the time since the last step, leaving out a suspension."""
        before, self._listened_at = self._listened_at, self._clock()
        return min(self._listened_at - before, 2 * self._settings.watch.beat_s)

    def _time_matters(self) -> bool:
        """Whether there is something to write although the logs are still."""
        if self._silence.is_due or self._trends.is_due(self._now()):
            return True
        with self._store.read() as tx:
            return bool(tx.proposals.all(*ON_TRIAL))
