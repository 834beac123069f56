"""Hold back a failure that may have been typed into a chat, until it recurs as a fault would."""

from selffix.core.latest import keep_latest
from selffix.core.logtext.chat import Chat, may_be_message
from selffix.core.records.incidents import Incident
from selffix.core.records.signals import Signal

_ACCEPTED_AT = 3
_MOST_KEPT = 256


class ChatFilter:
    """Counts failures that may be chat text, and accepts one only once it has recurred."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._latest: dict[str, Signal] = {}
        self._before: Signal | None = None
        self._counts: dict[str, int] = {}

    def see(self, signal: Signal) -> None:
        """Note a record. Call it for every record, in order."""
        self._before = self._latest.get(signal.log)
        keep_latest(self._latest, signal.log, signal, _MOST_KEPT)

    def accepts(self, signal: Signal, incident: Incident) -> bool:
        """Count a failure in the record last seen, and tell whether it is taken for the host's."""
        if may_be_message(signal, incident.skill):
            return not incident.error_type and self._recurs(incident)
        if self._before and self._chat.may_run_on(self._before, signal):
            return self._recurs(incident)
        return True

    def _recurs(self, incident: Incident) -> bool:
        count = self._counts.get(incident.id, 0) + 1
        keep_latest(self._counts, incident.id, count, _MOST_KEPT)
        return count >= _ACCEPTED_AT
