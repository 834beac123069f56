"""The proposals table."""

import secrets
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select, exists, select, true

from selffix.core.errors import RefusedError, UsageError
from selffix.core.records.proposals import MOVES, OPEN, Fix, Journal, Observed, Proposal, State
from selffix.store.damage import parse_rows, parsing, skipping_damaged_rows
from selffix.store.rows import Rows
from selffix.store.schema import proposals, trail

T = TypeVar("T")


class Proposals(Rows):
    """Reads and writes proposals. Lists are oldest first."""

    def get(self, id: str) -> Proposal:
        """Return the proposal with this id, or this start of one, or raise a usage error."""
        found = self.starting(id)
        if len(found) != 1:
            problem = f"{id!r} matches several proposals" if found else f"no proposal {id!r}"
            raise UsageError("unknown-id", f"{problem}; `selffix history` lists them")
        return found[0]

    def starting(self, prefix: str) -> list[Proposal]:
        """List the proposals whose ids start so."""
        with skipping_damaged_rows(None):
            return self._where(proposals.c.id.startswith(prefix, autoescape=True)) if prefix else []

    def all(self, *states: State) -> list[Proposal]:
        """List the proposals in these states, or else all."""
        return self._of(_in(states))

    def ever(self, state: State) -> list[Proposal]:
        """List the proposals that reached this state, whatever became of them."""
        reached = select(trail.c.proposal).where(trail.c.event == state)
        return self._where(proposals.c.id.in_(reached))

    def open_for(self, *skill_files: str) -> Proposal | None:
        """Return an open proposal of one of these skills, if there is any."""
        opened = self.open_by_skill()
        return next((opened[file] for file in skill_files if file in opened), None)

    def open_by_skill(self) -> dict[str, Proposal]:
        """Return the open proposals by their skills' files."""
        with skipping_damaged_rows(None):  # A damaged one may be for any skill.
            return {file: it for it in reversed(self.all(*OPEN)) for file in it.fix.skill_files}

    def add(self, fix: Fix) -> Proposal:
        """Store a pending proposal, unless one of its skills has an open one."""
        for file in fix.skill_files:
            if other := self.open_for(file):
                raise RefusedError("already-open", f"{file} already has proposal {other.id}")
        return self.insert(fix)

    def insert(self, fix: Fix, id: str | None = None) -> Proposal:
        """Store a pending proposal unchecked: a fleet has one for each version of a skill."""
        id = id or secrets.token_hex(4)
        row = {"id": id, "state": "pending", "note": "", "journal": {}, "observed": {}}
        body = fix.model_dump(mode="json")
        self.db.execute(proposals.insert().values(**row, fix=body, created=self.now))
        return self.get(id)

    def set_state(self, proposal: Proposal, state: State, note: str) -> Proposal:
        """Change the state, if that is legal, and save the journal. Nothing else changes it."""
        current = self.get(proposal.queued_id).state
        if state not in MOVES[current]:
            message = f"proposal {proposal.id} is {current}, and cannot become {state}"
            raise RefusedError("illegal-move", message)
        self._set(proposal, state=state, note=note, journal=proposal.journal.model_dump())
        return self.get(proposal.queued_id)

    def put_note(self, proposal: Proposal, note: str) -> None:
        """Replace the note that explains the state."""
        self._set(proposal, note=note)

    def put_journal(self, proposal: Proposal, journal: Journal) -> None:
        """Replace the journal of the swap."""
        self._set(proposal, journal=journal.model_dump())

    def put_observed(self, proposal: Proposal, observed: Observed) -> None:
        """Replace what probation has observed."""
        self._set(proposal, observed=observed.model_dump(mode="json"))

    def files(self) -> dict[str, list[str]]:
        """Return the files that each proposal would replace, by id."""
        return self._each(lambda fix: [it["file"] for it in (fix, *fix.get("others", ()))])

    def incidents(self) -> dict[str, str]:
        """Return the incident that each proposal answers, by id."""
        return self._each(lambda fix: fix["incident"]["id"])

    def ended(self, before: float) -> list[Proposal]:
        """List the proposals in a final state that were last heard of `before`."""
        final = proposals.c.state.in_([state for state, moves in MOVES.items() if not moves])
        later = exists().where((trail.c.proposal == proposals.c.id) & (trail.c.time >= before))
        return self._where(final & (proposals.c.created < before) & ~later)

    def forget(self, proposal: Proposal) -> None:
        """Delete the proposal. Its entries in the trail stay."""
        self.db.execute(proposals.delete().where(proposals.c.id == proposal.id))

    def _each(self, pick: Callable[[Any], T]) -> dict[str, T]:
        """Not in SQL, as Postgres looks into no JSON that spells a NUL anywhere."""
        picked = {}
        for id, fix in self.db.execute(select(proposals.c.id, proposals.c.fix)):
            with parsing(self.db, proposals, id):
                picked[id] = pick(fix)
        return picked

    def _set(self, proposal: Proposal, **columns: object) -> None:
        self.db.execute(proposals.update().where(proposals.c.id == proposal.id).values(columns))

    def _where(self, condition: ColumnElement[bool]) -> list[Proposal]:
        return self._of(_query(condition))

    def _of(self, query: Select[Any]) -> list[Proposal]:
        rows = self.db.execute(query)
        return parse_rows(
            self.db, proposals, rows, lambda row: Proposal.model_validate(row._asdict())
        )


def _query(condition: ColumnElement[bool]) -> Select[Any]:
    return select(proposals).where(condition).order_by(proposals.c.created)


@cache
def _in(states: tuple[State, ...]) -> Select[Any]:
    return _query(proposals.c.state.in_(states) if states else true())
