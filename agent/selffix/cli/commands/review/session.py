"""One reviewer's pass through the queue."""

from collections import Counter

from rich.rule import Rule

from selffix.cli.commands.proposals import UNDRAFTED, UNGUARDED, warn_unless_watched
from selffix.cli.commands.review.editor import edit
from selffix.cli.commands.review.keys import ask, choose
from selffix.cli.display import show_proposal
from selffix.cli.display_proof import show_transcript
from selffix.cli.terminal import escaped, out, progress, say
from selffix.core.errors import SelffixError
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.wording import Json
from selffix.review.actions import Dismiss
from selffix.views import queries
from selffix.views.public_json import PublicJson
from selffix.views.review_queue import ReviewQueue

_KEYS = {
    "a": "approve",
    "r": "reject",
    "d": "dismiss",
    "h": "another draft",
    "e": "edit",
    "s": "skip",
    "q": "quit",
}


class ReviewSession:
    """Shows each pending proposal in turn, and carries out the reviewer's decision."""

    def __init__(self, queue: ReviewQueue, actor: str) -> None:
        self._queue, self._workspace, self._actor = queue, queue.workspace, actor
        self._met: set[str] = set()
        self._done: Counter[str] = Counter()

    def run(self, first: str | None) -> None:
        """Step through the queue, from `first` if given. A fix that arrives meanwhile is shown."""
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
        """Say what was decided, and how many proposals still wait."""
        done = ", ".join(f"{count} {what}" for what, count in self._done.items())
        waiting = len(self._waiting())
        left = f"Waiting for review: {waiting}." if waiting else "Nothing waits for review."
        return f"{done}. {left}" if done else left

    def _unmet(self) -> list[str]:
        return [id for id in self._waiting() if id not in self._met]

    def _waiting(self) -> list[str]:
        with self._workspace.store.read() as tx:
            return [it.queued_id for it in queries.in_queue(tx)]

    def _pending(self, id: str) -> Json | None:
        self._queue.refresh()
        proposal = queries.proposal(self._workspace, id)
        if proposal["state"] == "pending":
            return proposal
        why = f" ({proposal['note']})" if proposal["note"] else ""
        say(f"{id} is {proposal['state']} by now{why}; skipped.", "yellow")
        return None

    def _show(self, proposal: Json) -> None:
        place = f"{len(self._met)} of {len(self._met) + len(self._unmet())}"
        title = f"{place}: {proposal['severity']}, {proposal['count']}x"
        out.print("", Rule(escaped(title), align="left"))
        show_proposal(proposal)

    def _decide(self, proposal: Json) -> str | None:
        """Return the proposal to show next, if it is not the next in the queue."""
        id = proposal["id"]
        keys = {"t": "transcript"} | _KEYS if proposal["transcript"] else _KEYS
        decisions = {"a": self._approve, "r": self._reject, "d": self._dismiss, "h": self._redraft}
        while (key := choose(keys)) != "s":
            if key == "t":
                show_transcript(proposal["transcript"], whole=True)
                continue
            if key == "q":
                raise EOFError
            if not self._pending(id):
                return None
            try:
                if key == "e":
                    return edit(self._queue, proposal, self._actor)
                if decisions[key](id):
                    return None
            except SelffixError as error:
                say(PublicJson(self._workspace.settings).mask(error.message), "red")
                if not self._pending(id):
                    return None
        self._done["skipped"] += 1
        return None

    def _approve(self, id: str) -> bool:
        with progress() as tell:
            tell("swapping")
            applied = self._queue.approve(id, self._actor)
        self._note("approved", f"Approved {id}: {applied.state}.")
        if applied.state in ON_TRIAL:
            warn_unless_watched(self._queue, UNGUARDED)
        return True

    def _reject(self, id: str) -> bool:
        if (reason := ask("The reason, which the next draft hears")) is None:
            return False
        self._queue.reject(id, self._actor, reason)
        self._note("rejected", f"Rejected {id}.")
        return True

    def _dismiss(self, id: str) -> bool:
        say("This fix is turned down, and its incident is put aside until `selffix retry`.")
        length = ask("Or only for a time, such as 7d")
        if length is None or (reason := ask("The reason")) is None:
            return False
        self._queue.reject(id, self._actor, reason, Dismiss(length or None))
        self._note("dismissed", f"Rejected {id}, and dismissed its incident.")
        return True

    def _redraft(self, id: str) -> bool:
        say("This fix is turned down for good. Another is unlikely unless `watch` has a model.")
        if (hint := ask("A hint for the next draft")) is None:
            return False
        self._queue.redraft(id, self._actor, hint)
        self._note("sent back", f"Asked for another draft in place of {id}.")
        warn_unless_watched(self._queue, UNDRAFTED)
        return True

    def _note(self, what: str, text: str) -> None:
        self._done[what] += 1
        say(text, "green")
