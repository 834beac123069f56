"""Send notifications of the trail's events to the configured URLs."""

from selffix.core.errors import UnavailableError
from selffix.store.values import Name
from selffix.store.workspace import Workspace
from selffix.views.notify.recipient import DeliveryState, Recipient, name_of
from selffix.views.notify.sending import check_urls


class Notifier:
    """The `notify` loop. A round only starts and collects deliveries, and never waits."""

    def __init__(self, workspace: Workspace) -> None:
        """A URL that the last `watch` did not have hears only what happens from now on."""
        self._store, terms = workspace.store, workspace.settings.notify
        if terms.urls:
            check_urls(terms)
        with self._store.read() as tx:
            self._saved = tx.values.parsed(Name.NOTIFIED, dict[str, DeliveryState]) or {}
            fresh = DeliveryState(cursor=tx.trail.last_id())
        self._targets = [
            Recipient(workspace, url, self._saved.get(name_of(url), fresh))
            for url in dict.fromkeys(terms.urls)
        ]
        self._save()

    def step(self) -> None:
        """Advance each URL's deliveries, and raise if one of them is failing."""
        if not self._targets:
            return
        with self._store.read() as tx:
            last_id, now = tx.trail.last_id(), tx.now
        for target in self._targets:
            target.step(last_id, now)
            self._save()
        if problems := [problem for target in self._targets if (problem := target.trouble(now))]:
            raise UnavailableError("notify", "; ".join(problems))

    def _save(self) -> None:
        progress = {it.name: it.progress for it in self._targets}
        if progress != self._saved:
            with self._store.write() as tx:
                bodies = {name: it.model_dump(mode="json") for name, it in progress.items()}
                tx.values.put(Name.NOTIFIED, bodies)
            self._saved = progress
