"""Tell the incidents that are over from those that last, and close them."""

from pydantic import JsonValue

from selffix.catalog import Catalog
from selffix.diagnose.recovery import Recovery
from selffix.quarantine import is_quarantined
from selffix.records.base import sha256
from selffix.records.incidents import TRENDS, Incident
from selffix.records.tickets import Ticket
from selffix.settings import Settings
from selffix.store import Ledger
from selffix.store.transitions import Move, move
from selffix.workspace import Workspace


def outages(ledger: Ledger, settings: Settings) -> list[Incident]:
    systemic = (t for t in ledger.tickets.all("stuck") if t.incident.kind == "systemic")
    return [ticket.incident for ticket in systemic if not _is_quiet(ledger, settings, ticket)]


def note_successes(
    ledger: Ledger, settings: Settings, catalog: Catalog, recovery: Recovery
) -> None:
    """Close what the skills' own calls show to be over."""
    for ticket in ledger.tickets.all("stuck"):
        incident = ticket.incident
        if incident.kind in TRENDS or not (succeeded := recovery.succeeded(incident)):
            continue
        if not incident.cause:
            if _is_mended(ledger, catalog, ticket):
                close(
                    ledger, incident.id, f"{incident.file} was changed, and works again", "mended"
                )
        elif succeeded != incident.succeeded:
            ticket = ticket.but(incident=incident.but(succeeded=succeeded))
            ledger.tickets.put(ticket)
            if succeeded == incident.affected and not _flaps(ledger, settings, incident):
                close(ledger, incident.id, "every skill that it hit has worked since", "succeeded")


def close(ledger: Ledger, id: str, note: str, how: str, event: str = "recovered") -> None:
    """End an incident that is over with no fix of ours, unless it has ended already."""
    ticket = ledger.tickets.get(id)
    if ticket and ticket.state != "closed":
        detail = f"{ticket.incident.summary}: {note}"
        facts: dict[str, JsonValue] = {"kind": ticket.incident.kind, "how": how}
        ticket = ticket.but(tried=None)
        move(ledger, ticket, Move.RECOVER, note, event=event, detail=detail, facts=facts)


class Triage:
    """Closes what ends without a word in the log."""

    def __init__(self, workspace: Workspace) -> None:
        self._settings, self._store = workspace.settings, workspace.store
        self._missing: set[str] = set()

    def step(self) -> None:
        with self._store.read() as ledger:
            tickets = ledger.tickets.all("open", "stuck")
            tickets = [ticket for ticket in tickets if ticket.incident.kind not in TRENDS]
            faded = [ticket for ticket in tickets if self._has_faded(ledger, ticket)]
            deleted = self._deleted(ledger, tickets)
        for ticket in faded:
            self._end(ticket, f"not seen for {self._settings.triage.quiet_s:g} s", "quiet")
        for ticket in deleted:
            self._end(ticket, f"{ticket.incident.file} was deleted", "deleted")

    def _has_faded(self, ledger: Ledger, ticket: Ticket) -> bool:
        """A skill that did not load is silent, however broken it stays."""
        incident = ticket.incident
        if incident.repairable or (incident.stops_loading and incident.affected):
            return False
        return _is_quiet(ledger, self._settings, ticket)

    def _deleted(self, ledger: Ledger, tickets: list[Ticket]) -> list[Ticket]:
        """Missing at two looks in a row, since some editors save by deleting first."""
        root, before = self._settings.skills, self._missing
        files = {file for ticket in tickets if (file := ticket.incident.file)}
        self._missing = {file for file in files if not (root / file).exists() and root.is_dir()}
        gone = {file for file in before & self._missing if not is_quarantined(ledger, file)}
        return [ticket for ticket in tickets if ticket.incident.file in gone]

    def _end(self, ticket: Ticket, note: str, how: str) -> None:
        with self._store.write() as ledger:
            if ledger.tickets.get(ticket.incident.id) == ticket:
                close(ledger, ticket.incident.id, note, how)


def _is_quiet(ledger: Ledger, settings: Settings, ticket: Ticket) -> bool:
    return ledger.now - ticket.seen_at >= settings.triage.quiet_s


def _flaps(ledger: Ledger, settings: Settings, incident: Incident) -> bool:
    """Trouble that came straight back is not believed to be over at the next good call."""
    if incident.stops_loading:
        return False
    recent = ledger.trail.lately(settings.triage.quiet_s, "recovered")
    return any(entry.incident == incident.id for entry in recent)


def _is_mended(ledger: Ledger, catalog: Catalog, ticket: Ticket) -> bool:
    """By someone else: neither a rollback nor selffix's fix of another fault mends this one."""
    file = ticket.incident.file
    if not file or (digest := catalog.digest(file)) in (None, ticket.failed_sha256):
        return False
    fixes = [proposal.fix for proposal in ledger.proposals.ever("applying")]
    restored = [fix.original for fix in fixes if fix.incident.id == ticket.incident.id]
    return digest not in map(sha256, (*restored, *(fix.content for fix in fixes)))
