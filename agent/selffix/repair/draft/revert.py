"""The last rung: the last healthy version, which loses the author's newer work."""

from collections.abc import Iterator

from selffix.core.records.drafts import Case, Draft
from selffix.repair.draft.context import Work

_EXPLANATION = "Go back to the last version that was not seen to fail."


def revert(work: Work) -> Iterator[Draft]:
    case, earlier = work.case, work.case.last_healthy
    if earlier is not None and not _merely_lucky(case, earlier):
        yield Draft(file=case.file, content=earlier, source="revert", explanation=_EXPLANATION)


def _merely_lucky(case: Case, earlier: str) -> bool:
    """It has the line that fails, and may just never have met the input.

    With the input at hand there is no need to guess: the sandbox tries it.
    """
    incident = case.incident
    can_tell = incident.stops_loading or incident.inputs
    return not can_tell and bool(incident.source_line and incident.source_line in earlier)
