"""The store's side of a repair: what goes into its case, and what is kept of its outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

from selffix.catalog import Catalog
from selffix.records.base import sha256
from selffix.records.drafts import Case, Offer, Outcome, Refusal
from selffix.records.proposals import Fix
from selffix.records.tickets import Ticket
from selffix.records.verdicts import Subject
from selffix.settings import Settings
from selffix.store import Ledger
from selffix.store.spending import Reservation
from selffix.store.trail import SELFFIX


@dataclass(frozen=True)
class Repair:
    """A case under way, with what is needed to turn its outcome into a proposal."""

    case: Case
    reservation: Reservation
    skill_file: str
    hashes: dict[str, str]

    def fix(self, offer: Offer, outcome: Outcome) -> Fix:
        return Fix(
            incident=self.case.incident,
            skill_file=self.skill_file,
            file=self.case.file,
            original=self.case.original,
            content=offer.draft.content,
            hashes=self.hashes,
            dependents=self.case.dependents,
            source=offer.draft.source,
            explanation=offer.draft.explanation,
            verdict=offer.verdict,
            spent=outcome.spent,
        )


def begin(
    ledger: Ledger, settings: Settings, catalog: Catalog, ticket: Ticket, subject: Subject
) -> Repair:
    """Reserve the allowance and pack the case."""
    file, base = subject.file, sha256(subject.original)
    # A reproduction that the model writes is a call beyond the attempts.
    calls = settings.drafting.attempts + settings.drafting.reproduce if settings.model else 0
    reservation = ledger.spending.reserve(ticket.budget, settings.budget, calls)
    healed = [p for p in ledger.proposals.ever("healed") if p.fix.incident.id == ticket.incident.id]
    case = Case(
        **dict(subject) | {"calls": subject.calls or ledger.calls.to([file, *subject.dependents])},
        allowance=reservation.allowance,
        refused=(*ticket.refused, *_turned_down(ledger, ticket, subject)),
        hint=ticket.hint,
        remembered=tuple(
            p.fix.content for p in reversed(healed) if p.fix.original == subject.original
        ),
        last_healthy=ledger.versions.last_healthy(file, other_than=subject.original),
        edited_since=ticket.failed_sha256 not in (None, base),
    )
    # Hash the texts that are in the case, as the files may have changed since they were read.
    hashes = {
        name: sha256(subject.files[name]) if name in subject.files else digest
        for name, digest in catalog.hashes(file).items()
    }
    return Repair(case, reservation, catalog.skill_file(file), hashes)


def _turned_down(ledger: Ledger, ticket: Ticket, subject: Subject) -> Iterator[Refusal]:
    """For this incident, or for any other in the same bytes: two may lead to the same fix."""
    for proposal in ledger.proposals.all("rejected", "rolled-back"):
        fix, journal = proposal.fix, proposal.journal
        same_bytes = (fix.file, fix.original) == (subject.file, subject.original)
        if journal.blames_draft and (same_bytes or fix.incident.id == ticket.incident.id):
            by = "probation" if journal.actor == SELFFIX else "reviewer"
            yield Refusal(content=fix.content, reason=proposal.note, by=by)


def means(settings: Settings, digest: str | None) -> str:
    """What a repair has to work with: these bytes, and this model."""
    return f"{digest} {settings.model}"
