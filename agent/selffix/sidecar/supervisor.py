"""Apply the fixes that `--auto` allows, and judge those on probation."""

from selffix.core.records.proposals import ON_TRIAL
from selffix.core.records.tickets import AUTO
from selffix.core.records.verdicts import Proof
from selffix.review.actions import approve
from selffix.review.freshness import refresh
from selffix.review.policy import may_apply
from selffix.review.probation.trial import advance_probation
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.skills_folder import SkillsFolder
from selffix.store.budget import BudgetStatus
from selffix.store.budget.breaches import reported_status
from selffix.store.workspace import Workspace


class Supervisor:
    """The `guard` loop. It changes skill files, and so can wait on the user's commands."""

    def __init__(
        self, workspace: Workspace, errors: ErrorTracker, skills: SkillsFolder, auto: Proof | None
    ) -> None:
        self._auto = auto
        self._workspace = workspace
        self._errors = errors
        self._attempted: set[str] = set()
        self._skills = skills

    def step(self) -> None:
        """End stale proposals, apply those that need no review, and advance each probation."""
        with self._errors.catching("checking the open proposals"):
            refresh(self._workspace, self._skills.catalog)
            for id in self._to_apply():
                if self._budget_status().step == "review-only":
                    break
                self._attempted.add(id)  # Once: if the swap fails, it is for a person to look.
                with self._errors.catching(f"applying {id}"):
                    approve(self._workspace, id, AUTO)
                self._budget_status()
        with self._errors.catching("judging probations"):
            for id in self._on_trial():
                with self._errors.catching(f"judging {id}"):
                    advance_probation(self._workspace, id)

    def _budget_status(self) -> BudgetStatus:
        """Return the budget's status, and report a cap that the last swap has reached."""
        return reported_status(self._workspace.store, self._workspace.settings)

    def _to_apply(self) -> list[str]:
        needed = self._auto
        with self._workspace.store.read() as tx:
            if needed is None or tx.paused:
                return []
            allowed = [p.queued_id for p in tx.proposals.all("pending") if may_apply(p.fix, needed)]
        return [id for id in allowed if id not in self._attempted]

    def _on_trial(self) -> list[str]:
        with self._workspace.store.read() as tx:
            return [proposal.queued_id for proposal in tx.proposals.all(*ON_TRIAL)]
