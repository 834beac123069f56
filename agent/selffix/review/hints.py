"""Accept a reviewer's hint for the next draft only if a model will read it."""

from selffix.core.errors import RefusedError, SelffixError
from selffix.core.masking.masker import Masker
from selffix.core.records.tickets import Ticket
from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.values import Name
from selffix.store.workspace import Workspace

NO_MODEL = "no model is configured to read it; start the `watch` or `worker` with --model"


def has_model(workspace: Workspace, tx: Transaction) -> bool:
    """Whether the process that drafts has a model, as that process told the store."""
    theirs = tx.values.parsed(Name.HAS_MODEL, bool)
    if workspace.settings.database:
        return theirs is not False  # Until a worker has started, there is no telling.
    return bool(theirs or (workspace.settings.model and not workspace.watched))


def how_to_mend(file: str, incident: str, *, with_model: bool) -> str:
    """Say what a person can do about a fault that selffix has given up on."""
    if with_model:
        return f"mend {file}, or ask for another draft with `selffix retry {incident}`"
    return f"mend {file}, or give it to your coding agent through `selffix mcp`"


def refuse_unread_hint(workspace: Workspace, tx: Transaction, ticket: Ticket | None) -> None:
    """Refuse a hint for this ticket that no model would get to read."""
    if why := _obstacle(workspace, tx, ticket):
        raise RefusedError("hint-refused", f"the hint was not taken: {why}")


def _obstacle(workspace: Workspace, tx: Transaction, ticket: Ticket | None) -> str | None:
    from selffix.repair.gate.rules import unchangeable  # Idle, the sidecar needs no gate.

    if ticket is None:
        return "only `replay` has met this incident, and `watch` does not have it"
    if not has_model(workspace, tx):
        return NO_MODEL
    if workspace.settings.database:
        closed = "the incident is closed, and a fleet drafts only for a fault that a node has"
        return closed if ticket.state == "closed" else None
    try:
        snapshot = snapshot_of(Catalog(workspace.settings), ticket.incident.file or "")
    except SelffixError as error:
        return error.message
    return unchangeable(snapshot, workspace.settings)


def safe_to_share(workspace: Workspace, words: str) -> str:
    """Mask a reviewer's words in a fleet, whose workers do not know local secrets."""
    return Masker(workspace.settings).blank(words) if workspace.settings.database else words
