"""Turn log events into observations of a fix on probation, stored with the cursors."""

import json
from collections.abc import Iterable, Iterator

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Call, EntryPoint, Event, Incident, Tally
from selffix.core.records.proposals import (
    ON_TRIAL,
    Baseline,
    Edit,
    Fix,
    Observation,
    Observed,
    Proposal,
)
from selffix.core.records.signals import Signal
from selffix.core.records.traffic import Traffic
from selffix.core.records.verdicts import at_least
from selffix.core.settings import Settings
from selffix.detect.diagnose import fingerprint
from selffix.detect.diagnose.grouping import merge
from selffix.detect.diagnose.pain_words import SEVERE
from selffix.review.probation.instructions import is_mended_command
from selffix.review.probation.judge import could_not_answer, files_of, host_has_loaded, observations
from selffix.skills.registry import format_of
from selffix.store.transaction import Transaction

_MOST_OBSERVATIONS = 50
_MOST_CALLS = 20
_LONGEST_INPUT = 4096
_TELLING_LENGTH = 12


def on_trial(tx: Transaction, settings: Settings) -> list[Proposal]:
    """List the applied proposals with their baselines. Call it before new calls are stored.

    It includes those still `applying`: the host may load the file before the swap is recorded.
    """
    return [
        it.but(
            observed=it.observed.but(before=it.observed.before or _baseline(tx, settings, it.fix))
        )
        for it in tx.proposals.all("applying", *ON_TRIAL)
    ]


def observe(
    proposal: Proposal, events: Iterable[Event], elapsed_s: float, *, logs_readable: bool
) -> Observed:
    """Add to a proposal's observations: the first load, what the new code did, and the time."""
    replaced = {edit.base_sha256 for edit in proposal.fix.edits}
    # A fix may well catch the error and mention it. That is no success, and no harm either.
    for event in (it for it in events if it.sha256 not in replaced and not it.is_mild):
        if event.position >= proposal.journal.swapped_at.get(event.log, 0):
            for observation in _observations(proposal, event):
                if observation.kind in ("loaded", "load-failure") or _is_new_code(proposal, event):
                    proposal = proposal.but(observed=_with(proposal.observed, observation))
    on_probation = proposal.state == "probation"
    clock = "blind_s" if not logs_readable else "probation_s" if on_probation else "waited_s"
    return proposal.observed.but(**{clock: getattr(proposal.observed, clock) + elapsed_s})


def complaints(fix: Fix, signals: Iterable[Signal]) -> Iterator[Event]:
    """Yield a failure for each mild log line in which the fix gives up on a call.

    Such lines are below the level that opens an incident, so diagnosis passes over them.
    """
    mild = [it for it in signals if it.level not in SEVERE and not it.fields]
    new = {text: edit.file for edit in (fix.edits if mild else ()) for text in _excuses(edit)}
    for signal in mild:
        if words := next((text for text in new if text in signal.text), None):
            tally = Tally(channel="secondhand", log=signal.log)
            refusal = _refusal(EntryPoint(file=new[words]), "the skill logs", words, tally)
            yield Event(kind="failure", incident=refusal, log=signal.log, position=signal.position)


def _excuses(edit: Edit) -> list[str]:
    steps = format_of(edit.file, edit.original).steps(edit.file, edit.content)
    texts = (text for step in steps if step.gives_up == "logging" for text in step.texts)
    return [text for text in texts if " " in text and text not in edit.original]


def _baseline(tx: Transaction, settings: Settings, fix: Fix) -> Baseline:
    files = files_of(fix)
    traffic = tx.traffic.between(tx.now - settings.health.window_s, tx.now)
    total = sum((traffic[file] for file in files if file in traffic), Traffic())
    worked = tuple(call.digest for call in tx.calls.to(files) if not call.returned_error)
    return Baseline(calls=total.calls, failures=total.failures, worked=worked)


def _is_new_code(proposal: Proposal, event: Event) -> bool:
    reloaded_at, loads = proposal.journal.reloaded_at, observations(proposal, "loaded")
    if any(it.log != event.log and it.time and event.time and event.time < it.time for it in loads):
        return False
    if reloaded_at is None or loads:
        return host_has_loaded(proposal)
    return event.position >= reloaded_at.get(event.log, 0)


def _with(observed: Observed, new: Observation) -> Observed:
    kept = {observation.key: observation for observation in observed.sightings}
    if known := kept.get(new.key):
        if new.kind == "loaded":
            return observed
        calls = {call.key: call for call in (*known.calls, *new.calls)}
        new = new.but(count=known.count + 1, calls=tuple(calls.values())[-_MOST_CALLS:])
        if new.failure:
            failure = merge(known.failure, new.failure)
            new = new.but(failure=failure, count=failure.count)
    kept[new.key] = new.but(order=max((it.order for it in kept.values()), default=0) + 1)
    latest = sorted(kept.values(), key=lambda it: (it.kind != "loaded", -it.order))
    return observed.but(sightings=tuple(latest[:_MOST_OBSERVATIONS]))


def _observations(proposal: Proposal, event: Event) -> Iterator[Observation]:
    fix, entry, call = proposal.fix, event.entry, event.input
    if call and call.capture:  # What it ran tells enough, and its values are large.
        call = call.but(capture=call.capture.but(frames=(), shared=(), raised=None))
    calls = (call,) if call and len(call.key) <= _LONGEST_INPUT else ()
    seen = Observation(kind="loaded", order=0, log=event.log, position=event.position)
    seen = seen.but(time=event.time) if event.sha256 else seen
    failure = event.incident or _error_result(event)
    if event.kind != "loaded" and event.sha256 in [sha256(it.content) for it in fix.edits]:
        yield seen
    if event.followed and is_mended_command(
        fix, event.followed.file, event.followed.command, event.followed.words
    ):
        yield seen  # Only an agent that has read the new text runs its command.
        yield seen.but(kind="success-again", summary=f"`{event.followed.command}`")
    elif event.kind == "started" or (event.kind == "loaded" and entry and _brings_fix(fix, entry)):
        yield seen
    elif failure and _concerns(fix, failure):
        if _only_the_fix_fails_so(proposal, failure):
            yield seen
        yield seen.but(
            kind="load-failure" if failure.stops_loading else "failure",
            incident=failure.id,
            summary=failure.summary,
            failure=failure.but(inputs=()),
            count=failure.count,
            calls=tuple(it.but(result=None, error=failure.summary) for it in calls),
        )
    elif event.kind == "success" and entry and entry.file in files_of(fix):
        again = bool(call and (could_not_answer(proposal, call) or _is_corrected(fix, call)))
        if again:
            yield seen
        yield seen.but(
            kind="success-again" if again else "success",
            summary=entry.function or entry.file,
            entry=entry,
            calls=tuple(it.but(result=None) for it in calls),
        )


def _is_corrected(fix: Fix, call: Call) -> bool:
    """Whether the host got the right answer to a call whose answer was reported wrong."""
    return any(it.matches(call) for it in fix.verdict.corrected)


def _error_result(event: Event) -> Incident | None:
    """A call that returned an error, as the refusal that it is. It opens no incident."""
    call: Call | None = event.call
    if not (call and event.entry and call.returned_error):
        return None
    words = json.dumps(call.result, ensure_ascii=False)[:_LONGEST_INPUT]
    tally = Tally(channel="calls", log=event.log)
    return _refusal(event.entry, f"{call.function} returns", words, tally)


def _refusal(entry: EntryPoint, doing: str, words: str, tally: Tally) -> Incident:
    return Incident(
        id=fingerprint.of_message(entry.file, doing, words.replace('"', "")),
        skill=None,
        file=entry.file,
        kind="rejection",
        summary=f"{doing} {words[:200]}",
        message=words,
        count=1,
        repairable=False,
        entries=(entry,),
        tallies=(tally,),
    )


def _brings_fix(fix: Fix, loaded: EntryPoint) -> bool:
    """Reloading just any user of a shared file leaves the others on the old code."""
    mended = [fix.blamed, fix.skill_file]
    if fix.blamed not in fix.files:
        mended = [*fix.files, *(fix.other_skills or fix.skill_files)]
    return loaded.file in (*mended, *(entry.file for entry in fix.incident.entries))


def _concerns(fix: Fix, failure: Incident) -> bool:
    doubtful = failure.id == fix.incident.id or failure.is_hearsay
    if failure.kind == "syntax" and doubtful and at_least(fix.verdict.proof, "loads"):
        return False  # The draft was seen to load, so this is talk, or a read before the swap.
    named = {failure.file, *(entry.file for entry in failure.entries)}
    # An error that a skill logs itself need not name the skill.
    return failure.id == fix.incident.id or named == {None} or bool(named & files_of(fix))


def _only_the_fix_fails_so(proposal: Proposal, failure: Incident) -> bool:
    fix, words = proposal.fix, failure.message
    if stale := failure.stale:
        return is_mended_command(fix, stale.file, stale.command)
    if failure.id in (fix.incident.id, *proposal.journal.known_incidents) or failure.is_hearsay:
        return False
    if failure.stops_loading:
        return fix.incident.stops_loading and failure.file in fix.files
    new = any(words in it.content for it in fix.edits)
    return (
        len(words) >= _TELLING_LENGTH and new and not any(words in it.original for it in fix.edits)
    )
