"""The repair request that a node stores for the workers, and the masking of what the fleet sees."""

from collections.abc import Iterator

from selffix.core.masking.masker import Masker, configured_secrets
from selffix.core.records.proposals import Fix
from selffix.core.records.tickets import Ticket
from selffix.core.settings import Settings
from selffix.sidecar.cases import Attempt
from selffix.sidecar.fleet.shared import OF_THE_HOST, Consignment
from selffix.skills.catalog import Catalog, leads_out
from selffix.skills.redact import Redactor

_FROM_LOGS = ("summary", "message", "advice", "source_line", "evidence", "inputs", "correlation_id")
_FROM_THE_SANDBOX = ("findings", "checks", "invariants", "failing_input", "counterexample")


def consignment_of(order: Attempt, settings: Settings) -> Consignment:
    """Build the request for an attempt. Files behind a link that leads out stay here."""
    case = order.case
    files = {name: text for name, text in case.files.items() if not leads_out(settings, name)}
    dependents = tuple(name for name in case.dependents if name in files)
    order = order.but(case=case.but(files=files, dependents=dependents))
    host = settings.model_dump(mode="json", include=OF_THE_HOST, exclude_unset=True)
    found = _secrets_in(order, settings)
    values = [it for it in configured_secrets(settings) if it in found]
    secrets = {"values": values, "discovered": found, "patterns": settings.secrets.patterns}
    return Consignment(order=order, settings=host | {"secrets": secrets})


def shown_ticket(ticket: Ticket, settings: Settings) -> Ticket:
    """Mask a ticket on its node, as the machine that shows it lacks the node's secrets."""
    incident = ticket.incident
    files = Catalog(settings).code([incident.file]) if incident.file else {}
    redactor = Redactor(settings, files, incident.inputs, incident)
    masked = redactor.within(incident, *_FROM_LOGS)
    return ticket.but(incident=masked, note=redactor.prose(ticket.note))


def shown_fix(fix: Fix, settings: Settings) -> Fix:
    """Mask a fix on the worker. A node that takes it puts its own incident back."""
    redactor = Redactor(settings, {fix.file: fix.original}, fix.incident.inputs, fix)
    return fix.but(
        incident=redactor.within(fix.incident, *_FROM_LOGS),
        verdict=redactor.within(fix.verdict, *_FROM_THE_SANDBOX),
    )


def _secrets_in(order: Attempt, settings: Settings) -> list[str]:
    """List the pieces of the case that this node would mask.

    That gives away nothing that the case lacks: of a token cut short, only what the log kept.
    """
    texts = set(_texts(order.case.model_dump(mode="json")))
    masker = Masker(settings, texts)
    return sorted({secret for text in texts for secret in masker.found(text)})


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield str(value)
