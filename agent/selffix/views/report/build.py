"""Compile a report from the store."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from statistics import median

from selffix.core.wording import counted, dated, lasting
from selffix.store.pruning import pruned_before
from selffix.store.workspace import Workspace
from selffix.views.public_json import PublicJson
from selffix.views.report.records import Need, Outcomes, Report
from selffix.views.report.sections import (
    commonest_shapes,
    gone_unused,
    keep_breaking,
    what_broke,
    what_healed,
    what_needs_a_person,
)
from selffix.views.report.window import Window


def compile_report(workspace: Workspace, since_s: float, cut_at: float | None = None) -> Report:
    """Report on the `since_s` seconds up to now, or up to `cut_at`. All text is masked."""
    public = PublicJson(workspace.settings)
    with workspace.store.read() as tx:
        until = cut_at or tx.now
        window = Window(tx, until - since_s, until, cut=cut_at is not None)
        outcomes, healed = window.outcomes(), what_healed(window, public)
        needs = what_needs_a_person(tx, public)
        advice = [*keep_breaking(window), *gone_unused(window, workspace.settings.skills)]
        return Report(
            headline=_headline(since_s, outcomes, needs),
            since=_time(window.since),
            until=_time(window.until),
            notes=list(_notes(window)),
            outcomes=outcomes,
            previous=window.previous().outcomes(),
            broke=what_broke(window, public),
            healed=healed,
            median_to_proposal_s=_median(healing.to_proposal_s for healing in healed),
            median_to_healed_s=_median(healing.to_healed_s for healing in healed),
            needs_a_person=needs,
            shapes=commonest_shapes(window, public),
            advice=[it.but(file=public.mask(it.file)) for it in advice],
        )


def _headline(since_s: float, outcomes: Outcomes, needs: list[Need]) -> str:
    new = outcomes.incidents
    said = [counted(new, "new incident") if new else "no new incident"]
    if outcomes.failures:
        said.append(counted(outcomes.failures, "failure"))
    if outcomes.incidents or outcomes.healed:
        said.append(f"{outcomes.healed} healed")
    waiting = counted(len(needs), "thing needs", "things need") if needs else "nothing needs"
    return f"Last {lasting(since_s)}: {', '.join(said)}; {waiting} a person."


def _notes(window: Window) -> Iterator[str]:
    if not (window.tx.trail.last_id() or window.tx.traffic.last_called()):
        yield "Nothing has been recorded yet: a report tells of what `selffix watch` has seen."
    if (before := pruned_before(window.tx)) and window.previous().pruned:
        both, one = "this window and the previous one lack", "the previous window lacks"
        lack = both if window.pruned else one
        yield f"Counts of failures before {dated(_time(before))} were pruned, so {lack} some."


def _median(seconds: Iterable[float | None]) -> float | None:
    known = [each for each in seconds if each is not None]
    return median(known) if known else None


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
