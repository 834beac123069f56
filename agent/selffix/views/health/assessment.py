"""The one computation behind every picture of health."""

from datetime import UTC, datetime
from functools import singledispatch

from pydantic import ValidationError

from selffix.core.errors import UnavailableError
from selffix.core.records.proposals import OPEN
from selffix.detect.diagnose import impact
from selffix.store.budget import standing
from selffix.store.workspace import Workspace
from selffix.views.health import reasons
from selffix.views.health.records import Health, Reason, Stored
from selffix.views.health.sidecar import sidecar_health
from selffix.views.health.skills import skills_health

STORE_ERRORS = (UnavailableError, ValidationError)


@singledispatch
def assess(workspace: Workspace) -> Health:
    """It only reads. A store that cannot be read is a reason in the result, not an error."""
    try:
        return _health(workspace, _read(workspace))
    except STORE_ERRORS as error:
        return without_store(workspace, error)


def without_store(workspace: Workspace, error: Exception) -> Health:
    damaged = f"the store in {workspace.settings.state_dir} holds a damaged record"
    detail = damaged if isinstance(error, ValueError) else str(error)
    return _health(workspace, Stored(), reasons.own("down", "store", detail))


def _read(workspace: Workspace) -> Stored:
    with workspace.store.read() as ledger:
        tickets = sorted(ledger.tickets.unsolved(), key=lambda t: impact(t.incident))
        proposals = ledger.proposals.all(*OPEN)
        return Stored(
            paused=ledger.paused,
            skills=skills_health(ledger, workspace.settings, tickets, proposals),
            incidents=tuple(tickets),
            proposals=tuple(proposals),
            spent_today=ledger.spending.today(),
            budget=standing(ledger, workspace.settings),
        )


def _health(workspace: Workspace, stored: Stored, *known: Reason) -> Health:
    settings, watching = workspace.settings, workspace.watched
    sidecar = sidecar_health(workspace, watching=watching, paused=stored.paused)
    found = (*reasons.of_sidecar(sidecar, stored, settings), *reasons.of_skills(stored, settings))
    return Health(
        **dict(stored),
        time=datetime.fromtimestamp(workspace.clock.time(), UTC),
        window_s=settings.health.window_s,
        watching=watching,
        sidecar=sidecar,
        reasons=(*known, *found),
    )
