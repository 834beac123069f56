"""An attempt at a repair, as the store sees it: pack its case, fund it, and file its outcome.

The same steps run on one machine, in `replay` and on a fleet's worker.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field

from selffix.core.records.base import Record, sha256
from selffix.core.records.drafts import (
    Candidate,
    Case,
    ModelCall,
    Outcome,
    Refusal,
    Stop,
    Usage,
    UsageEvent,
)
from selffix.core.records.proposals import Fix, Proposal
from selffix.core.records.tickets import SELFFIX, RepairInputs, Ticket, fingerprint_of
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.core.wording import DAY_S, HOUR_S, clauses
from selffix.repair.basis import Basis
from selffix.repair.draft.budget import MeteredSandbox, OverBudgetError, RepairBudget
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox
from selffix.repair.snapshot import with_calls
from selffix.skills.catalog import Catalog
from selffix.store.budget import BudgetStatus
from selffix.store.budget.breaches import report_breaches, report_own_cap, report_unpriced
from selffix.store.budget.reserve import (
    Reservation,
    last_priced_calls,
    note_shortfall,
    proposals_made,
    renew_if_held,
    reserve,
    reserve_job,
)
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import Move, move_ticket
from selffix.store.values import Name
from selffix.store.workspace import Workspace

_HOURLY_SETBACKS = 30
"""After these, which take about a day, a repair is tried only once a day."""
_KEPT_REFUSALS = 10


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
    basis: Basis | None = None
    """The same for every skill that a draft may change. An earlier release queued none."""
    budget: str = ""
    """The incident whose budget pays."""
    reservation: Reservation = Field(default_factory=_nothing_reserved)

    @property
    def digest(self) -> str | None:
        """The hash of the file under repair."""
        return self.hashes.get(self.case.file)

    @property
    def bound(self) -> Basis:
        """What binds a draft of the case to its bytes."""
        own = {self.case.file: self.skill_file}
        return self.basis or Basis(skill_files=own, hashes={self.skill_file: self.hashes})

    def short_of_shared_cap(self, outcome: Outcome) -> bool:
        """Whether it ran into a cap that all incidents share, which recovers by itself."""
        return bool(outcome.shortfall and outcome.shortfall.measure in self.reservation.shared)

    def yields_to_fallback(self, status: BudgetStatus) -> bool:
        """Whether the main model's share is spent, and the fallback can take over now."""
        open_to_it = status.forcing("fallback-model") and not status.forcing("model-free")
        return bool(open_to_it and not self.case.use_fallback)

    def fix(self, candidate: Candidate, outcome: Outcome) -> Fix:
        """Build the fix to propose from a candidate that passed."""
        fix = self.bound.fix(self.case, candidate.draft, candidate.verdict)
        return fix.but(spent=outcome.spent, transcript=outcome.transcript)


def pack(tx: Transaction, catalog: Catalog, ticket: Ticket, snapshot: Snapshot) -> Attempt:
    """Build an attempt from what only the failing machine knows. It has no allowance yet."""
    file = snapshot.file
    if not snapshot.calls:
        snapshot = with_calls(
            snapshot, [*tx.calls.to(list(snapshot.files)), *snapshot.further_calls]
        )
    case = Case(
        **dict(snapshot),
        allowance=Usage(),
        last_healthy=tx.versions.last_healthy(file, other_than=snapshot.original),
        edited_since=ticket.failed_sha256 not in (None, sha256(snapshot.original)),
    )
    basis, skill_file = Basis.of(catalog, snapshot), catalog.skill_file(file)
    opened = tx.proposals.open_by_skill()
    taken = {
        name: f"its skill already has proposal {opened[skill].id}"
        for name, skill in basis.skill_files.items()
        if skill in opened and skill != skill_file
    }
    case = case.but(read_only=case.read_only | taken)
    return Attempt(case=case, skill_file=skill_file, hashes=basis.hashes[skill_file], basis=basis)


def fund(tx: Transaction, settings: Settings, ticket: Ticket, attempt: Attempt) -> Attempt:
    """Reserve the allowance, and add what is remembered of earlier drafts."""
    reservation = reserve(tx, settings, report_breaches(tx, settings), ticket.budget)
    attempt = recall(tx, ticket, attempt)
    case = attempt.case.but(
        allowance=reservation.allowance,
        capped=reservation.capped,
        use_fallback=reservation.use_fallback,
        earlier_calls=last_priced_calls(tx),
    )
    return attempt.but(case=case, reservation=reservation)


def recall(tx: Transaction, ticket: Ticket, attempt: Attempt) -> Attempt:
    """Add what is remembered of earlier drafts, and whose budget pays."""
    healed = [p.fix for p in reversed(tx.proposals.ever("healed")) if _answers(p.fix, ticket)]
    case = attempt.case.but(
        refused=(*ticket.refused, *_turned_down(tx, ticket, attempt.case)),
        hint=ticket.hint,
        test=attempt.case.test or attempt.case.reporters_test,
        stop=ticket.stop,
        insisted=ticket.insisted,
        reproduced=ticket.reproduced and attempt.case.edited_since,
        remembered=tuple(fix.draft for fix in healed if _same_bytes(fix, attempt.case)),
    )
    return attempt.but(case=case, budget=ticket.budget)


def settle(tx: Transaction, settings: Settings, attempt: Attempt, outcome: Outcome) -> BudgetStatus:
    """Charge what the repair did, put it in the trail, and report any cap that it reached."""
    tx.spending.settle(attempt.reservation.id, outcome.spent)
    for usage in outcome.deeds:
        _record(tx, settings, attempt.case, usage)
    if outcome.shortfall and attempt.short_of_shared_cap(outcome):
        note_shortfall(tx, settings, attempt.reservation, outcome.shortfall)
    elif outcome.shortfall:
        cap = f"{outcome.shortfall.measure}_per_incident"
        report_own_cap(tx, attempt.case.incident, attempt.budget, cap)
    return report_breaches(tx, settings)


class ChargedSandbox(Sandbox):
    """Charges each job to the store's budgets by itself. An agent may leave at any moment, and
    would forfeit an allowance that was reserved for the whole investigation.
    """

    def __init__(self, sandbox: Sandbox, workspace: Workspace, attempt: Attempt) -> None:
        self.name, self.runs_code = sandbox.name, sandbox.runs_code
        self._sandbox, self._workspace, self._attempt = sandbox, workspace, attempt

    def run(self, job: Job) -> JobResult:
        store, settings = self._workspace.store, self._workspace.settings
        with store.write() as tx:
            reservation = reserve_job(tx, settings, self._attempt.budget)
        budget, shortfall = RepairBudget(reservation.allowance, reservation.capped), None
        try:
            return MeteredSandbox(self._sandbox, budget, settings.limits.time_s).run(job)
        except OverBudgetError as error:
            shortfall = error.shortfall
            raise
        finally:
            outcome = Outcome(result="no-fix", deeds=budget.events, shortfall=shortfall)
            with store.write() as tx:
                settle(tx, settings, self._attempt.but(reservation=reservation), outcome)

    @contextmanager
    def shared(self) -> Iterator[Sandbox]:
        with self._sandbox.shared() as sandbox:
            yield ChargedSandbox(sandbox, self._workspace, self._attempt)


def _record(tx: Transaction, settings: Settings, case: Case, usage: UsageEvent) -> None:
    if isinstance(usage, ModelCall):
        event, detail = "model-call", f"{usage.model}: {usage.result}, {usage.tokens} tokens"
        if usage.usd is None and settings.budget.caps_money_by_choice:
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
        if journal.blames_draft and (_answers(fix, ticket) or _touches(fix, snapshot)):
            by = "probation" if journal.actor == SELFFIX else "reviewer"
            yield Refusal(content=None, reason=proposal.note, by=by).of(fix.draft)


def _same_bytes(fix: Fix, snapshot: Snapshot) -> bool:
    return fix.originals.items() <= snapshot.files.items()


def _touches(fix: Fix, snapshot: Snapshot) -> bool:
    return snapshot.file in (*fix.files, fix.incident.file) and _same_bytes(fix, snapshot)


def _answers(fix: Fix, ticket: Ticket) -> bool:
    return fingerprint_of(fix.incident.id) == fingerprint_of(ticket.incident.id)


def repair_inputs(settings: Settings, digest: str | None) -> RepairInputs:
    """Return the key that stops the same repair being tried twice: these bytes and this model."""
    return RepairInputs(sha256=digest, model=settings.model)


def declare_model(store: Store, settings: Settings) -> None:
    """Record whether this process has a model, so that reviewers know if hints are read."""
    with store.write() as tx:
        tx.values.put(Name.HAS_MODEL, bool(settings.model))


def awaits_a_model(ticket: Ticket, status: BudgetStatus, digest: str | None) -> bool:
    """Whether all that needs no model was tried on these bytes, and the budget bars one."""
    return ticket.tried == _without_model(digest) and bool(status.forcing("model-free"))


def barred(status: BudgetStatus) -> str | None:
    """Return the reason why the budget allows no repair at all, or None."""
    if cap := status.no_drafts:
        return f"budget.{cap.name} is spent, so nothing is drafted until it recovers"
    return None


def start(tx: Transaction, settings: Settings, ticket: Ticket, attempt: Attempt) -> Attempt | None:
    """Mark the ticket `drafting` and fund the attempt.

    Returns None when the incident has had all its proposals, and no edit is to be checked.
    """
    renew_if_held(tx, ticket)
    spent = proposals_made(tx, ticket.budget) >= settings.budget.proposals_per_incident
    if spent and (ticket.insisted or not attempt.case.edited_since):
        _give_up(tx, ticket.but(tried=repair_inputs(settings, attempt.digest), insisted=False))
        return None
    ticket = ticket.but(tried=None, edited=attempt.case.edited_since)
    ticket = move_ticket(tx, ticket, Move.DRAFT, f"repairing {attempt.case.file}")
    return fund(tx, settings, ticket, attempt.but(case=attempt.case.but(check_only=spent)))


def conclude(
    tx: Transaction, settings: Settings, attempt: Attempt, outcome: Outcome, rival: Proposal | None
) -> Fix | None:
    """Settle, and move the ticket as the outcome demands. A fix is returned, for the queue.

    `rival` is an open proposal for the same skill, which a fix has to wait for.
    """
    status = settle(tx, settings, attempt, outcome)
    ticket = tx.tickets.get(attempt.case.incident.id)
    if ticket is None or ticket.state != "drafting":
        return None  # It was settled in another way meanwhile.
    case, how = attempt.case, Move.DEFER
    event: str | None = outcome.result
    ticket = with_investigation(ticket, outcome).but(
        refused=(*ticket.refused, *outcome.refused)[-_KEPT_REFUSALS:],
        note=outcome.reason,
        reproduced=outcome.reproduced or (ticket.reproduced and case.edited_since),
    )
    if attempt.short_of_shared_cap(outcome):
        ticket = _held_up(status, ticket, attempt) or _set_back(tx, settings, ticket)
    elif outcome.result == "unavailable":
        ticket = _set_back(tx, settings, ticket)
    elif why := _why_start_again(ticket, attempt, outcome, rival):
        ticket, event = ticket.but(setbacks=0, note=why), None
    else:
        ticket = ticket.but(
            setbacks=0, insisted=False, hint="" if outcome.spent.calls else case.hint
        )
        if outcome.offer:
            tx.tickets.put(ticket)
            return attempt.fix(outcome.offer, outcome)
        ticket, how = _without_offer(settings, ticket, attempt, outcome)
    move_ticket(tx, ticket, how, ticket.note, event=event)
    return None


def with_investigation(ticket: Ticket, outcome: Outcome) -> Ticket:
    """Keep what a model did and asked, unless a proposal holds it or the model never answered."""
    if not outcome.spent.calls:
        return ticket
    # A question stands while the repair that was to answer it could not finish.
    unfinished = outcome.result in ("unavailable", "over-budget")
    transcript = () if outcome.offer else outcome.transcript
    return ticket.but(transcript=transcript, stop=ticket.stop if unfinished else outcome.stop)


def awaiting_an_answer(ticket: Ticket, stop: Stop) -> Ticket:
    """Give the ticket the note that shows a model's question or finding, and how to answer it."""
    retry = f"`selffix retry {fingerprint_of(ticket.incident.id)} --hint TEXT`"
    advice = f"answer with {retry}" if stop.reason == "question" else f"if it is wrong, {retry}"
    return ticket.but(note=f"{stop.describe()} ({advice})", suggests_retry=True)


def _why_start_again(
    ticket: Ticket, attempt: Attempt, outcome: Outcome, rival: Proposal | None
) -> str | None:
    """Return why the outcome is outdated by what happened during the repair, or None."""
    if ticket.hint != attempt.case.hint:
        return "a hint came during the draft, so another is made"
    if outcome.offer:
        return f"the skill already has proposal {rival.id}" if rival else None
    if ticket.insisted and not attempt.case.insisted:
        return "it failed again, or a draft was asked for, during the repair"
    if ticket.edited and not attempt.case.edited_since:
        return f"{attempt.case.file} was edited during the repair"
    return None


def _give_up(tx: Transaction, ticket: Ticket) -> None:
    cap = "proposals_per_incident"
    why = f"budget.{cap} is spent, and no fix has lasted; `selffix retry` allows more"
    move_ticket(tx, ticket.but(suggests_retry=True), Move.GIVE_UP, why, event="over-budget")
    report_own_cap(tx, ticket.incident, ticket.budget, cap)


def _held_up(status: BudgetStatus, ticket: Ticket, attempt: Attempt) -> Ticket | None:
    """Make the ticket wait, without another try, for a shared cap to recover.

    Returns None when no cap is breached, and so another repair holds what is left.
    """
    if cap := status.no_drafts:
        return ticket.but(note=cap.describe())
    if cap := status.forcing("model-free"):
        return ticket.but(note=cap.describe(), tried=_without_model(attempt.digest))
    if attempt.yields_to_fallback(status):
        return ticket.but(note="the fallback model takes over")
    return None


def _set_back(tx: Transaction, settings: Settings, ticket: Ticket) -> Ticket:
    wait_s: float = DAY_S
    if ticket.setbacks < _HOURLY_SETBACKS:
        wait_s = min(settings.watch.retry_s * 2**ticket.setbacks, HOUR_S)
    why = f"{ticket.note} (trying again in {wait_s:g} s)"
    return ticket.but(note=why, setbacks=ticket.setbacks + 1, retry_at=tx.now + wait_s)


def _without_offer(
    settings: Settings, ticket: Ticket, attempt: Attempt, outcome: Outcome
) -> tuple[Ticket, Move]:
    id, tried = fingerprint_of(ticket.incident.id), repair_inputs(settings, attempt.digest)
    if outcome.result == "gone":
        # After an edit, the failure coming back is new, and earns a repair.
        return ticket.but(tried=None if attempt.case.edited_since else tried), Move.GONE
    if outcome.stop:
        return awaiting_an_answer(ticket.but(tried=tried), outcome.stop), Move.GIVE_UP
    if outcome.result == "edited" and not outcome.reproduced:
        advice = f"it is repaired if it fails again, and `selffix dismiss {id}` puts it aside"
        ticket = ticket.but(edited=True, note=clauses(outcome.reason, advice))
        tried = RepairInputs(sha256=attempt.digest, check_only=True)
    elif ticket.hint:
        ticket = ticket.but(
            note=clauses(outcome.reason, "the reviewer's words are kept for a model")
        )
    out_of_proposals = outcome.result == "edited" and outcome.reproduced
    return ticket.but(tried=tried, suggests_retry=out_of_proposals), Move.GIVE_UP


def _without_model(digest: str | None) -> RepairInputs:
    return RepairInputs(sha256=digest, model_free=True)
