"""The system's notices of changes in folders. They are hints: some file systems give none."""

import sys
from collections.abc import Sequence
from typing import Protocol


class FileEvents(Protocol):
    """Collects the paths that change directly in some folders, given by their real paths."""

    broken: bool = False
    """Events have stopped, until the next `watch`."""

    @property
    def descriptor(self) -> int | None:
        """What becomes readable when there is something to `take`. None if one has to ask."""
        return None

    def watch(self, folders: Sequence[str]) -> list[str]:
        """Watch these in place of the earlier ones. If they are too many, the first are taken.

        Returns those that are taken.
        """

    def take(self) -> set[str]:
        """Return the paths that have changed since the last call."""

    def close(self) -> None:
        """Stop watching."""


def open_events() -> FileEvents:
    """Only inotify can be waited for. To ask for events is half the cost of an idle sidecar."""
    if sys.platform == "linux":
        from selffix.detect.inotify_events import InotifyEvents

        return InotifyEvents()
    from selffix.detect.polled_events import PolledEvents

    return PolledEvents()
