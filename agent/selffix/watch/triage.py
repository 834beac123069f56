"""Look over the unsolved incidents as time passes."""

from selffix.records.incidents import Incident
from selffix.settings import Settings
from selffix.store import Ledger
from selffix.workspace import Workspace


def suspension(ledger: Ledger, settings: Settings, incident: Incident) -> str | None:
    """Why drafting for this incident must wait."""
    for ticket in ledger.tickets.all("stuck"):
        if ticket.incident.kind == "systemic" and incident.file in ticket.incident.affected:
            return f"suspended while systemic incident {ticket.incident.id} lasts"
    return None


class Triage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def step(self) -> None:
        pass
