"""Put others' changes on probation, and name the one that an incident followed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from selffix.core.errors import UnavailableError
from selffix.core.git import Repository, root_of
from selffix.core.records.base import sha256
from selffix.core.records.changes import Change
from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import APPLIED
from selffix.core.records.tickets import Ticket
from selffix.core.settings import Settings
from selffix.core.wording import dated, some
from selffix.detect.diagnose.locate import path_endings
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction

_GIT_TIMEOUT_S = 2
_SUBJECT_CHARS = 80

_EDITING_SESSION_S = 120
_CLOCK_SLACK_S = 2
_NAMED_FILES = 5


class Origin(NamedTuple):
    """Where a change came from, in words, and when it was made."""

    description: str
    made: float


def origin_of(path: Path, now: float) -> Origin:
    """Describe a file's content by its git commit, or else by the time of the edit."""
    try:
        made = min(path.stat().st_mtime, now)
    except OSError:
        made = now
    edit = f"an edit at {dated(datetime.fromtimestamp(made, UTC))}"
    return Origin(_commit(path.resolve()) or edit, made)


def _commit(path: Path) -> str | None:
    """Bytes are compared, as `git status` would run the repository's hooks and filters."""
    if not (root := root_of(path)):
        return None
    repository, name = Repository(root, _GIT_TIMEOUT_S), path.relative_to(root).as_posix()
    with suppress(OSError, UnavailableError):
        committed = repository.committed(name)
        if committed is not None and committed.splitlines() == path.read_bytes().splitlines():
            commit, subject = repository.last_commit(name)
            return f"git commit {commit} {subject[:_SUBJECT_CHARS]!r}" if commit else None
    return None


def on_probation(tx: Transaction, settings: Settings) -> list[Change]:
    """List the changes by others that are still being watched."""
    since = tx.now - settings.escalation.change_probation_s
    return [change for change in tx.versions.changes() if change.seen > since]


def by_others(tx: Transaction, digests: Mapping[str, str]) -> dict[str, str]:
    """Keep the digests that changed since the last scan, and not by selffix's own swaps."""
    known = tx.versions.latest()
    changed = {file: digest for file, digest in digests.items() if digest != known.get(file)}
    proposals = (
        tx.proposals.all("pending", "stale", "applying", *APPLIED, "rolled-back") if changed else []
    )
    for edit, state in ((edit, it.state) for it in proposals for edit in it.fix.edits):
        if (now := changed.get(edit.file)) is None:
            continue
        old, new = sha256(edit.original), sha256(edit.content)
        swapped = now == new and state in ("applying", *APPLIED)
        taken_back = (known.get(edit.file), now) == (new, old) and state not in APPLIED
        if swapped or taken_back:
            del changed[edit.file]
    return changed


def notice(
    tx: Transaction, settings: Settings, digests: Mapping[str, str], origins: Mapping[str, Origin]
) -> None:
    """Start probation for files that others changed. Call it before their versions are stored."""
    watched = {change.file: change for change in on_probation(tx, settings)}
    if changes := _changes(tx, watched, digests, origins):
        fresh = [c for c in changes if not _same_editing_session(tx, watched.get(c.file))]
        watched |= {change.file: change for change in changes}
        tx.versions.put_changes(c for c in watched.values() if c.before != c.after)
        if fresh:
            _announce(tx, fresh)


def blame(tx: Transaction, settings: Settings, ticket: Ticket) -> Ticket:
    """Name the change that a ticket follows. Call it before the opened ticket is stored."""
    from selffix.review.changes.reach import may_have_caused

    incident = ticket.incident
    if not (incident.file and _may_follow_a_change(incident)):
        return ticket.but(change=None)
    stored = tx.tickets.get(incident.id)
    if stored and stored.state != "closed" and stored.incident.repairable:
        return ticket
    if stored and incident.kind == "rejection" and not incident.repairable:
        return ticket  # It refused before, so no later change taught it to.
    catalog = Catalog(settings)
    if deletion := _deletion(tx, catalog, incident):
        return ticket.but(change=deletion)
    involved = {incident.file, *(entry.file for entry in incident.entries)}
    files = set().union(*map(catalog.family, involved))
    failed = incident.last_seen if stored else incident.first_seen
    suspects = [
        change
        for change in _in_place(tx, settings, catalog, files)
        if incident.id not in change.known_incidents
        and not _came_after(change, failed, settings)
        and may_have_caused(tx, settings, catalog, change, incident)
    ]
    change = max(suspects, key=lambda c: (c.file == incident.file, c.seen, c.file), default=None)
    return ticket.but(change=change)


def _may_follow_a_change(incident: Incident) -> bool:
    """An upgrade can ask for a new package or variable, but it cannot cut the network."""
    if incident.cause:
        return incident.missing is not None
    return incident.repairable or incident.kind in ("rejection", "degrading")


def _deletion(tx: Transaction, catalog: Catalog, incident: Incident) -> Change | None:
    """Return the deletion of the missing module, if that was a file of the skills folder."""
    missing = incident.missing
    module = missing.name if missing and missing.kind == "package" else None
    for file, digest in tx.versions.latest().items() if module else ():
        if module in path_endings(file) and not (catalog.root / file).exists():
            when = {"made": tx.now, "seen": tx.now}
            return Change(
                file=file, description="a deletion", **when, before=digest, after="", kept=False
            )
    return None


def _in_place(
    tx: Transaction, settings: Settings, catalog: Catalog, files: Iterable[str]
) -> list[Change]:
    """List the watched changes that are on disk, also those that the scanner has yet to see."""
    scanned = tx.versions.latest().keys() & files
    digests = {file: digest for file in scanned if (digest := catalog.digest(file))}
    unseen = by_others(tx, digests)
    origins = {file: origin_of(catalog.root / file, tx.now) for file in unseen}
    watched = {change.file: change for change in on_probation(tx, settings)}
    watched |= {change.file: change for change in _changes(tx, watched, unseen, origins)}
    return [c for c in watched.values() if c.before != c.after == digests.get(c.file)]


def _changes(
    tx: Transaction,
    watched: Mapping[str, Change],
    digests: Mapping[str, str],
    origins: Mapping[str, Origin],
) -> list[Change]:
    known, changes = tx.versions.latest(), []
    for file in sorted(digests.keys() & known.keys()):
        before, last = known[file], watched.get(file)
        if last and last.after == before:
            broken = tx.versions.text(file, before) is None
            if last.kept and (broken or _same_editing_session(tx, last)):
                before = last.before
        change = Change(
            file=file,
            **origins[file]._asdict(),
            seen=tx.now,
            before=before,
            after=digests[file],
            kept=tx.versions.text(file, before) is not None,
        )
        changes.append(change)
    unsolved = [t.incident for t in tx.tickets.unsolved()] if changes else []
    known_incidents = tuple(it.id for it in unsolved if it.repairable or it.cause)
    return [change.but(known_incidents=known_incidents) for change in changes]


def _same_editing_session(tx: Transaction, last: Change | None) -> bool:
    return last is not None and tx.now - last.seen < _EDITING_SESSION_S


def _came_after(change: Change, failed: datetime | None, settings: Settings) -> bool:
    """A log's clock may be off, so it is asked only about what happened while nobody watched."""
    unwatched = change.seen - change.made > 2 * settings.watch.beat_s + _CLOCK_SLACK_S
    return unwatched and failed is not None and failed.timestamp() + _CLOCK_SLACK_S < change.made


def _announce(tx: Transaction, changes: list[Change]) -> None:
    files, latest = [change.file for change in changes], max(changes, key=lambda c: c.made)
    by = "by" if len({change.description for change in changes}) == 1 else "last by"
    detail = f"{some(files, _NAMED_FILES)}: changed {by} {latest.description}, and now on probation"
    only = files[0] if len(files) == 1 else None
    tx.trail.add("changed", detail, file=only, facts={"files": len(files)})
