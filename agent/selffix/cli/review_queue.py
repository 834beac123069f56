"""Open the review queue for a command: this machine's, or the fleet's."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selffix.core.settings import Settings
    from selffix.store.workspace import Workspace
    from selffix.views.review_queue import ReviewQueue


def queue_of(workspace: "Workspace") -> "ReviewQueue":
    """Return the fleet's queue if a database is set, and else this machine's."""
    if workspace.settings.database:
        from selffix.sidecar.fleet.review_queue import FleetQueue

        return FleetQueue(workspace)
    from selffix.views.review_queue import LocalQueue

    return LocalQueue(workspace)


def open_queue(settings: "Settings") -> "ReviewQueue":
    """Open the queue, taking the settings that were left unsaid from the last `watch`."""
    from selffix.store.workspace import Workspace

    return queue_of(Workspace.join(settings))


def refreshed_queue(settings: "Settings") -> "ReviewQueue":
    """Open the queue and end its stale proposals, as there may be no `watch` to do so."""
    queue = open_queue(settings)
    if queue.workspace.settings.skills.is_dir():
        queue.refresh()
    return queue
