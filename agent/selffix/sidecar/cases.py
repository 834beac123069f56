"""The store's side of a repair: what goes into its case, and what is kept of its outcome."""

from collections.abc import Iterator

from selffix.core.records.base import Record, sha256
from selffix.core.records.drafts import Case, Deed, ModelCall, Offer, Outcome, Refusal, Usage
from selffix.core.records.proposals import Fix
from selffix.core.records.tickets import SELFFIX, Means, Ticket, fingerprint_of
from selffix.core.records.verdicts import Subject
from selffix.core.settings import Settings
from selffix.skills.catalog import Catalog
from selffix.store.budget import Standing
from selffix.store.budget.news import report, report_own_cap, report_unpriced
from selffix.store.budget.reserve import Reservation, last_priced_calls, note_shortfall, reserve
from selffix.store.transaction import Ledger


class Order(Record):
    """A case, with what is needed to turn its outcome into a proposal."""

    case: Case
    skill_file: str
    hashes: dict[str, str]

    @property
    def digest(self) -> str | None:
        return self.hashes.get(self.case.file)


class Repair(Order):
    """An order under way."""

    budget: str
    reservation: Reservation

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


def pack(ledger: Ledger, catalog: Catalog, ticket: Ticket, subject: Subject) -> Order:
    """All that only the failing machine knows. It has no allowance yet."""
    file = subject.file
    case = Case(
        **dict(subject) | {"calls": subject.calls or ledger.calls.to([file, *subject.dependents])},
        allowance=Usage(),
        last_healthy=ledger.versions.last_healthy(file, other_than=subject.original),
        edited_since=ticket.failed_sha256 not in (None, sha256(subject.original)),
    )
    # Hash the texts that are in the case, as the files may have changed since they were read.
    # The catalog has kept them, also those for which the case has a dummy.
    read = {name: catalog.text(name) for name in subject.files} | {file: subject.original}
    hashes = {
        name: digest if (text := read.get(name)) is None else sha256(text)
        for name, digest in catalog.hashes(file).items()
    }
    return Order(case=case, skill_file=catalog.skill_file(file), hashes=hashes)


def fund(ledger: Ledger, settings: Settings, ticket: Ticket, order: Order) -> Repair:
    """Reserve the allowance, and add what is remembered of earlier drafts."""
    reservation = reserve(ledger, settings, report(ledger, settings), ticket.budget)
    healed = [p.fix for p in reversed(ledger.proposals.ever("healed")) if _answers(p.fix, ticket)]
    case = order.case.but(
        allowance=reservation.allowance,
        capped=reservation.capped,
        use_fallback=reservation.use_fallback,
        earlier_calls=last_priced_calls(ledger),
        refused=(*ticket.refused, *_turned_down(ledger, ticket, order.case)),
        hint=ticket.hint,
        insisted=ticket.insisted,
        reproduced=ticket.reproduced and order.case.edited_since,
        remembered=tuple(fix.content for fix in healed if fix.original == order.case.original),
    )
    return Repair(**dict(order.but(case=case)), budget=ticket.budget, reservation=reservation)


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
        if journal.blames_draft and (same_bytes or _answers(fix, ticket)):
            by = "probation" if journal.actor == SELFFIX else "reviewer"
            yield Refusal(content=fix.content, reason=proposal.note, by=by)


def _answers(fix: Fix, ticket: Ticket) -> bool:
    return fingerprint_of(fix.incident.id) == fingerprint_of(ticket.incident.id)


def means(settings: Settings, digest: str | None) -> Means:
    """What a repair has to work with: these bytes, and this model."""
    return Means(sha256=digest, model=settings.model)
