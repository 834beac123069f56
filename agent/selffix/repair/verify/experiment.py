"""Run the same steps on the draft and, as its control, on the original, in one sandbox job."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.harness import SERVED
from selffix.repair.verify.job import ProbeRun, run_job
from selffix.repair.verify.protocol import Answer, ProbeStep, Trial
from selffix.skills.registry import format_in

MAX_GOOD_CALLS = 50
_PROCESS_START_S = 0.25


class GoodCall(NamedTuple):
    """The two trials of a call that worked in the host. The second shows if it is repeatable."""

    first: Trial
    again: Trial
    """The same step under another seed, and a little later."""


@dataclass(frozen=True)
class Experiment:
    """The trials of one draft, by their purpose."""

    parses: list[Trial]
    lints: list[Trial]
    """With `parses`: of the blamed file, then of the other changed files in its language."""
    load: Trial
    dependents: list[Trial]
    good_calls: list[GoodCall]
    inputs: list[Trial]
    tests: list[Answer]
    """Of each run of the draft's test, if it has one."""

    @property
    def loads(self) -> list[Trial]:
        return [self.load, *self.dependents]

    @property
    def trials(self) -> list[Trial]:
        """The trials that run the skill's code."""
        return [self.load, *self.dependents, *(it.first for it in self.good_calls), *self.inputs]

    @property
    def keeps_answers(self) -> bool:
        """The draft gives some recorded call the answer that it had, and that is not nothing."""
        answers = (call.first.draft for call in self.good_calls)
        return any(it.as_recorded and it.result not in ("null", '""') for it in answers)

    @property
    def start_s(self) -> float:
        """About how long it takes until a call can be made."""
        trials = (*self.parses, *self.lints, self.load, *self.dependents)
        return _PROCESS_START_S + sum(max(it.original.seconds, it.draft.seconds) for it in trials)


def load_steps(snapshot: Snapshot) -> list[ProbeStep]:
    """Return the steps that load the file and its dependents."""
    files = (snapshot.file, *snapshot.dependents)
    return [ProbeStep(action="load", file=file, trace=True) for file in files]


def input_steps(snapshot: Snapshot) -> list[ProbeStep]:
    """Return the steps that replay the incident's failing calls."""
    inputs = snapshot.incident.inputs if snapshot.incident else ()
    return [ProbeStep.calling(call, trace=True) for call in callable_of(inputs, snapshot)]


def run_control(snapshot: Snapshot, sandbox: Sandbox, settings: Settings) -> None:
    """Run the steps on the original alone. Raises NoRecordError if even that does not finish."""
    run_job(snapshot, [ProbeRun(steps=_steps(snapshot, [snapshot.file]))], sandbox, settings)


def run_experiment(
    snapshot: Snapshot,
    changes: Mapping[str, str],
    sandbox: Sandbox,
    settings: Settings,
    tests: Sequence[ProbeRun] = (),
) -> Experiment:
    """Parse, lint, load and call both versions. Raises NoRecordError if the job fails.

    The runs of a test come first in the same job, so that the host is imported only once.
    """
    read = [snapshot.file, *(file for file in changes if file in snapshot.dependents)]
    steps, calls = _steps(snapshot, read), good_calls(snapshot)
    repeated = (*load_steps(snapshot), *map(ProbeStep.calling, calls))
    # The draft runs between the two originals: if they saw the same clock, so did the draft.
    runs = [ProbeRun(steps=steps), ProbeRun(steps=steps, changes=dict(changes))]
    if calls:
        runs += [run.but(steps=repeated, seed=2) for run in runs]
    if tests and format_in(snapshot).probe == SERVED:
        runs = [run.but(probe=tests[0].probe) for run in runs]
    answers = run_job(snapshot, [*tests, *runs], sandbox, settings)
    tested, answers = [answer for [answer] in answers[: len(tests)]], answers[len(tests) :]
    trials = iter(_trials(steps, *answers[:2]))
    again = _trials(repeated, *answers[2:])[-len(calls) :] if calls else []
    return Experiment(
        parses=list(islice(trials, len(read))),
        lints=list(islice(trials, len(read))),
        load=next(trials),
        dependents=list(islice(trials, len(snapshot.dependents))),
        good_calls=list(map(GoodCall, islice(trials, len(calls)), again)),
        inputs=[it for it in trials if not it.draft.absent],
        tests=tested,
    )


def _trials(steps: Iterable[ProbeStep], original: list[Answer], draft: list[Answer]) -> list[Trial]:
    return [Trial(*answered) for answered in zip(steps, original, draft, strict=True)]


def _steps(snapshot: Snapshot, read: list[str]) -> tuple[ProbeStep, ...]:
    # Failing inputs come last: the two sides differ there, and so may the state that they leave.
    return (
        *(ProbeStep(action="parse", file=file, trace=True) for file in read),
        *(ProbeStep(action="lint", file=file) for file in read),
        *load_steps(snapshot),
        *map(ProbeStep.calling, good_calls(snapshot)),
        *input_steps(snapshot),
    )


def good_calls(snapshot: Snapshot) -> list[Call]:
    """Return the latest distinct recorded calls that worked."""
    good = [call for call in callable_of(snapshot.calls, snapshot) if call.error is None]
    return list({call.model_dump_json(): call for call in good}.values())[-MAX_GOOD_CALLS:]


def callable_of(calls: Iterable[Call], snapshot: Snapshot) -> list[Call]:
    """Return the calls with plain arguments that name a function in one of the snapshot's files."""
    return [it for it in calls if it.function and it.file in snapshot.files and not it.capture]
