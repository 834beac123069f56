"""Each skill's calls, failures and latency, by the hour."""

from collections.abc import Sequence

from selffix.records.incidents import Event
from selffix.store.rows import Rows


class TrafficRows(Rows):
    def add(self, events: Sequence[Event]) -> None:
        pass
