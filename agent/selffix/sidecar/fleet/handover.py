"""The repair request that a node stores for the workers, and the masking of what the fleet sees."""

from collections.abc import Iterator

from selffix.core.masking.masker import Masker, configured_secrets
from selffix.core.records.base import Record
from selffix.core.records.proposals import Fix
from selffix.core.records.tickets import Ticket
from selffix.core.settings import Settings
from selffix.sidecar.attempts import Attempt
from selffix.skills.catalog import Catalog, leads_out
from selffix.skills.redact import Redactor
from selffix.store.transaction import Transaction
from selffix.store.values import Name

_FROM_LOGS = ("summary", "message", "advice", "source_line", "evidence", "inputs", "correlation_id")
_FROM_THE_SANDBOX = ("findings", "checks", "invariants", "failing_input", "counterexample")

HOST_SETTINGS = {"host", "hosts", "older_host", "host_python_version"}
"""The settings that a worker takes from the node."""


class RepairRequest(Record):
    """What a node stores for the workers: an attempt, not yet funded, and the host's settings."""

    order: Attempt
    settings: dict[str, object]
    """Those of the node's that a worker must go by for this case."""


def get_request(tx: Transaction, fault: str) -> RepairRequest | None:
    """Return the stored request for a fault, if there is one."""
    return tx.values.parsed(Name.REPAIR_REQUEST + fault, RepairRequest)


def put_request(tx: Transaction, fault: str, request: RepairRequest) -> None:
    """Store a request for the workers."""
    funding = {"order": {"budget", "reservation"}}  # The worker adds it.
    tx.values.put(Name.REPAIR_REQUEST + fault, request.model_dump(mode="json", exclude=funding))


def requested_faults(tx: Transaction) -> list[str]:
    """List the ids of the faults that have a request."""
    return tx.values.named(Name.REPAIR_REQUEST)


def forget_request(tx: Transaction, fault: str) -> None:
    """Delete a fault's request."""
    tx.values.forget(Name.REPAIR_REQUEST + fault)


def request_for(attempt: Attempt, settings: Settings) -> RepairRequest:
    """Build the request for an attempt. Files behind a link that leads out stay here."""
    case = attempt.case
    files = {name: text for name, text in case.files.items() if not leads_out(settings, name)}
    dependents = tuple(name for name in case.dependents if name in files)
    attempt = attempt.but(case=case.but(files=files, dependents=dependents))
    host = settings.model_dump(mode="json", include=HOST_SETTINGS, exclude_unset=True)
    found = _secrets_in(attempt, settings)
    values = [it for it in configured_secrets(settings) if it in found]
    secrets = {"values": values, "discovered": found, "patterns": settings.secrets.patterns}
    return RepairRequest(order=attempt, settings=host | {"secrets": secrets})


def masked_ticket(ticket: Ticket, settings: Settings) -> Ticket:
    """Mask a ticket on its node, as the machine that shows it lacks the node's secrets."""
    incident = ticket.incident
    files = Catalog(settings).code([incident.file]) if incident.file else {}
    redactor = Redactor(settings, files, incident.inputs, incident)
    masked = redactor.within(incident, *_FROM_LOGS)
    return ticket.but(incident=masked, note=redactor.prose(ticket.note))


def masked_fix(fix: Fix, settings: Settings) -> Fix:
    """Mask a fix on the worker. A node that takes it puts its own incident back."""
    redactor = Redactor(settings, fix.originals, fix.incident.inputs, fix)
    return fix.but(
        incident=redactor.within(fix.incident, *_FROM_LOGS),
        verdict=redactor.within(fix.verdict, *_FROM_THE_SANDBOX),
    )


def _secrets_in(attempt: Attempt, settings: Settings) -> list[str]:
    """List the pieces of the case that this node would mask.

    That gives away nothing that the case lacks: of a token cut short, only what the log kept.
    """
    texts = set(_texts(attempt.case.model_dump(mode="json")))
    masker = Masker(settings, texts)
    return sorted({secret for text in texts for secret in masker.found(text)})


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield str(value)
