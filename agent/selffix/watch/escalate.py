"""Escalate when repairs keep failing."""

from selffix.workspace import Workspace


class Escalator:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def step(self) -> None:
        pass
