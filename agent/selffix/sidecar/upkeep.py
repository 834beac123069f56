"""Write the scheduled report, clean up and prune."""

import logging
import math
from pathlib import Path

from selffix.core.durations import HOUR_S
from selffix.sidecar.leftovers import clear_stages
from selffix.sidecar.pruning import prune
from selffix.store.workspace import Workspace
from selffix.views.report.schedule import report_if_due

log = logging.getLogger("selffix")


class Upkeep:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tidy_at = -math.inf
        self._edits: list[Path] = []

    def step(self) -> None:
        try:
            report_if_due(self._workspace)
        finally:  # A disk too full for a report is when pruning matters most.
            if (now := self._workspace.clock.monotonic()) >= self._tidy_at:
                self._tidy()
                self._tidy_at = now + HOUR_S

    def _tidy(self) -> None:
        try:  # First, as only its proposal tells a staging file from someone's edit.
            known, self._edits = self._edits, clear_stages(self._workspace)
        finally:
            prune(self._workspace)
        for path in set(self._edits) - set(known):
            log.warning("%s holds an edit that a swap displaced; merge it or delete it", path)
