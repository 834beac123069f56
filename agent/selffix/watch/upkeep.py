"""Prune, clean up and write the scheduled report."""

from selffix.workspace import Workspace


class Upkeep:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def step(self) -> None:
        pass
