"""What happened in one stretch of time, counted."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from selffix.core.records.tickets import TrailEntry
from selffix.store.pruning import pruned_before
from selffix.store.traffic import before_hour
from selffix.store.transaction import Transaction
from selffix.views.report.records import Outcomes

_ENDINGS = ("healed", "unverified", "rolled-back", "rejected")


@dataclass
class Window:
    """The trail entries and failure counts between two times."""

    tx: Transaction
    since: float
    until: float
    cut: bool = False
    """The counts of failures were cut at its ends, as they are for a scheduled report."""

    def previous(self) -> "Window":
        """Return the window of the same length before this one."""
        return Window(self.tx, 2 * self.since - self.until, self.since, self.cut)

    @cached_property
    def failures(self) -> dict[str, int]:
        """The failures by incident. An hour that straddles two windows counts in the later."""
        if self.cut:
            return self.tx.occurrences.between(self.since, self.until)
        last = before_hour(self.until) if self.until < self.tx.now else math.inf
        return self.tx.occurrences.between(before_hour(self.since), last)

    @cached_property
    def pruned(self) -> bool:
        """Whether some of its failure counts have been pruned from the store."""
        before = pruned_before(self.tx)
        return before is not None and self.since < before

    def entries(self, *events: str) -> list[TrailEntry]:
        """Return its trail entries with these events."""
        return self.tx.trail.between(self.since, self.until, *events)

    @cached_property
    def openings(self) -> list[TrailEntry]:
        """The entries that opened an incident, less those absorbed into a larger one."""
        kept: dict[int, TrailEntry] = {}
        latest: dict[str | None, int] = {}
        for entry in self.entries("incident", "absorbed"):
            if entry.event == "incident":
                kept[entry.id], latest[entry.incident] = entry, entry.id
            elif entry.incident in latest:
                del kept[latest.pop(entry.incident)]
        return list(kept.values())

    @cached_property
    def endings(self) -> list[TrailEntry]:
        """The entries that ended a proposal.

        A rollback that fails returns to the state before it, which is no second ending. A fix
        that a person confirmed is no longer unverified.
        """
        ended = [entry for entry in self.entries(*_ENDINGS) if self._is_first(entry)]
        healed = {it.proposal for it in ended if it.event == "healed" and it.proposal}
        return [it for it in ended if it.event != "unverified" or it.proposal not in healed]

    def outcomes(self) -> Outcomes:
        """Return its totals."""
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
        story = self.tx.trail.of_proposal(entry.proposal) if entry.proposal else []
        return not any(other.event == entry.event and other.id < entry.id for other in story)


def name_in(entry: TrailEntry, fact: str) -> str | None:
    """Return a fact of a trail entry, if it is text."""
    return name if isinstance(name := entry.facts.get(fact), str) else None


def _total(entries: list[TrailEntry], fact: str) -> float:
    figures = (entry.facts.get(fact) for entry in entries)
    return sum(figure for figure in figures if isinstance(figure, int | float))
