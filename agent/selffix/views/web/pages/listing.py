"""The part of the queue that a reviewer is going through. Its filter travels in every link."""

from collections.abc import Sequence
from typing import NamedTuple, Self, get_args

from fastapi import Request

from selffix.core.errors import UsageError
from selffix.core.records.proposals import ON_TRIAL, OPEN, Proposal, State
from selffix.core.wording import SOURCES, Json
from selffix.store.queries import last_entries
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.web.pages import words
from selffix.views.web.pages.rendering import PAGE_SIZE

TABS: dict[str, tuple[State, ...]] = {
    "pending": ("pending",),
    "on-trial": ("applying", *ON_TRIAL),
    "past": tuple(state for state in get_args(State) if state not in OPEN),
}
_SEARCHED = ("id", "incident", "skill", "summary", "cause", "note", "agent", "severity")


class Filter(NamedTuple):
    """A tab of the queue or one state in it, narrowed by choices and by a search."""

    state: str = ""
    severity: str = ""
    source: str = ""
    verdict: str = ""
    q: str = ""

    @classmethod
    def of(cls, request: Request) -> Self:
        """Read the filter from a request's address."""
        return cls(*(request.query_params.get(name, "") for name in cls._fields))

    @property
    def tab(self) -> str:
        """The tab that lists its state."""
        for name, states in TABS.items():
            if self.state in ("", name, *states):
                return name
        raise UsageError("usage", f"no proposal can be in the state {self.state!r}")

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(it for it in TABS[self.tab] if self.state in ("", self.tab, it))

    @property
    def narrows(self) -> bool:
        """Whether it hides any of its tab."""
        return any((*self[1:], self.state not in ("", self.tab)))

    def link(self, path: str, **changes: object) -> str:
        """Return the address of a page, with this filter."""
        return words.link(path, **self._asdict() | changes)


class Place(NamedTuple):
    """Where one proposal stands among those that a filter lets through."""

    number: int | None
    """None if it is not among them, as once it has been decided."""
    total: int
    previous: str | None
    following: str | None
    in_list: str
    """The address of the list, at its row or at the nearest."""


def matching(workspace: Workspace, wanted: Filter, also: Proposal | None = None) -> list[Proposal]:
    """List what the filter lets through in its tab's order, and `also` where it would stand."""
    with workspace.store.read() as tx:
        found = [it for it in tx.proposals.all(*wanted.states) if not also or it.id != also.id]
    if any(wanted[1:]):
        shown = zip(found, queries.listed(workspace, found), strict=True)
        found = [proposal for proposal, row in shown if _matches(row, wanted)]
    found += [also] if also else []
    with workspace.store.read() as tx:
        if wanted.tab == "pending":
            return queries.worst_first(tx, found)
        since = ("proposed",) if wanted.tab == "on-trial" else TABS["past"]
        order = last_entries(tx, "proposal", *since)
    return sorted(found, key=lambda it: -order.get(it.queued_id, 0))


def place_of(workspace: Workspace, wanted: Filter, proposal: Proposal) -> Place:
    """Find a proposal's neighbours. One that has left the list still lies between them."""
    ids = [it.queued_id for it in matching(workspace, wanted, also=proposal)]
    at = ids.index(proposal.queued_id)
    previous, following = _at(ids, at - 1), _at(ids, at + 1)
    [row] = queries.listed(workspace, [proposal])
    among = proposal.state in wanted.states and _matches(row, wanted)
    page = at // PAGE_SIZE + 1
    in_list = wanted.link("/", page=page if page > 1 else "")
    if nearest := proposal.id if among else following or previous:
        in_list += f"#proposal-{nearest}"
    return Place(at + 1 if among else None, len(ids) - (not among), previous, following, in_list)


def _at(ids: Sequence[str], index: int) -> str | None:
    return ids[index] if 0 <= index < len(ids) else None


def _matches(row: Json, wanted: Filter) -> bool:
    """The search covers the words that a row shows, and its cause and note."""
    chosen = {"severity": wanted.severity, "source": wanted.source, "verdict": wanted.verdict}
    labels = SOURCES[row["source"]], words.STATES[row["state"]], *words.proof_labels(row)
    parts = (*(row[name] or "" for name in _SEARCHED), *(it["file"] for it in row["edits"]))
    text = " ".join((*parts, *labels)).casefold()
    alike = all(value in ("", row[name]) for name, value in chosen.items())
    return alike and all(word in text for word in wanted.q.casefold().split())
