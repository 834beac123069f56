"""One URL's way along the audit trail. Each has its own, so that none holds up another."""

from pydantic import Field

from selffix.core.records.base import Record, sha256
from selffix.core.records.tickets import TrailEntry
from selffix.store.workspace import Workspace
from selffix.views.notify.messages import News, Reporter, message_of
from selffix.views.notify.sending import Courier, label

RETRY_AFTER_S = (30, 120, 600, 1800)
_LOSS_SHOWN_S = 3600
_REMEMBERED = 500


class Parcel(Record):
    """The message that is on its way."""

    up_to: int
    keys: tuple[str, ...]


class Progress(Record):
    cursor: int
    """The last entry of the trail that is dealt with."""
    told: dict[str, float] = Field(default_factory=dict)
    """When each piece of recent news was sent."""
    parcel: Parcel | None = None
    failures: int = 0
    failed_at: float = 0
    problem: str = ""


def name_of(url: str) -> str:
    """The store never holds a URL."""
    return sha256(url)[:16]


class Target:
    def __init__(self, workspace: Workspace, url: str, progress: Progress) -> None:
        self._workspace, self._terms = workspace, workspace.settings.notify
        self._label = label(self._terms, url)
        self.name, self.progress = name_of(url), progress
        receipt = workspace.settings.state_dir / "notify" / self.name
        self._courier = Courier(url, receipt, self._terms.timeout_s)

    def step(self, last_id: int, now: float) -> None:
        progress = self.progress
        if progress.parcel:
            if not self._courier.busy():
                self._settle(progress.parcel, self._courier.problem(), now)
        elif last_id > progress.cursor and not self._backs_off(now):
            self._gather(now)

    def trouble(self, now: float) -> str | None:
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
        wanted = [entry for entry in entries if entry.event in self._terms.events]
        if wanted and abs(now - wanted[0].time.timestamp()) < self._terms.digest_s:
            return
        if news := self._untold(wanted, now):
            self._courier.start(message_of(news, self._workspace.settings))
            parcel = Parcel(up_to=entries[-1].id, keys=tuple(one.key for one in news))
            self.progress = self.progress.but(parcel=parcel)
        else:
            self.progress = self.progress.but(cursor=entries[-1].id, failures=0)

    def _untold(self, entries: list[TrailEntry], now: float) -> list[News]:
        if not entries:
            return []
        with self._workspace.store.read() as tx:
            reporter = Reporter(self._workspace.settings, tx)
            latest = {news.key: news for news in map(reporter.news, entries) if news}
        told = self._recent(now)
        return [news for key, news in latest.items() if key not in told]

    def _recent(self, now: float) -> dict[str, float]:
        told = self.progress.told.items()
        return {key: time for key, time in told if now - time < self._terms.repeat_s}

    def _settle(self, parcel: Parcel, problem: str | None, now: float) -> None:
        if problem is None:
            told = [*self._recent(now).items(), *((key, now) for key in parcel.keys)]
            self.progress = Progress(cursor=parcel.up_to, told=dict(told[-_REMEMBERED:]))
            return
        failed = self.progress.but(parcel=None, problem=problem, failed_at=now)
        if failed.failures < len(RETRY_AFTER_S):
            self.progress = failed.but(failures=failed.failures + 1)
        else:
            self.progress = failed.but(cursor=parcel.up_to, failures=0)
