"""Deliver the audit trail to one URL. Each has its own cursor, so that none holds up another."""

from pydantic import Field

from selffix.core.records.base import Record, sha256
from selffix.core.records.tickets import TrailEntry
from selffix.store.workspace import Workspace
from selffix.views.notify.notices import Notice, NoticeWriter, notification_of
from selffix.views.notify.sending import BackgroundSender, label

RETRY_AFTER_S = (30, 120, 600, 1800)
_LOSS_SHOWN_S = 3600
_REMEMBERED = 500


class Batch(Record):
    """The notices being sent: their keys, and the last trail entry that they cover."""

    up_to: int
    keys: tuple[str, ...]


class DeliveryState(Record):
    """How far delivery to one URL has come, and how it last failed. It is stored."""

    cursor: int
    """The last entry of the trail that is dealt with."""
    told: dict[str, float] = Field(default_factory=dict)
    """When each recent notice was sent."""
    parcel: Batch | None = None
    """The batch being sent. Stores hold it under this name."""
    failures: int = 0
    failed_at: float = 0
    problem: str = ""


def name_of(url: str) -> str:
    """Return the hash that stands for a URL in the store, which never holds the URL itself."""
    return sha256(url)[:16]


class Recipient:
    """One URL: gathers its notices into batches, sends them, and retries with back-off."""

    def __init__(self, workspace: Workspace, url: str, progress: DeliveryState) -> None:
        self._workspace, self._notify = workspace, workspace.settings.notify
        self._label = label(self._notify, url)
        self.name, self.progress = name_of(url), progress
        receipt = workspace.settings.state_dir / "notify" / self.name
        self._sender = BackgroundSender(url, receipt, self._notify.timeout_s)

    def step(self, last_id: int, now: float) -> None:
        """Settle the batch being sent, or start the next. `last_id` is the trail's last entry."""
        progress = self.progress
        if progress.parcel:
            if not self._sender.busy():
                self._settle(progress.parcel, self._sender.problem(), now)
        elif last_id > progress.cursor and not self._backs_off(now):
            self._gather(now)

    def trouble(self, now: float) -> str | None:
        """Describe a present or recent failure to deliver, if there is one."""
        progress = self.progress
        if progress.failures:
            tries = f"try {progress.failures} of {len(RETRY_AFTER_S) + 1}"
            return f"{self._label}: {progress.problem} ({tries})"
        if progress.problem and now - progress.failed_at < _LOSS_SHOWN_S:
            return f"{self._label}: {progress.problem} (gave up; `selffix trail` has the news)"
        return None

    def _backs_off(self, now: float) -> bool:
        failures = self.progress.failures
        return failures > 0 and 0 <= now - self.progress.failed_at < RETRY_AFTER_S[failures - 1]

    def _gather(self, now: float) -> None:
        with self._workspace.store.read() as tx:
            entries = tx.trail.after(self.progress.cursor)
        wanted = [entry for entry in entries if entry.event in self._notify.events]
        if wanted and abs(now - wanted[0].time.timestamp()) < self._notify.digest_s:
            return
        if notices := self._untold(wanted, now):
            self._sender.start(notification_of(notices, self._workspace.settings))
            batch = Batch(up_to=entries[-1].id, keys=tuple(one.key for one in notices))
            self.progress = self.progress.but(parcel=batch)
        else:
            self.progress = self.progress.but(cursor=entries[-1].id, failures=0)

    def _untold(self, entries: list[TrailEntry], now: float) -> list[Notice]:
        if not entries:
            return []
        with self._workspace.store.read() as tx:
            writer = NoticeWriter(self._workspace.settings, tx)
            latest = {it.key: it for it in map(writer.notice, entries) if it}
        told = self._recent(now)
        return [notice for key, notice in latest.items() if key not in told]

    def _recent(self, now: float) -> dict[str, float]:
        told = self.progress.told.items()
        return {key: time for key, time in told if now - time < self._notify.repeat_s}

    def _settle(self, batch: Batch, problem: str | None, now: float) -> None:
        if problem is None:
            told = [*self._recent(now).items(), *((key, now) for key in batch.keys)]
            self.progress = DeliveryState(cursor=batch.up_to, told=dict(told[-_REMEMBERED:]))
            return
        failed = self.progress.but(parcel=None, problem=problem, failed_at=now)
        if failed.failures < len(RETRY_AFTER_S):
            self.progress = failed.but(failures=failed.failures + 1)
        else:
            self.progress = failed.but(cursor=batch.up_to, failures=0)
