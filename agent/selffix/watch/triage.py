"""Look over the unsolved incidents as time passes."""

from selffix.workspace import Workspace


class Triage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def step(self) -> None:
        pass
