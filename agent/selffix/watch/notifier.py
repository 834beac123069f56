"""Tell people what needs them."""

from selffix.workspace import Workspace


class Notifier:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def step(self) -> None:
        pass
