"""Keep the store within `[keep]`. The trail, and what a rollback or a budget needs, always stay."""

from pathlib import Path

from selffix.core.durations import DAY_S
from selffix.core.records.proposals import Proposal
from selffix.core.settings.upkeep import FEWEST_DAYS
from selffix.review.changes.drift import drifted
from selffix.review.quarantine import is_quarantined
from selffix.skills.catalog import Catalog
from selffix.store import bulk
from selffix.store.bulk import pruned_before
from selffix.store.damage import passing_over_damage
from selffix.store.transaction import Ledger
from selffix.store.values import Name
from selffix.store.workspace import Workspace

_MB = 1024 * 1024


def prune(workspace: Workspace) -> None:
    """By age; then, while the store is too large, by an ever younger age."""
    keep, catalog = workspace.settings.keep, Catalog(workspace.settings)
    days, room = keep.days, round(keep.megabytes * _MB)
    with workspace.store.read() as ledger:
        _prune_reports(ledger, ledger.now - days * DAY_S)
    while True:
        # What a damaged row needs cannot be known, so nothing goes while there is one.
        with passing_over_damage(None), workspace.store.write() as ledger:
            _prune_store(ledger, catalog, ledger.now - days * DAY_S, room)
            fits = workspace.store.path.stat().st_size <= room  # Spares a read of every row.
            if fits or days <= FEWEST_DAYS or bulk.bytes_held(ledger) <= room:
                return
        days = max(days * 3 / 4, FEWEST_DAYS)


def _prune_store(ledger: Ledger, catalog: Catalog, before: float, room: int) -> None:
    _prune_counts(ledger, before)
    _prune_calls(ledger, catalog, before)
    missed = drifted(ledger)
    for proposal in ledger.proposals.ended(before):
        if proposal not in missed and not _still_teaches(ledger, catalog, proposal):
            ledger.proposals.forget(proposal)
    ledger.tickets.prune(before, but=set(ledger.proposals.incidents().values()))
    ledger.versions.prune(before, room)
    bulk.prune_spending(ledger, before)


def _prune_counts(ledger: Ledger, before: float) -> None:
    first = bulk.first_count(ledger)
    ledger.occurrences.prune(before)
    ledger.traffic.prune(before)
    if bulk.first_count(ledger) != first:
        ledger.values.put(Name.PRUNED_BEFORE, max(before, pruned_before(ledger) or 0))


def _prune_calls(ledger: Ledger, catalog: Catalog, before: float) -> None:
    """A file may be gone for a moment only, as during a checkout, so its absence has an age."""
    known = ledger.values.parsed(Name.GONE_SINCE, dict[str, float]) or {}
    gone = {}
    for file in {*ledger.calls.files(), *ledger.values.named(Name.TREND_OF)} - set(catalog.files):
        if (since := known.get(file, ledger.now)) < before and not is_quarantined(ledger, file):
            ledger.calls.forget(file)
            ledger.values.forget(Name.TREND_OF + file)
        else:
            gone[file] = since
    if gone != known:
        ledger.values.put(Name.GONE_SINCE, gone)


def _still_teaches(ledger: Ledger, catalog: Catalog, proposal: Proposal) -> bool:
    """While its fault is there, a draft that was turned down must not be offered again."""
    fix, ticket = proposal.fix, ledger.tickets.get(proposal.fix.incident.id)
    unsolved = ticket is not None and ticket.state != "closed"
    return unsolved or catalog.text(fix.file) == fix.original


def _prune_reports(ledger: Ledger, before: float) -> None:
    """Only files that the trail says we wrote, and never the latest."""
    for entry in ledger.trail.between(0, ledger.now, "report")[:-1]:
        if entry.time.timestamp() < before:
            Path(str(entry.facts["path"])).unlink(missing_ok=True)
