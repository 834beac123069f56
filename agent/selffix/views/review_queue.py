"""The review queue as the commands and the server see it, and this machine's implementation.

The fleet's is `sidecar.fleet.review_queue`, and `cli.review_queue` chooses between the two.
Retrying and pausing work alike for both, and so are functions of `review.actions`.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Protocol

from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Diagnosis
from selffix.core.records.proposals import Proposal
from selffix.core.records.tickets import Ticket
from selffix.review import actions, freshness
from selffix.review.actions import Dismiss
from selffix.store.workspace import Workspace

if TYPE_CHECKING:
    from selffix.views.health.records import Health

Warn = Callable[[str], None]


class ReviewQueue(Protocol):
    """The proposals that a reviewer decides on. `actor` is the name that goes into the trail."""

    workspace: Workspace
    """The workspace whose store holds the queue."""
    local: Workspace
    """The workspace that knows this machine's files and traffic."""

    def is_watched(self) -> bool:
        """Whether a sidecar is running that will act on a decision."""

    def refresh(self) -> None:
        """End the open proposals whose files have changed."""

    def approve(self, id: str, actor: str) -> Proposal:
        """Have a pending proposal swapped in and put on probation."""

    def reject(self, id: str, actor: str, reason: str, also: Dismiss | None = None) -> Proposal:
        """Reject a pending proposal, and perhaps dismiss its incident: both happen, or neither.

        The next draft is given the reason.
        """

    def dismiss(self, id: str, actor: str, reason: str, length: str | None = None) -> Ticket:
        """Put an incident aside for a `length` such as "7d", or with none for good."""

    def confirm(self, id: str, actor: str) -> Proposal:
        """Call an applied fix healed, as this person has seen it work."""

    def redraft(self, id: str, actor: str, hint: str) -> Proposal:
        """Reject a pending proposal, and ask for another draft with a fresh allowance."""

    def roll_back(self, id: str, actor: str, reason: str) -> Proposal:
        """Have the files that an applied proposal replaced put back."""

    def edit(
        self, id: str, actor: str, content: str, warn: Warn, others: Mapping[str, str] | None = None
    ) -> Proposal:
        """Check a person's version of a pending proposal, and queue it in that one's place.

        `content` is its first file. Of its other files, those in `others` are edited too.
        """

    def propose(
        self, draft: Draft, found: Diagnosis, incident: str | None, actor: str, warn: Warn
    ) -> Proposal:
        """Check and queue a person's own draft, for the incident named or one that was `found`."""

    def revert(self, incident_id: str, actor: str, warn: Warn) -> Proposal:
        """Check and queue the version before the change that an incident followed."""

    def health(self) -> "Health":
        """Assess the sidecar, the skills and the work that is waiting."""


class LocalQueue(ReviewQueue):
    """The queue of a machine in no fleet. A decision changes its skill files at once.

    Editing and health are imported when they are used, which keeps `selffix queue` quick.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = self.local = workspace

    def is_watched(self) -> bool:
        return self.workspace.watched

    def refresh(self) -> None:
        freshness.refresh(self.workspace)

    def approve(self, id: str, actor: str) -> Proposal:
        return actions.approve(self.workspace, id, actor)

    def reject(self, id: str, actor: str, reason: str, also: Dismiss | None = None) -> Proposal:
        return actions.reject(self.workspace, id, actor, reason, also)

    def dismiss(self, id: str, actor: str, reason: str, length: str | None = None) -> Ticket:
        return actions.dismiss(self.workspace, id, actor, reason, length)

    def confirm(self, id: str, actor: str) -> Proposal:
        return actions.confirm(self.workspace, id, actor)

    def redraft(self, id: str, actor: str, hint: str) -> Proposal:
        return actions.redraft(self.workspace, id, actor, hint)

    def roll_back(self, id: str, actor: str, reason: str) -> Proposal:
        return actions.roll_back(self.workspace, id, actor, reason)

    def edit(
        self, id: str, actor: str, content: str, warn: Warn, others: Mapping[str, str] | None = None
    ) -> Proposal:
        from selffix.review import edits

        return edits.edit(self.workspace, id, actor, content, warn, others)

    def propose(
        self, draft: Draft, found: Diagnosis, incident: str | None, actor: str, warn: Warn
    ) -> Proposal:
        from selffix.review.propose import propose

        return propose(self.workspace, draft, found, incident, actor, warn)

    def revert(self, incident_id: str, actor: str, warn: Warn) -> Proposal:
        from selffix.review import edits

        return edits.revert(self.workspace, incident_id, actor, warn)

    def health(self) -> "Health":
        from selffix.views.health.assessment import assess

        return assess(self.workspace)
