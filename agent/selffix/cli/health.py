"""Health for a command, which may find no store, or one that does not open."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from selffix.cli.review_queue import queue_of
from selffix.core.settings import Settings
from selffix.core.wording import Json
from selffix.detect.readable import not_understood
from selffix.review.freshness import refresh
from selffix.store.sqlite import has_store
from selffix.store.transaction import Store
from selffix.store.workspace import Workspace
from selffix.views.health.assessment import STORE_ERRORS, without_store
from selffix.views.health.reasons import sidecar_reason
from selffix.views.health.records import Health, health_json


def current_health(settings: Settings, *, refreshed: bool = False) -> Json:
    """Return health as public JSON, creating no state.

    With `refreshed`, the proposals whose files have changed are ended first.
    """
    try:
        workspace = _joined(settings)
    except (*STORE_ERRORS, OSError) as error:
        with _blank(settings) as blank:
            return health_json(without_store(blank, error), settings)
    if workspace is None:
        with _blank(settings) as blank:
            return _shown(blank)
    with closing(workspace.store):
        if refreshed and workspace.settings.skills.is_dir():
            with suppress(*STORE_ERRORS):
                refresh(workspace)
        return _shown(workspace)


def _shown(workspace: Workspace) -> Json:
    queue = queue_of(workspace)
    with closing(queue.workspace.store):
        return health_json(_with_layouts(queue.health(), workspace.settings), workspace.settings)


def _with_layouts(health: Health, settings: Settings) -> Health:
    """`watch` tells of a log that it does not understand only while it runs, and the log grows."""
    told = [trouble for loop in health.sidecar.loops for trouble in loop.troubles]
    new = [
        sidecar_reason("degraded", error.code, error.message)
        for pattern in settings.log
        for error in islice(not_understood(settings, pattern), 1)
        if not (health.watching and any(error.message in trouble for trouble in told))
    ]
    return health.but(reasons=(*health.reasons, *new))


def _joined(settings: Settings) -> Workspace | None:
    return Workspace.join(settings) if has_store(settings.state_dir) else None


@contextmanager
def _blank(settings: Settings) -> Iterator[Workspace]:
    with TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        yield Workspace(settings, store)
