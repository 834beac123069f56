"""Write the scheduled report, clean up and prune."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from selffix.core.records.proposals import Proposal
from selffix.core.regexes import regex
from selffix.core.settings.sidecar import FEWEST_DAYS
from selffix.core.wording import DAY_S, HOUR_S
from selffix.review.changes.drift import drifted
from selffix.review.quarantine import is_quarantined
from selffix.skills.catalog import Catalog
from selffix.store import pruning
from selffix.store.damage import skipping_damaged_rows
from selffix.store.transaction import Transaction
from selffix.store.values import Name
from selffix.store.workspace import Workspace
from selffix.views.report.schedule import report_if_due

log = logging.getLogger("selffix")

_MB = 1024 * 1024

_STAGE = regex(r"\.selffix-(?P<id>\w+)(-\d+)?(-back)?(\.part)?\.tmp")


class Upkeep:
    """The `upkeep` loop."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tidy_at = -math.inf
        self._edits: list[Path] = []

    def step(self) -> None:
        """Write the report if it is due and, once an hour, clean up and prune."""
        try:
            report_if_due(self._workspace)
        finally:  # A disk too full for a report is when pruning matters most.
            if (now := self._workspace.clock.monotonic()) >= self._tidy_at:
                self._tidy()
                self._tidy_at = now + HOUR_S

    def _tidy(self) -> None:
        try:  # First, as only its proposal tells a staging file from someone's edit.
            known, self._edits = self._edits, clear_stages(self._workspace)
        finally:
            prune(self._workspace)
        for path in set(self._edits) - set(known):
            log.warning("%s holds an edit that a swap displaced; merge it or delete it", path)


def prune(workspace: Workspace) -> None:
    """Prune the store by age and then, while it is too large, by an ever younger age."""
    keep, catalog = workspace.settings.keep, Catalog(workspace.settings)
    days, room = keep.days, round(keep.megabytes * _MB)
    with workspace.store.read() as tx:
        _prune_reports(tx, tx.now - days * DAY_S)
    while True:
        # What a damaged row needs cannot be known, so nothing goes while there is one.
        with skipping_damaged_rows(None), workspace.store.write() as tx:
            _prune_store(tx, catalog, tx.now - days * DAY_S, room)
            fits = workspace.store.path.stat().st_size <= room  # Spares a read of every row.
            if fits or days <= FEWEST_DAYS or pruning.bytes_held(tx) <= room:
                return
        days = max(days * 3 / 4, FEWEST_DAYS)


def _prune_store(tx: Transaction, catalog: Catalog, before: float, room: int) -> None:
    _prune_counts(tx, before)
    _prune_calls(tx, catalog, before)
    missed = drifted(tx)
    for proposal in tx.proposals.ended(before):
        if proposal not in missed and not _still_teaches(tx, catalog, proposal):
            tx.proposals.forget(proposal)
    tx.tickets.prune(before, but=set(tx.proposals.incidents().values()))
    tx.versions.prune(before, room)
    pruning.prune_spending(tx, before)


def _prune_counts(tx: Transaction, before: float) -> None:
    first = pruning.first_count(tx)
    tx.occurrences.prune(before)
    tx.traffic.prune(before)
    if pruning.first_count(tx) != first:
        tx.values.put(Name.PRUNED_BEFORE, max(before, pruning.pruned_before(tx) or 0))


def _prune_calls(tx: Transaction, catalog: Catalog, before: float) -> None:
    """A file may be gone for a moment only, as during a checkout, so its absence has an age."""
    known = tx.values.parsed(Name.GONE_SINCE, dict[str, float]) or {}
    gone = {}
    for file in {*tx.calls.files(), *tx.values.named(Name.TREND_OF)} - set(catalog.files):
        if (since := known.get(file, tx.now)) < before and not is_quarantined(tx, file):
            tx.calls.forget(file)
            tx.values.forget(Name.TREND_OF + file)
        else:
            gone[file] = since
    if gone != known:
        tx.values.put(Name.GONE_SINCE, gone)


def _still_teaches(tx: Transaction, catalog: Catalog, proposal: Proposal) -> bool:
    """While its fault is there, a draft that was turned down must not be offered again."""
    fix, ticket = proposal.fix, tx.tickets.get(proposal.fix.incident.id)
    unsolved = ticket is not None and ticket.state != "closed"
    return unsolved or all(catalog.text(it.file) == it.original for it in fix.edits)


def _prune_reports(tx: Transaction, before: float) -> None:
    """Only files that the trail says we wrote, and never the latest."""
    for entry in tx.trail.between(0, tx.now, "report")[:-1]:
        if entry.time.timestamp() < before:
            Path(str(entry.facts["path"])).unlink(missing_ok=True)


def clear_stages(workspace: Workspace) -> list[Path]:
    """Delete swaps' leftover staging files. Returns those kept as they hold someone's edit."""
    edits = []
    for path, proposal in _stages(workspace):
        with workspace.locked(*proposal.fix.skill_files):
            if _is_under_way(workspace, proposal) or not path.is_file():
                continue
            ours = {
                text.encode() for it in proposal.fix.edits for text in (it.original, it.content)
            }
            if path.name.endswith(".part.tmp") or path.read_bytes() in ours:
                path.unlink()
            else:
                edits.append(path)
    return edits


def _is_under_way(workspace: Workspace, proposal: Proposal) -> bool:
    with workspace.store.read() as tx:
        return tx.proposals.get(proposal.queued_id).state == "applying"


def _stages(workspace: Workspace) -> Iterator[tuple[Path, Proposal]]:
    """Only this store's: another selffix may build its files in the same parent folder."""
    settings = workspace.settings
    with workspace.store.read() as tx:
        files = tx.proposals.files()
    folders = set(settings.out_of_sight)
    folders |= {(settings.skills / file).resolve().parent for file in set().union(*files.values())}
    for path in sorted(path for folder in folders for path in folder.glob(".selffix-*.tmp")):
        if (named := _STAGE.fullmatch(path.name)) and named["id"] in files:
            with workspace.store.read() as tx:
                proposal = tx.proposals.get(named["id"])
            yield path, proposal
