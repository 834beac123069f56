"""Review for a fleet. A decision changes only the shared store; the nodes then act on it."""

from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from selffix import review
from selffix.budget import standing
from selffix.diagnose import impact
from selffix.errors import RefusedError, UnavailableError
from selffix.fleet import rollout, shared
from selffix.fleet.queues import NO_WORKER, Queues
from selffix.health import Health, assess, reasons
from selffix.health.records import MemberHealth, Reason
from selffix.records.proposals import APPLIED, OPEN, Journal, Proposal
from selffix.records.tickets import fingerprint_of
from selffix.records.verdicts import Verdict
from selffix.review import drafts, freshness
from selffix.review.endings import saved_like
from selffix.store import Ledger
from selffix.store.trail import SELFFIX
from selffix.workspace import Workspace


@dataclass(frozen=True)
class Desk(Workspace):
    """A workspace whose store is the fleet's."""

    own: Workspace = field(kw_only=True)

    @classmethod
    def beside(cls, own: Workspace) -> Self:
        store = shared.SharedStore(own.settings, own.clock.time)
        return cls(own.settings, store, own.clock, own=own)

    @property
    def local(self) -> Workspace:
        return self.own

    @property
    def watched(self) -> bool:
        with self.store.read() as ledger:
            return bool(shared.present(ledger, "node"))


@review.approve.register
def _approve(desk: Desk, id: str, actor: str) -> Proposal:
    with desk.store.write() as ledger:
        proposal = ledger.proposals.get(id)
        if proposal.state == "pending":
            return rollout.start(ledger, proposal, actor)
    if proposal.state not in APPLIED:
        raise review.cannot("approve", proposal)
    return proposal


@review.reject.register
def _reject(desk: Desk, id: str, actor: str, reason: str) -> Proposal:
    with desk.store.write() as ledger:
        return review.turn_down(ledger, ledger.proposals.get(id), actor, reason)


@review.redraft.register
def _redraft(desk: Desk, id: str, actor: str, hint: str) -> Proposal:
    with desk.store.write() as ledger:
        return review.send_back(ledger, ledger.proposals.get(id), actor, hint)


@review.roll_back.register
def _roll_back(desk: Desk, id: str, actor: str, reason: str) -> Proposal:
    why = Journal(actor=actor, reason=reason or f"{actor} asked for it")
    with desk.store.write() as ledger:
        proposal = ledger.proposals.get(id)
        if proposal.state in APPLIED:
            review.refuse_if_built_upon(ledger, proposal)
            return rollout.recall(ledger, proposal, why)
        if proposal.state != "rolled-back":
            raise review.cannot("roll back", proposal)
        if proposal.journal.actor == SELFFIX and proposal.fix.incident.stops_loading:
            # The nodes where it loads have kept it, until a person asks.
            ledger.proposals.put_journal(proposal, proposal.journal.but(actor=actor))
            incident, id = proposal.fix.incident.id, proposal.queued_id
            ledger.trail.add("asked", why.reason, actor=actor, incident=incident, proposal=id)
        return proposal


@freshness.refresh.register
def _refresh(desk: Desk) -> None:
    """Each node does so for its own files."""


@drafts.edit.register
def _edit(desk: Desk, id: str, actor: str, content: str, warn: object = None) -> Proposal:
    with desk.store.read() as ledger:
        proposal, workers = ledger.proposals.get(id), shared.present(ledger, "worker")
    if proposal.state != "pending":
        raise review.cannot("edit", proposal)
    if (content := saved_like(content, proposal.fix.content)) == proposal.fix.content:
        return proposal
    if not workers:
        raise UnavailableError("no-worker", NO_WORKER)
    with closing(Queues(desk.settings)) as queues:
        answer = queues.recheck(proposal.queued_id, actor, content)
    if "verdict" in answer:
        raise drafts.DraftRejectedError(Verdict(**answer["verdict"]))
    if "error" in answer:
        exit_code, *error = answer["error"]
        raise (RefusedError if exit_code == RefusedError.exit_code else UnavailableError)(*error)
    with desk.store.read() as ledger:
        return ledger.proposals.get(answer["proposal"])


@drafts.revert.register
def _revert(desk: Desk, incident_id: str, actor: str, warn: object) -> Proposal:
    message = "a fleet has no one earlier version; edit a proposal, or deploy the version you want"
    raise RefusedError("in-a-fleet", message)


@assess.register
def _assess(desk: Desk) -> Health:
    """This machine's sidecar and skills, if it has any, with the fleet's work and members."""
    health = assess(desk.own)
    own = [it for it in health.reasons if it.code not in ("paused", "budget")]
    health = health.but(reasons=tuple(own) if desk.settings.skills.is_dir() else ())
    try:
        with desk.store.read() as ledger:
            fleet = _with_fleet(ledger, desk, health)
    except UnavailableError as error:
        state = "degraded" if health.watching else "down"  # A node still guards its own files.
        return health.but(reasons=(reasons.own(state, "database", error.message), *health.reasons))
    return fleet.but(reasons=(*fleet.reasons, *reasons.of_limits(fleet), *_of_members(fleet)))


def _with_fleet(ledger: Ledger, desk: Desk, health: Health) -> Health:
    tickets = ledger.tickets.unsolved()
    told = {fingerprint_of(ticket.incident.id) for ticket in tickets}
    tickets += [ticket for ticket in health.incidents if ticket.incident.id not in told]
    return health.but(
        paused=bool(ledger.values.get("paused")),
        incidents=tuple(sorted(tickets, key=lambda ticket: impact(ticket.incident))),
        proposals=tuple(ledger.proposals.all(*OPEN)),
        spent_today=ledger.spending.today(),
        budget=standing(ledger, shared.with_caps(ledger, desk.settings)),
        fleet=tuple(
            MemberHealth(
                name=member.name,
                role=member.role,
                state=member.health if member.absent_at > ledger.now else "absent",
                detail=member.detail,
                last_seen=datetime.fromtimestamp(member.seen, UTC),
            )
            for member in shared.members(ledger).values()
        ),
    )


def _of_members(health: Health) -> list[Reason]:
    found = []
    if not any(it.role == "worker" and it.state != "absent" for it in health.fleet):
        found.append(reasons.own("degraded", "no-worker", NO_WORKER))
    for state in ("absent", "down", "degraded"):
        if names := [it.name for it in health.fleet if (it.role, it.state) == ("node", state)]:
            detail = f"{state} in the fleet: {reasons.some(names)}"
            found.append(Reason(about="skills", state="degraded", code="nodes", detail=detail))
    return found
