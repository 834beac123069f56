"""Each skill's state and reliability."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, get_args

from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import ON_TRIAL, Proposal
from selffix.core.records.tickets import Ticket
from selffix.core.records.traffic import Traffic
from selffix.core.settings import Settings
from selffix.core.wording import release_hint
from selffix.detect.scan import hosted_skills
from selffix.review.changes.drift import drifted
from selffix.review.changes.tracking import on_probation
from selffix.review.quarantine import quarantined
from selffix.skills.catalog import Catalog
from selffix.skills.format import Skill
from selffix.store.queries import opened_at, swaps
from selffix.store.transaction import Transaction
from selffix.views.health.records import SkillHealth, SkillState


class Mark(NamedTuple):
    """A state that something puts a file in, and what that is. The fields are `SkillHealth`'s."""

    state: SkillState
    detail: str
    since: datetime | None = None
    incident: str | None = None
    proposal: str | None = None
    does_not_load: bool = False


_rank = get_args(SkillState).index
_FAILURES_THAT_TELL = 3


def skills_health(
    tx: Transaction, settings: Settings, tickets: Sequence[Ticket], proposals: Sequence[Proposal]
) -> tuple[SkillHealth, ...]:
    """Return each skill's health, worst first. Of equally bad tickets, the first is named."""
    marks = defaultdict(list)
    for file, mark in (*_repairs(tx, tickets, proposals), *_changes(tx, settings)):
        marks[file].append(mark)
    traffic = tx.traffic.between(tx.now - settings.health.window_s, tx.now)
    fixes = Counter(swaps(tx))
    accounted_for = _accounted_for(tx, settings, tickets)

    def of(skill: Skill) -> SkillHealth:
        called = sum((traffic[file] for file in skill.files if file in traffic), Traffic())
        found = [mark for file in skill.files for mark in marks[file]]
        observed = _observed(called, accounted_for=not accounted_for.isdisjoint(skill.files))
        worst = min([*found, observed], key=lambda it: (_rank(it.state), not it.does_not_load))
        held = sum(fixes[file, True] for file in skill.files)
        return SkillHealth(
            name=skill.name,
            file=skill.file,
            **worst._asdict(),
            calls=called.calls,
            failures=called.failures,
            error_rate=called.error_rate,
            p95_ms=called.p95_ms and round(called.p95_ms, 3),
            fixes_applied=held + sum(fixes[file, False] for file in skill.files),
            fixes_held=held,
        )

    skills = map(of, _skills(tx, settings))
    return tuple(sorted(skills, key=lambda it: (_rank(it.state), -it.failures, -it.calls, it.file)))


def _skills(tx: Transaction, settings: Settings) -> list[Skill]:
    """Also those in quarantine, which have left the folder."""
    present = hosted_skills(Catalog(settings), settings) if settings.skills.is_dir() else []
    held = [Skill(name=it.skill, file=it.file, files=it.files) for it in quarantined(tx)]
    return list({skill.file: skill for skill in (*held, *present)}.values())


def _observed(traffic: Traffic, *, accounted_for: bool) -> Mark:
    if traffic.error_rate is not None and traffic.error_rate > 0.5:
        failing = traffic.failures >= _FAILURES_THAT_TELL and not accounted_for
        detail = f"{traffic.failures} of {traffic.calls} calls failed or were refused"
        return Mark("failing" if failing else "unknown", detail)
    if traffic.calls > traffic.failures:
        return Mark("healthy", "")
    return Mark("unknown", "no call was seen to succeed")


def _accounted_for(tx: Transaction, settings: Settings, unsolved: Sequence[Ticket]) -> set[str]:
    """The files whose failures are a fault's or an outage's, which tells if they are over."""
    since = tx.now - settings.health.window_s
    recent = (ticket for ticket in tx.tickets.all() if ticket.seen_at > since)
    faults = (it.incident for it in recent if it.dismissal or _state_caused_by(it.incident))
    faulty = {file for it in faults for file in it.affected}
    refusals = (ticket.incident for ticket in unsolved if not _state_caused_by(ticket.incident))
    return faulty - {file for it in refusals for file in it.affected}


def _repairs(
    tx: Transaction, tickets: Sequence[Ticket], proposals: Sequence[Proposal]
) -> Iterator[tuple[str, Mark]]:
    fixes = {p.fix.incident.id: p for p in proposals}
    opened = opened_at(tx, [ticket.incident.id for ticket in tickets])
    for incident in (ticket.incident for ticket in tickets):
        id, fix = incident.id, fixes.get(incident.id)
        if fix and fix.state in ON_TRIAL:
            mark = Mark("probation", f"proposal {fix.id} is on trial", None, id, fix.id)
            yield from ((file, mark) for file in {*fix.fix.files, *incident.affected})
        elif state := _state_caused_by(incident):
            since, proposal = opened.get(id, incident.first_seen), fix.id if fix else None
            mark = Mark(state, incident.summary, since, id, proposal, incident.stops_loading)
            yield from ((file, mark) for file in _files_still_affected(incident))


def _state_caused_by(incident: Incident) -> SkillState | None:
    if incident.kind == "degrading":
        return "degrading"
    if incident.kind in ("environment", "systemic"):
        return "failing" if incident.stops_loading else "outage"
    refuses_bad_input = incident.kind == "rejection" and not incident.repairable
    return None if refuses_bad_input or incident.kind == "warning" else "failing"


def _files_still_affected(incident: Incident) -> set[str]:
    """A fault in the code is still there after a good call; anything else has passed."""
    if incident.repairable or incident.kind == "degrading":
        return set(filter(None, (incident.file, *incident.affected)))
    return set(incident.affected) - set(incident.succeeded)


def _changes(tx: Transaction, settings: Settings) -> Iterator[tuple[str, Mark]]:
    for held in quarantined(tx):
        since = datetime.fromtimestamp(held.since, UTC)
        yield held.file, Mark("quarantined", release_hint(held.file), since, held.incident)
    for proposal in drifted(tx):
        mark = Mark("drifted", proposal.note, proposal=proposal.id)
        yield from ((file, mark) for file in proposal.fix.files)
    changes = on_probation(tx, settings)
    in_place = tx.versions.latest() if changes else {}
    for change in changes:
        if in_place.get(change.file) == change.after:  # Not once a fix has replaced it.
            yield change.file, Mark("probation", f"it was changed by {change.description}")
