"""The store's side of a repair: what goes into its case, and what is kept of its outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

from selffix.budget import Standing
from selffix.budget.news import report, report_own_cap, report_unpriced
from selffix.budget.reserve import Reservation, note_shortfall, reserve
from selffix.catalog import Catalog
from selffix.records.base import sha256
from selffix.records.drafts import Case, Deed, ModelCall, Offer, Outcome, Refusal
from selffix.records.proposals import Fix
from selffix.records.tickets import Ticket
from selffix.records.verdicts import Subject
from selffix.settings import Settings
from selffix.store import Ledger
from selffix.store.trail import SELFFIX


@dataclass(frozen=True)
class Repair:
    """A case under way, with what is needed to turn its outcome into a proposal."""

    case: Case
    budget: str
    reservation: Reservation
    skill_file: str
    hashes: dict[str, str]

    def short_of_shared_cap(self, outcome: Outcome) -> bool:
        """It ran into a cap that recovers by itself, and not into the incident's own."""
        return bool(outcome.shortfall and outcome.shortfall.measure in self.reservation.shared)

    def yields_to_fallback(self, now: Standing) -> bool:
        """The main model ran out of its share, and the fallback can take over at once."""
        open_to_it = now.forcing("fallback-model") and not now.forcing("model-free")
        return bool(open_to_it and not self.case.use_fallback)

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
    reservation = reserve(ledger, settings, report(ledger, settings), ticket.budget)
    healed = [p for p in ledger.proposals.ever("healed") if p.fix.incident.id == ticket.incident.id]
    case = Case(
        **dict(subject) | {"calls": subject.calls or ledger.calls.to([file, *subject.dependents])},
        allowance=reservation.allowance,
        capped=reservation.capped,
        use_fallback=reservation.use_fallback,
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
    return Repair(case, ticket.budget, reservation, catalog.skill_file(file), hashes)


def settle(ledger: Ledger, settings: Settings, repair: Repair, outcome: Outcome) -> Standing:
    """Charge what the repair did, put it in the trail, and report any cap that it reached."""
    ledger.spending.settle(repair.reservation.id, outcome.spent)
    for deed in outcome.deeds:
        _record(ledger, repair.case, deed)
    if outcome.shortfall and repair.short_of_shared_cap(outcome):
        note_shortfall(ledger, settings, repair.reservation, outcome.shortfall)
    elif outcome.shortfall:
        cap = f"{outcome.shortfall.measure}_per_incident"
        report_own_cap(ledger, repair.case.incident, repair.budget, cap)
    return report(ledger, settings)


def _record(ledger: Ledger, case: Case, deed: Deed) -> None:
    if isinstance(deed, ModelCall):
        event, detail = "model-call", f"{deed.model}: {deed.result}, {deed.tokens} tokens"
        if deed.usd is None and "usd" in case.capped:
            report_unpriced(ledger, deed.model)
    else:
        event, detail = "sandbox-run", f"{deed.sandbox}: {deed.result}"
    ledger.trail.add(
        event,
        f"{detail}, {deed.seconds:.1f} s",
        incident=case.incident.id,
        file=case.file,
        correlation_id=case.incident.correlation_id,
        facts=deed.model_dump(),
    )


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
