"""Judge a fix on probation by its observations: did it do harm, and does it work?"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from selffix.core.records.incidents import SCRIPT, Call, EntryPoint, Incident
from selffix.core.records.proposals import Baseline, Fix, Observation, Proposal, Replay, Seen
from selffix.core.settings import Settings
from selffix.detect.diagnose.series import fisher
from selffix.review.probation.instructions import is_mended_command

if TYPE_CHECKING:
    from selffix.review.changes.reach import Reach

_IN_A_ROW = 3
"""So many refusals, and no success, are no longer taken for bad input."""
_CHANCE = 0.01


class Regression(NamedTuple):
    """An observation that shows harm done by the fix, with the reason in words."""

    observation: Observation
    why: str


def files_of(fix: Fix) -> set[str]:
    """Return the files whose calls and failures concern a fix."""
    entered = (it.file for it in fix.incident.entries)
    return {*fix.files, *fix.skill_files, *fix.dependents, *entered}


def host_has_loaded(proposal: Proposal) -> bool:
    """Whether the reload command succeeded, or the log shows that the fix was loaded."""
    return proposal.journal.reloaded_at is not None or bool(observations(proposal, "loaded"))


def observations(proposal: Proposal, *kinds: Seen) -> list[Observation]:
    """List the proposal's observations of these kinds."""
    return [it for kind in kinds for it in proposal.observed.sightings if it.kind == kind]


def rollback_cause(proposal: Proposal) -> str | None:
    """Return the id of the incident that made probation roll the fix back.

    Rows of the first release have no `broke`. There, any failure of the new code was the cause.
    """
    loads, reloaded_at = observations(proposal, "loaded"), proposal.journal.reloaded_at
    bare = (
        seen.incident
        for seen in observations(proposal, "load-failure", "failure")
        if seen.failure is None
        if seen.kind == "load-failure"
        or any(load.order < seen.order for load in loads)
        or (reloaded_at is not None and seen.position >= reloaded_at.get(seen.log, 0))
    )
    return next(iter(proposal.journal.broke or bare), None)


def could_not_answer(proposal: Proposal, call: Call) -> bool:
    """Whether the original failed on this input, and not through some passing state."""
    decides = bool(call.args or call.kwargs) or call.function == SCRIPT
    failed = any(it.key == call.key for it in proposal.fix.incident.inputs)
    return failed and decides and call.digest not in _baseline(proposal).worked


class Judge:
    """Weighs the observations of one applied proposal. It changes nothing."""

    def __init__(self, settings: Settings, proposal: Proposal) -> None:
        self._settings, self._proposal, self._fix = settings, proposal, proposal.fix

    @cached_property
    def _reach(self) -> "Reach":
        """Imported and built when first needed: most beats have nothing to judge."""
        from selffix.review.changes.reach import Reach

        fix, settings = self._fix, self._settings
        return Reach(settings, fix.edits, files_of(fix), fix.incident)

    def regressions(self) -> Iterator[Regression]:
        """Yield the failures that the fix can be blamed for."""
        for seen in observations(self._proposal, "load-failure", "failure"):
            if seen.failure and (why := self._harm(seen, seen.failure)):
                yield Regression(seen, f"{why}: {seen.summary}")
        replays = self._proposal.observed.replays
        for seen in observations(self._proposal, "success"):
            if any(replays.get(call.digest) == "turned-away" for call in seen.calls):
                why = f"{seen.summary} gives a fixed answer in place of the original's"
                yield Regression(seen, f"the fix refuses calls that used to work: {why}")

    def doubts_successes(self) -> bool:
        """Whether only a replay can tell what the recorded successes are worth."""
        if self._fix.incident.stale or self._fix.incident.report:
            return False
        return self._reach.adds_a_fixed_answer or not self.success()

    def success(self) -> str | None:
        """Describe the evidence that what had failed now works, or return None."""
        proposal, incident = self._proposal, self._fix.incident
        if any(it.failure and it.failure.file for it in observations(proposal, "load-failure")):
            return None
        good = observations(proposal, "success-again", "success")
        # The log's lines tell of the same calls as the records, only more vaguely.
        for seen in [it for it in good if it.calls] or good:
            if incident.report and self._ran_what_failed(seen):
                return (
                    f"after the swap, {seen.summary} gave the answer that the report's test wants"
                )
            if self._ran_what_failed(seen):
                return f"{seen.summary} succeeded after the swap, and the failure did not return"
        if _failed_at_load(incident) and observations(proposal, "loaded"):
            return "the host loaded the skill, which it could not before"
        return None

    def _harm(self, seen: Observation, failure: Incident) -> str | None:
        if self._is_the_same_fault(failure):
            return "the same failure returned"
        only_text = self._fix.incident.stale and self._fix.changes.keys() == {self._fix.blamed}
        if (stale := failure.stale) or (only_text and not failure.stops_loading):
            # A session that began before the swap goes on by the old text, which is no harm.
            is_new = stale and is_mended_command(self._fix, stale.file, stale.command)
            return "the command fails as the fix documents it" if is_new else None
        replays = {self._replay_of(call) for call in seen.calls}
        if failure.kind == "warning" or (failure.cause and not failure.lacks_setup):
            return None
        if failure.stops_loading:
            return "the fix does not load" if self._stops_loading(failure) else None
        if "broken" in replays:
            return "a call that used to work fails"
        if self._reach.is_refusal(failure):
            refuses = self._refuses_good_calls(seen, failure, replays)
            return "the fix refuses calls that used to work" if refuses else None
        if replays == {"failed-alike"} or failure.id in self._proposal.journal.known_incidents:
            return None
        if failure.file is None or (failure.is_hearsay and not failure.error_type):
            return None
        caused = self._reach.caused(failure)
        if caused is None and not failure.is_hearsay and not failure.cause:
            caused = self._has_stopped_working(seen, failure)
        return "the skill fails in a new way" if caused else None

    def _is_the_same_fault(self, failure: Incident) -> bool:
        """Where a log quotes no code, the id holds the line's number, which a fix may move."""
        old = self._fix.incident
        mine, its = ((it.file, it.function, it.error_type, it.message) for it in (failure, old))
        moved = failure.line is not None and not failure.source_line and mine == its
        return failure.id == old.id or moved

    def _stops_loading(self, failure: Incident) -> bool:
        if failure.file is None:
            return False
        known = failure.id in self._proposal.journal.known_incidents
        if failure.kind == "syntax" or (caused := self._reach.caused(failure)) is None:
            return failure.file in self._fix.files or (failure.kind != "syntax" and not known)
        return caused and not known

    def _refuses_good_calls(
        self, seen: Observation, failure: Incident, replays: set[Replay]
    ) -> bool:
        if replays and replays <= {"failed", "failed-alike"}:
            return False
        match self._reach.breadth(failure):
            case "total":
                return True
            case "broad":
                alone = seen.count >= _IN_A_ROW and not self._successes_beside(failure)
                return alone or "worked" in replays or self._fails_more_often(seen, failure)
            case "shared":
                return self._fails_more_often(seen, failure)
            case None if failure.file and not failure.is_hearsay:
                known = failure.id in self._proposal.journal.known_incidents
                return not (known or seen.calls) and self._has_stopped_working(seen, failure)
        return False

    def _has_stopped_working(self, seen: Observation, failure: Incident) -> bool:
        before = _baseline(self._proposal)
        used_to_work = before.calls > before.failures
        return used_to_work and seen.count >= _IN_A_ROW and not self._successes_beside(failure)

    def _fails_more_often(self, seen: Observation, failure: Incident) -> bool:
        before, calls = _baseline(self._proposal), seen.count + self._successes_beside(failure)
        return fisher(before.failures, before.calls, seen.count, calls) < _CHANCE

    def _successes_beside(self, failure: Incident) -> int:
        """Count the failing functions' good calls, less those that gave an error."""
        entries = failure.entries or [EntryPoint(file=file) for file in files_of(self._fix)]
        good = [
            seen
            for seen in observations(self._proposal, "success-again", "success")
            if seen.entry and any(_may_be(seen.entry, it) for it in entries)
        ]
        recorded = sum(seen.count for seen in good if seen.calls)
        told = sum(seen.count for seen in good if not seen.calls)
        logged, returned = self._quiet_refusals()
        return max(recorded - logged, told - logged - returned, 0)

    def _quiet_refusals(self) -> tuple[int, int]:
        """How many calls logged an error, and how many returned one. Hosts call both answered."""
        logged = returned = 0
        for seen in observations(self._proposal, "failure"):
            failure = seen.failure
            if failure and not failure.error_type and self._reach.is_refusal(failure):
                logged += seen.count * failure.is_hearsay
                returned += seen.count * any(it.channel == "calls" for it in failure.tallies)
        return logged, returned

    def _replay_of(self, call: Call) -> Replay:
        replay = self._proposal.observed.replays.get(call.digest, "unknown")
        worked = call.digest in _baseline(self._proposal).worked
        if replay == "unknown" and could_not_answer(self._proposal, call):
            return "failed"
        return "worked" if replay == "unknown" and worked else replay

    def _ran_what_failed(self, seen: Observation) -> bool:
        incident, entry = self._fix.incident, seen.entry
        if incident.stale or incident.report:
            return seen.kind == "success-again"
        if entry is None or _failed_at_load(incident):
            return entry is not None
        entries = incident.entries or (EntryPoint(file=self._fix.blamed),)
        if not self._successes_beside(incident.but(entries=(entry,))):
            return False
        replays = self._proposal.observed.replays
        if seen.kind == "success-again" or any(
            replays.get(c.digest) == "mended" for c in seen.calls
        ):
            return True
        if any(call.capture for call in seen.calls):
            return any(self._did_the_work(call) for call in seen.calls)
        if not seen.calls and self._reach.adds_an_error_result:
            return False  # The log does not say what the call returned.
        failed = [it for it in entries if _may_be(entry, it)]
        named = any(entry.function and entry.function == it.function for it in failed)
        return bool(failed) and self._reach.always_passes_the_fault(by_name=named)

    def _did_the_work(self, call: Call) -> bool:
        from selffix.review.probation.watched import did_the_work

        others = [it for seen in observations(self._proposal, "success") for it in seen.calls]
        return did_the_work(self._settings, self._fix, call, others)


def _baseline(proposal: Proposal) -> Baseline:
    return proposal.observed.before or Baseline()


def _may_be(one: EntryPoint, other: EntryPoint) -> bool:
    functions = one.function, other.function
    return one.file == other.file and (None in functions or one.function == other.function)


def _failed_at_load(incident: Incident) -> bool:
    """An import in a script's function stops no run that does not get there."""
    in_a_run = incident.function and any(it.function == SCRIPT for it in incident.inputs)
    return incident.stops_loading and not in_a_run
