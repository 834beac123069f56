"""The store's side of a repair: what goes into its case, and what is kept of its outcome."""

from collections.abc import Iterator

from pydantic import Field

from selffix.core.records.base import Record, sha256
from selffix.core.records.drafts import (
    Candidate,
    Case,
    ModelCall,
    Outcome,
    Refusal,
    Usage,
    UsageEvent,
)
from selffix.core.records.proposals import Fix
from selffix.core.records.tickets import SELFFIX, RepairInputs, Ticket, fingerprint_of
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.skills.catalog import Catalog
from selffix.store.budget import BudgetStatus
from selffix.store.budget.news import report, report_own_cap, report_unpriced
from selffix.store.budget.reserve import Reservation, last_priced_calls, note_shortfall, reserve
from selffix.store.transaction import Transaction


def _nothing_reserved() -> Reservation:
    return Reservation(id=0, allowance=Usage(), capped=(), shared=(), use_fallback=False)


class Attempt(Record):
    """One attempt at a repair: its case, and what the store needs to file the outcome.

    `pack` makes it where the skill is. `fund` pays for it where it runs, which may be a worker.
    """

    case: Case
    skill_file: str
    """The file that the host loads."""
    hashes: dict[str, str]
    """Of each of the skill's files, as the case holds them."""
    budget: str = ""
    """The incident whose budget pays."""
    reservation: Reservation = Field(default_factory=_nothing_reserved)

    @property
    def digest(self) -> str | None:
        """The hash of the file under repair."""
        return self.hashes.get(self.case.file)

    def short_of_shared_cap(self, outcome: Outcome) -> bool:
        """Whether it ran into a cap that all incidents share, which recovers by itself."""
        return bool(outcome.shortfall and outcome.shortfall.measure in self.reservation.shared)

    def yields_to_fallback(self, now: BudgetStatus) -> bool:
        """Whether the main model's share is spent, and the fallback can take over now."""
        open_to_it = now.forcing("fallback-model") and not now.forcing("model-free")
        return bool(open_to_it and not self.case.use_fallback)

    def fix(self, candidate: Candidate, outcome: Outcome) -> Fix:
        """Build the fix to propose from a candidate that passed."""
        return Fix(
            incident=self.case.incident,
            skill_file=self.skill_file,
            file=self.case.file,
            original=self.case.original,
            content=candidate.draft.content,
            hashes=self.hashes,
            dependents=self.case.dependents,
            source=candidate.draft.source,
            explanation=candidate.draft.explanation,
            verdict=candidate.verdict,
            spent=outcome.spent,
        )


def pack(tx: Transaction, catalog: Catalog, ticket: Ticket, snapshot: Snapshot) -> Attempt:
    """Build an attempt from what only the failing machine knows. It has no allowance yet."""
    file = snapshot.file
    case = Case(
        **dict(snapshot) | {"calls": snapshot.calls or tx.calls.to([file, *snapshot.dependents])},
        allowance=Usage(),
        last_healthy=tx.versions.last_healthy(file, other_than=snapshot.original),
        edited_since=ticket.failed_sha256 not in (None, sha256(snapshot.original)),
    )
    # Hash the texts that are in the case, as the files may have changed since they were read.
    # The catalog has kept them, also those for which the case has a dummy.
    read = {name: catalog.text(name) for name in snapshot.files} | {file: snapshot.original}
    hashes = {
        name: digest if (text := read.get(name)) is None else sha256(text)
        for name, digest in catalog.hashes(file).items()
    }
    return Attempt(case=case, skill_file=catalog.skill_file(file), hashes=hashes)


def fund(tx: Transaction, settings: Settings, ticket: Ticket, attempt: Attempt) -> Attempt:
    """Reserve the allowance, and add what is remembered of earlier drafts."""
    reservation = reserve(tx, settings, report(tx, settings), ticket.budget)
    healed = [p.fix for p in reversed(tx.proposals.ever("healed")) if _answers(p.fix, ticket)]
    case = attempt.case.but(
        allowance=reservation.allowance,
        capped=reservation.capped,
        use_fallback=reservation.use_fallback,
        earlier_calls=last_priced_calls(tx),
        refused=(*ticket.refused, *_turned_down(tx, ticket, attempt.case)),
        hint=ticket.hint,
        insisted=ticket.insisted,
        reproduced=ticket.reproduced and attempt.case.edited_since,
        remembered=tuple(fix.content for fix in healed if fix.original == attempt.case.original),
    )
    return attempt.but(case=case, budget=ticket.budget, reservation=reservation)


def settle(tx: Transaction, settings: Settings, attempt: Attempt, outcome: Outcome) -> BudgetStatus:
    """Charge what the repair did, put it in the trail, and report any cap that it reached."""
    tx.spending.settle(attempt.reservation.id, outcome.spent)
    for usage in outcome.deeds:
        _record(tx, attempt.case, usage)
    if outcome.shortfall and attempt.short_of_shared_cap(outcome):
        note_shortfall(tx, settings, attempt.reservation, outcome.shortfall)
    elif outcome.shortfall:
        cap = f"{outcome.shortfall.measure}_per_incident"
        report_own_cap(tx, attempt.case.incident, attempt.budget, cap)
    return report(tx, settings)


def _record(tx: Transaction, case: Case, usage: UsageEvent) -> None:
    if isinstance(usage, ModelCall):
        event, detail = "model-call", f"{usage.model}: {usage.result}, {usage.tokens} tokens"
        if usage.usd is None and "usd" in case.capped:
            report_unpriced(tx, usage.model)
    else:
        event, detail = "sandbox-run", f"{usage.sandbox}: {usage.result}"
    tx.trail.add(
        event,
        f"{detail}, {usage.seconds:.1f} s",
        incident=case.incident.id,
        file=case.file,
        correlation_id=case.incident.correlation_id,
        facts=usage.model_dump(),
    )


def _turned_down(tx: Transaction, ticket: Ticket, snapshot: Snapshot) -> Iterator[Refusal]:
    """Yield the drafts refused for this incident, or for any other in the same bytes."""
    for proposal in tx.proposals.all("rejected", "rolled-back"):
        fix, journal = proposal.fix, proposal.journal
        same_bytes = (fix.file, fix.original) == (snapshot.file, snapshot.original)
        if journal.blames_draft and (same_bytes or _answers(fix, ticket)):
            by = "probation" if journal.actor == SELFFIX else "reviewer"
            yield Refusal(content=fix.content, reason=proposal.note, by=by)


def _answers(fix: Fix, ticket: Ticket) -> bool:
    return fingerprint_of(fix.incident.id) == fingerprint_of(ticket.incident.id)


def means(settings: Settings, digest: str | None) -> RepairInputs:
    """Return the key that stops the same repair being tried twice: these bytes and this model."""
    return RepairInputs(sha256=digest, model=settings.model)
