"""One reviewer's pass through the queue."""

from collections import Counter

from rich.rule import Rule

from selffix.cli.editing import edit
from selffix.cli.keys import ask, choose
from selffix.cli.proposals import UNDRAFTED, UNGUARDED, unless_watched
from selffix.cli.terminal import out, plain, progress, say
from selffix.cli.views import show_proposal
from selffix.core.errors import SelffixError
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.wording import Json
from selffix.review import actions
from selffix.review.freshness import refresh
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.public import Public

_KEYS = {
    "a": "approve",
    "r": "reject",
    "h": "another draft",
    "e": "edit",
    "s": "skip",
    "q": "quit",
}


class Sitting:
    def __init__(self, workspace: Workspace, actor: str) -> None:
        self._workspace, self._actor = workspace, actor
        self._met: set[str] = set()
        self._done: Counter[str] = Counter()

    def run(self, first: str | None) -> None:
        """The queue is read anew at each step, so a fix that arrives meanwhile gets its turn."""
        id = first
        while id := id or next(iter(self._unmet()), None):
            self._met.add(id)
            if not (proposal := self._pending(id)):
                id = None
                continue
            self._show(proposal)
            try:
                id = self._decide(proposal)
            except EOFError:
                return

    def summary(self) -> str:
        done = ", ".join(f"{count} {what}" for what, count in self._done.items())
        waiting = len(self._waiting())
        left = f"Waiting for review: {waiting}." if waiting else "Nothing waits for review."
        return f"{done}. {left}" if done else left

    def _unmet(self) -> list[str]:
        return [id for id in self._waiting() if id not in self._met]

    def _waiting(self) -> list[str]:
        with self._workspace.store.read() as ledger:
            return [it.queued_id for it in queries.in_queue(ledger)]

    def _pending(self, id: str) -> Json | None:
        refresh(self._workspace)
        proposal = queries.proposal(self._workspace, id)
        if proposal["state"] == "pending":
            return proposal
        why = f" ({proposal['note']})" if proposal["note"] else ""
        say(f"{id} is {proposal['state']} by now{why}; skipped.", "yellow")
        return None

    def _show(self, proposal: Json) -> None:
        place = f"{len(self._met)} of {len(self._met) + len(self._unmet())}"
        title = f"{place}: {proposal['severity']}, {proposal['count']}x"
        out.print("", Rule(plain(title), align="left"))
        show_proposal(proposal)

    def _decide(self, proposal: Json) -> str | None:
        """Return the proposal to show next, if it is not the next in the queue."""
        id = proposal["id"]
        while (key := choose(_KEYS)) != "s":
            if key == "q":
                raise EOFError
            if not self._pending(id):
                return None
            try:
                if key == "e":
                    return edit(self._workspace, proposal, self._actor)
                if {"a": self._approve, "r": self._reject, "h": self._redraft}[key](id):
                    return None
            except SelffixError as error:
                say(Public(self._workspace.settings).mask(error.message), "red")
                if not self._pending(id):
                    return None
        self._done["skipped"] += 1
        return None

    def _approve(self, id: str) -> bool:
        with progress() as tell:
            tell("swapping")
            applied = actions.approve(self._workspace, id, self._actor)
        self._note("approved", f"Approved {id}: {applied.state}.")
        if applied.state in ON_TRIAL:
            unless_watched(self._workspace, UNGUARDED)
        return True

    def _reject(self, id: str) -> bool:
        if (reason := ask("The reason, which the next draft hears")) is None:
            return False
        actions.reject(self._workspace, id, self._actor, reason)
        self._note("rejected", f"Rejected {id}.")
        return True

    def _redraft(self, id: str) -> bool:
        say("This fix is turned down for good. Another is unlikely unless `watch` has a model.")
        if (hint := ask("A hint for the next draft")) is None:
            return False
        actions.redraft(self._workspace, id, self._actor, hint)
        self._note("sent back", f"Asked for another draft in place of {id}.")
        unless_watched(self._workspace, UNDRAFTED)
        return True

    def _note(self, what: str, text: str) -> None:
        self._done[what] += 1
        say(text, "green")
