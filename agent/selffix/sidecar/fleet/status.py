"""Add the fleet's work and members to a machine's health."""

from datetime import UTC, datetime

from selffix.core.errors import UnavailableError
from selffix.core.records.proposals import OPEN
from selffix.core.records.tickets import fingerprint_of
from selffix.core.settings import Settings
from selffix.core.wording import some
from selffix.detect.diagnose.grouping import impact
from selffix.sidecar.fleet import roster, shared
from selffix.sidecar.fleet.job_queues import NO_WORKER
from selffix.store.budget import budget_status
from selffix.store.transaction import Transaction
from selffix.store.workspace import Workspace
from selffix.views.health import Health, reasons
from selffix.views.health.records import MemberHealth, Reason, SidecarHealth, State


def with_fleet(health: Health, fleet_workspace: Workspace) -> Health:
    """Combine this machine's health, if it has a sidecar, with the fleet's."""
    health = _own_part(health, fleet_workspace.settings)
    try:
        with fleet_workspace.store.read() as tx:
            fleet = _with_work(tx, fleet_workspace, health)
    except UnavailableError as error:
        # A node still guards its own files.
        state: State = "degraded" if health.watching else "down"
        detail = f"{error.message}; until then, nothing of the fleet's is shown here"
        return health.but(
            reasons=(reasons.sidecar_reason(state, "database", detail), *health.reasons)
        )
    return fleet.but(reasons=(*fleet.reasons, *reasons.of_limits(fleet), *_of_members(fleet)))


def _own_part(health: Health, settings: Settings) -> Health:
    """A reviewer's machine may have a checkout of the skills, but no log and no `watch`."""
    started = health.sidecar.state != "never-started"
    if started or (settings.log and settings.skills.is_dir()):
        own = (it for it in health.reasons if it.code not in ("paused", "budget"))
        return health.but(reasons=tuple(own))
    return health.but(reasons=(), skills=(), sidecar=SidecarHealth(state="elsewhere"))


def _with_work(tx: Transaction, fleet_workspace: Workspace, health: Health) -> Health:
    tickets = tx.tickets.unsolved()
    told = {fingerprint_of(ticket.incident.id) for ticket in tickets}
    tickets += [it for it in (*health.incidents, *health.dismissed) if it.incident.id not in told]
    tickets.sort(key=lambda ticket: impact(ticket.incident))
    return health.but(
        paused=tx.paused,
        incidents=tuple(it for it in tickets if not it.dismissal),
        dismissed=tuple(it for it in tickets if it.dismissal),
        proposals=tuple(tx.proposals.all(*OPEN)),
        spent_today=tx.spending.today(),
        budget=budget_status(tx, shared.with_caps(tx, fleet_workspace.settings)),
        fleet=tuple(
            MemberHealth(
                name=member.name,
                role=member.role,
                state=member.health if member.absent_at > tx.now else "absent",
                detail=member.detail,
                last_seen=datetime.fromtimestamp(member.seen, UTC),
            )
            for member in roster.listed(tx)
        ),
    )


def _of_members(health: Health) -> list[Reason]:
    found = []
    if not any(it.role == "worker" and it.state != "absent" for it in health.fleet):
        found.append(reasons.sidecar_reason("degraded", "no-worker", NO_WORKER))
    for state in ("absent", "down", "degraded"):
        if names := [it.name for it in health.fleet if (it.role, it.state) == ("node", state)]:
            detail = f"{state} in the fleet: {some(names)}"
            found.append(Reason(about="skills", state="degraded", code="nodes", detail=detail))
    return found
