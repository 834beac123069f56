"""What happened in one stretch of time, counted."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from selffix.pruning import pruned_before
from selffix.records.tickets import TrailEntry
from selffix.report.records import Outcomes
from selffix.store import Ledger

_HOUR_S = 3600
_ENDINGS = ("healed", "unverified", "rolled-back", "rejected")


@dataclass
class Window:
    ledger: Ledger
    since: float
    until: float

    def previous(self) -> "Window":
        return Window(self.ledger, 2 * self.since - self.until, self.since)

    @cached_property
    def failures(self) -> dict[str, int]:
        """By incident. An hour that straddles two windows counts in the later one only."""
        last_start = self.until - _HOUR_S if self.until < self.ledger.now else self.until
        return self.ledger.occurrences.between(self.since - _HOUR_S, last_start)

    @cached_property
    def pruned(self) -> bool:
        before = pruned_before(self.ledger)
        return before is not None and self.since < before

    def entries(self, *events: str) -> list[TrailEntry]:
        return self.ledger.trail.between(self.since, self.until, *events)

    @cached_property
    def openings(self) -> list[TrailEntry]:
        return self.entries("incident")

    @cached_property
    def endings(self) -> list[TrailEntry]:
        """A rollback that fails returns to the state before it, which is no second ending."""
        return [entry for entry in self.entries(*_ENDINGS) if self._is_first(entry)]

    def outcomes(self) -> Outcomes:
        ended = Counter(entry.event for entry in self.endings)
        calls = self.entries("model-call")
        return Outcomes(
            incidents=len(self.openings),
            failures=None if self.pruned else sum(self.failures.values()),
            proposals=len(self.entries("proposed")),
            healed=ended["healed"],
            unverified=ended["unverified"],
            rolled_back=ended["rolled-back"],
            rejected=ended["rejected"],
            outages=sum(entry.facts.get("kind") == "systemic" for entry in self.openings),
            budget_breaches=len(self.entries("budget")),
            model_calls=len(calls),
            tokens=round(_total(calls, "tokens")),
            usd=round(_total(calls, "usd"), 6),
        )

    def _is_first(self, entry: TrailEntry) -> bool:
        story = self.ledger.trail.of_proposal(entry.proposal) if entry.proposal else []
        return not any(other.event == entry.event and other.id < entry.id for other in story)


def name_in(entry: TrailEntry, fact: str) -> str | None:
    return name if isinstance(name := entry.facts.get(fact), str) else None


def _total(entries: list[TrailEntry], fact: str) -> float:
    figures = (entry.facts.get(fact) for entry in entries)
    return sum(figure for figure in figures if isinstance(figure, int | float))
