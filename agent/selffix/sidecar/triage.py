"""Tell the incidents that are over from those that last, and close them."""

from collections.abc import Mapping

from pydantic import JsonValue

from selffix.core.records.base import sha256
from selffix.core.records.incidents import TRENDS, Incident
from selffix.core.records.proposals import APPLIED
from selffix.core.records.tickets import Ticket
from selffix.core.settings import Settings
from selffix.core.wording import lasting
from selffix.detect.diagnose.recovery import RecoveryTracker
from selffix.review.quarantine import is_quarantined
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_ticket
from selffix.store.workspace import Workspace


def outages(tx: Transaction, settings: Settings) -> list[Incident]:
    """List the systemic incidents that still last."""
    systemic = (t for t in tx.tickets.all("stuck", "dismissed") if t.incident.kind == "systemic")
    return [ticket.incident for ticket in systemic if not _is_quiet(tx, settings, ticket)]


def note_successes(
    tx: Transaction, settings: Settings, catalog: Catalog, recovery: RecoveryTracker
) -> None:
    """Close what the skills' own calls show to be over."""
    for ticket in tx.tickets.all("open", "stuck"):
        incident = ticket.incident
        if incident.kind in TRENDS or not (succeeded := recovery.succeeded(incident)):
            continue
        if incident.repairable or not incident.cause:
            _close_if_mended(tx, catalog, ticket, recovery)
        elif incident.lacks_setup and not (incident.stops_loading or recovery.passed(incident)):
            continue
        elif succeeded != incident.succeeded:
            ticket = ticket.but(incident=incident.but(succeeded=succeeded))
            tx.tickets.put(ticket.but(note=_watched(settings)) if ticket.recovering else ticket)
            if succeeded == incident.affected and not _flaps(tx, settings, incident):
                close(tx, incident.id, "every skill that it hit has worked since", "succeeded")


def note_edits(tx: Transaction, digests: Mapping[str, str]) -> None:
    """Mark the incidents of files that have changed, and have those that are stuck checked anew."""
    applied = tx.proposals.all("applying", *APPLIED)
    own_fixes = {(p.fix.incident.id, sha256(it.content)) for p in applied for it in p.fix.edits}
    for ticket in tx.tickets.unsolved():
        incident = ticket.incident
        digest = digests.get(incident.file or "")
        if not (digest and incident.repairable) or (incident.id, digest) in own_fixes:
            continue
        if ticket.edited and any(digest == content for _, content in own_fixes):
            continue  # It failed in the version that this fix replaced, and is marked already.
        edited = ticket.failed_sha256 not in (None, digest)
        if edited or ticket.edited:
            ticket = ticket.but(edited=edited, passed=())
            if ticket.state == "stuck":
                ticket = ticket.but(insisted=False)
                move_ticket(
                    tx,
                    ticket,
                    Move.RECHECK,
                    f"{incident.file} has changed, and is checked anew",
                )
            else:
                tx.tickets.put(ticket)


def close(tx: Transaction, id: str, note: str, how: str, event: str = "recovered") -> None:
    """End an incident that is over with no fix of ours, unless it has ended already.

    One that is dismissed stays so, as it may happen again.
    """
    ticket = tx.tickets.get(id)
    if ticket and ticket.dismissal:
        tx.tickets.put(ticket.but(dismissal=ticket.dismissal.but(over=True)))
    elif ticket and ticket.state != "closed":
        detail = f"{ticket.incident.summary}: {note}"
        facts: dict[str, JsonValue] = {"kind": ticket.incident.kind, "how": how}
        ticket = ticket.but(tried=None)
        move_ticket(tx, ticket, Move.RECOVER, note, event=event, detail=detail, facts=facts)


class Triage:
    """The `triage` loop. It closes the incidents that end without a word in the log."""

    def __init__(self, workspace: Workspace) -> None:
        self._settings, self._store = workspace.settings, workspace.store
        self._missing: set[str] = set()

    def step(self) -> None:
        """Close the incidents that have gone quiet, and those whose file was deleted."""
        with self._store.read() as tx:
            tickets = tx.tickets.all("open", "stuck")
            tickets = [ticket for ticket in tickets if ticket.incident.kind not in TRENDS]
            faded = [ticket for ticket in tickets if self._has_faded(tx, ticket)]
            deleted = self._deleted(tx, tickets)
        for ticket in faded:
            self._end(ticket, f"not seen for {self._settings.triage.quiet_s:g} s", "quiet")
        for ticket in deleted:
            self._end(ticket, f"{ticket.incident.file} was deleted", "deleted")

    def _has_faded(self, tx: Transaction, ticket: Ticket) -> bool:
        """A skill that did not load is silent, however broken it stays."""
        incident = ticket.incident
        if incident.repairable or (incident.stops_loading and incident.affected):
            return False
        if incident.kind == "warning" and self._is_unchanged(ticket):
            return False  # A host may warn only once for each start.
        return _is_quiet(tx, self._settings, ticket)

    def _is_unchanged(self, ticket: Ticket) -> bool:
        return Catalog(self._settings).digest(ticket.incident.file or "") == ticket.failed_sha256

    def _deleted(self, tx: Transaction, tickets: list[Ticket]) -> list[Ticket]:
        """Missing at two looks in a row, since some editors save by deleting first."""
        root, before = self._settings.skills, self._missing
        files = {file for ticket in tickets if (file := ticket.incident.file)}
        self._missing = {file for file in files if not (root / file).exists() and root.is_dir()}
        gone = {file for file in before & self._missing if not is_quarantined(tx, file)}
        return [ticket for ticket in tickets if ticket.incident.file in gone]

    def _end(self, ticket: Ticket, note: str, how: str) -> None:
        with self._store.write() as tx:
            if tx.tickets.get(ticket.incident.id) == ticket:
                close(tx, ticket.incident.id, note, how)


def _is_quiet(tx: Transaction, settings: Settings, ticket: Ticket) -> bool:
    return tx.now - ticket.seen_at >= settings.triage.quiet_s


def _flaps(tx: Transaction, settings: Settings, incident: Incident) -> bool:
    """Whether the incident came straight back, so that one good call does not end it."""
    if incident.stops_loading:
        return False
    recent = tx.trail.lately(settings.triage.quiet_s, "recovered")
    return any(entry.incident == incident.id for entry in recent)


def _watched(settings: Settings) -> str:
    quiet = lasting(settings.triage.quiet_s)
    return f"it works again; as it came back once, it ends after {quiet} without a failure"


def _close_if_mended(
    tx: Transaction, catalog: Catalog, ticket: Ticket, recovery: RecoveryTracker
) -> None:
    """Close it after an edit and a success of what had failed: the load, or each input."""
    incident = ticket.incident
    if not incident.file or (ticket.hint and ticket.insisted):
        return
    if catalog.digest(incident.file) in (None, ticket.failed_sha256):
        return
    passed = recovery.passed(incident).union(ticket.passed)
    if incident.stops_loading:
        # What a scan found is for a scan to find gone: the host may never have minded it.
        is_logged = bool(incident.tallies) and not incident.only_scanned
        works = is_logged and recovery.succeeded(incident) == incident.affected
    else:
        works = bool(passed) and passed >= {call.key for call in incident.logged_inputs}
    if works:
        close(tx, incident.id, f"{incident.file} was changed, and works again", "mended")
    elif passed != set(ticket.passed):
        tx.tickets.put(ticket.but(passed=tuple(sorted(passed))))
