"""Each skill's state and reliability."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import ON_TRIAL, Proposal
from selffix.core.records.tickets import Ticket
from selffix.core.records.traffic import Traffic
from selffix.core.settings import Settings
from selffix.core.wording import release_hint
from selffix.detect.scan import hosted_skills
from selffix.review.changes.drift import drifted
from selffix.review.changes.tracking import on_probation
from selffix.review.dismissals import in_force
from selffix.review.quarantine import quarantined
from selffix.skills.catalog import Catalog
from selffix.skills.format import Skill
from selffix.store.queries import swaps
from selffix.store.transaction import Transaction
from selffix.views.health.records import SkillHealth, SkillState

FileState = tuple[str, SkillState, str]
"""A file, the state that something puts it in, and what that is."""

_rank = get_args(SkillState).index
_FAILURES_THAT_TELL = 3


def skills_health(
    tx: Transaction, settings: Settings, tickets: Sequence[Ticket], proposals: Sequence[Proposal]
) -> tuple[SkillHealth, ...]:
    """Return each skill's health, worst first. Of equally bad tickets, the first is named."""
    marks = defaultdict(list)
    for file, state, detail in (*_repairs(tickets, proposals), *_changes(tx, settings)):
        marks[file].append((state, detail))
    traffic = tx.traffic.between(tx.now - settings.health.window_s, tx.now)
    fixes = Counter(swaps(tx))
    accounted_for = _accounted_for(tx, settings, tickets)

    def of(skill: Skill) -> SkillHealth:
        called = sum((traffic[file] for file in skill.files if file in traffic), Traffic())
        found = [mark for file in skill.files for mark in marks[file]]
        observed = _observed(called, accounted_for=not accounted_for.isdisjoint(skill.files))
        state, detail = min([*found, observed], key=lambda mark: _rank(mark[0]))
        held = sum(fixes[file, True] for file in skill.files)
        return SkillHealth(
            name=skill.name,
            file=skill.file,
            state=state,
            detail=detail,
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


def _observed(traffic: Traffic, *, accounted_for: bool) -> tuple[SkillState, str]:
    if traffic.error_rate is not None and traffic.error_rate > 0.5:
        failing = traffic.failures >= _FAILURES_THAT_TELL and not accounted_for
        detail = f"{traffic.failures} of {traffic.calls} calls failed or were refused"
        return "failing" if failing else "unknown", detail
    if traffic.calls > traffic.failures:
        return "healthy", ""
    return "unknown", "no call was seen to succeed"


def _accounted_for(tx: Transaction, settings: Settings, unsolved: Sequence[Ticket]) -> set[str]:
    """The files whose failures are a fault's or an outage's, which tells if they are over."""
    since = tx.now - settings.health.window_s
    recent = (ticket for ticket in tx.tickets.all() if ticket.seen_at > since)
    faults = (it.incident for it in recent if it.dismissal or _state_caused_by(it.incident))
    faulty = {file for it in faults for file in it.affected}
    refusals = (ticket.incident for ticket in unsolved if not _state_caused_by(ticket.incident))
    return faulty - {file for it in refusals for file in it.affected}


def _repairs(tickets: Sequence[Ticket], proposals: Sequence[Proposal]) -> Iterator[FileState]:
    on_trial = {p.fix.incident.id: p for p in proposals if p.state in ON_TRIAL}
    for incident in (ticket.incident for ticket in tickets):
        if fix := on_trial.get(incident.id):
            for file in {*fix.fix.files, *incident.affected}:
                yield file, "probation", f"proposal {fix.id} is on trial"
        elif state := _state_caused_by(incident):
            for file in _files_still_affected(incident):
                yield file, state, incident.summary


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


def _changes(tx: Transaction, settings: Settings) -> Iterator[FileState]:
    for held in quarantined(tx):
        yield held.file, "quarantined", release_hint(held.file)
    for proposal in drifted(tx):
        if not in_force(tx, proposal.fix.incident.id):
            yield from ((file, "drifted", proposal.note) for file in proposal.fix.files)
    for change in on_probation(tx, settings):
        yield change.file, "probation", f"it was changed by {change.description}"
