"""Run repairs and send notifications on this machine, for a sidecar in no fleet."""

import logging
from collections.abc import Callable
from concurrent.futures import Future

from selffix.core.records.drafts import Case, Outcome
from selffix.sidecar.dispatch import Dispatcher
from selffix.sidecar.loops import Loop
from selffix.sidecar.notifier import Notifier
from selffix.sidecar.skills_folder import SkillsFolder
from selffix.sidecar.worker import Worker
from selffix.store.workspace import Workspace

log = logging.getLogger("selffix")
Submit = Callable[[Case], Future[Outcome]]


class LocalRepairs:
    """The repair and notification loops of a sidecar on its own. Compare `fleet.node.Node`."""

    def __init__(
        self,
        workspace: Workspace,
        skills: SkillsFolder,
        submit: Submit | None,
        wake: Callable[[], None],
    ) -> None:
        self._worker = Worker(workspace.settings, done=wake)
        self._dispatcher = Dispatcher(workspace, skills, submit or self._worker.submit)
        self.auto = workspace.settings.auto
        self.repairs = Loop("dispatch", self._dispatch)
        self.notifications = Loop("notify", Notifier(workspace).step, thread="notify")

    def start(self) -> None:
        """Have the worker try the sandbox, so that a problem shows early."""
        self._worker.submit(None).add_done_callback(_report_sandbox)

    def close(self) -> None:
        """Stop the worker, and give back what its repair did not spend."""
        try:
            self._worker.close()
        finally:
            self._dispatcher.close()

    def _dispatch(self) -> None:
        self._dispatcher.step()
        if self._dispatcher.is_unwanted():
            self._worker.interrupt()
        self._dispatcher.note_progress(self._worker.doing)
        self._worker.rest_if_idle()


def _report_sandbox(tried: Future[Outcome]) -> None:
    if not tried.cancelled() and (outcome := tried.result()).error_code != "worker-died":
        log.log(logging.WARNING if outcome.error_code else logging.INFO, outcome.reason)
