"""Read the sightings. Pure functions: acting on them is for the package's `review_trial`."""

from selffix.records.proposals import Proposal, Sighting


def host_has_loaded(proposal: Proposal) -> bool:
    return proposal.journal.reloaded_at is not None or bool(_of(proposal, "loaded"))


def regression(proposal: Proposal) -> Sighting | None:
    """A load that failed after the swap, or else a failure of the new code."""
    return next(iter(_of(proposal, "load-failure") + _of_new_code(proposal, "failure")), None)


def explain(proposal: Proposal, regression: Sighting) -> str:
    if regression.incident == proposal.fix.incident.id:
        return f"the same failure returned: {regression.summary}"
    if regression.kind == "load-failure":
        return f"the fix does not load: {regression.summary}"
    return f"the skill fails in a new way: {regression.summary}"


def success(proposal: Proposal) -> str | None:
    """What was seen to work, of what had failed."""
    if successes := _of_new_code(proposal, "success"):
        return f"{successes[0].summary} succeeded after the swap, and the failure did not return"
    if proposal.fix.incident.stops_loading and _of(proposal, "loaded"):
        return "the host loaded the skill, which it could not before"
    return None


def _of(proposal: Proposal, kind: str) -> list[Sighting]:
    return [sighting for sighting in proposal.observed.sightings if sighting.kind == kind]


def _of_new_code(proposal: Proposal, kind: str) -> list[Sighting]:
    loads, reloaded_at = _of(proposal, "loaded"), proposal.journal.reloaded_at
    return [
        sighting
        for sighting in _of(proposal, kind)
        if any(load.order < sighting.order for load in loads)
        or (reloaded_at is not None and sighting.position >= reloaded_at.get(sighting.log, 0))
    ]
