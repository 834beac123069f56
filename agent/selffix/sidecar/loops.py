"""Run each background loop when it is due, and write the status file that shows it did."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from selffix.core.records.pulse import LoopStatus, Pulse, pulse_file
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.store.workspace import Workspace

_FIRST_ROUND_S = 600
"""More patience at the start, when every skill is scanned."""


@dataclass
class Loop:
    """A step that the heartbeat repeats, with its schedule."""

    name: str
    step: Callable[[], None]
    period_s: float | None = None
    """None: at every beat, also one that a file event brings forward."""
    thread: str | None = None
    """Loops that may wait on something slow share a thread, away from the reading of logs."""
    longest_s: float = 0
    """How long the user's commands may hold up one round."""
    due: float = -math.inf
    last_tick: float | None = None
    waits_since: float = 0
    """Like `due`, on the monotonic clock."""


class Loops:
    """Schedules the loops on their threads, and writes the status file."""

    def __init__(
        self, workspace: Workspace, errors: ErrorTracker, loops: Sequence[Loop], *, threads: bool
    ) -> None:
        self._settings, self._clock = workspace.settings, workspace.clock
        self._errors = errors
        self._groups: dict[str | None, list[Loop]] = defaultdict(list)
        for loop in loops:
            loop.waits_since = self._clock.monotonic() + _FIRST_ROUND_S
            self._groups[loop.thread if threads else None].append(loop)
        self._threads = ThreadPoolExecutor(len(self._groups))
        self._busy: dict[str, Future[None]] = {}
        self._started = self._clock.time()
        self._status_due = -math.inf
        self._write_status(stopped=None)

    def beat(self, *, every_loop: bool) -> None:
        """Run the loops that are due. A thread that is still busy is skipped."""
        for name, group in self._groups.items():
            due = [loop for loop in group if every_loop or self._clock.monotonic() >= loop.due]
            if name is None:
                self._round(due)
            elif due and (name not in self._busy or self._busy[name].done()):
                self._busy[name] = self._threads.submit(self._round, due)
        if every_loop or self._clock.monotonic() >= self._status_due:
            self._status_due = self._after(self._settings.watch.beat_s)
            self._write_status(stopped=None)

    def close(self) -> None:
        """Wait for the rounds that are under way."""
        self._threads.shutdown()
        self._write_status(stopped=self._clock.time())

    def _round(self, loops: list[Loop]) -> None:
        for loop in loops:
            loop.due = self._after(loop.period_s or 0)
            with self._errors.round_of(loop.name):
                loop.step()
            loop.last_tick, loop.waits_since = self._clock.time(), self._clock.monotonic()

    def _after(self, period_s: float) -> float:
        """A little early, or a beat that is just short of the period would double it."""
        return self._clock.monotonic() + period_s - 0.1 * min(period_s, self._settings.watch.beat_s)

    def _write_status(self, stopped: float | None) -> None:
        status = Pulse(
            pid=os.getpid(),
            started=self._started,
            stopped=stopped,
            loops=tuple(
                self._status_of(loop, group) for group in self._groups.values() for loop in group
            ),
        )
        file = pulse_file(self._settings.state_dir)
        new = file.with_suffix(".new")
        with self._errors.catching("writing the pulse"):
            with open(new, "w", opener=partial(os.open, mode=0o600)) as written:
                written.write(status.model_dump_json())
            new.replace(file)

    def _status_of(self, loop: Loop, group: list[Loop]) -> LoopStatus:
        period_s = max(loop.period_s or 0, self._settings.watch.beat_s)
        commands_s = sum(other.longest_s for other in group)
        return LoopStatus(
            name=loop.name,
            period_s=period_s,
            last_tick=loop.last_tick,
            stalls_at=loop.waits_since + 3 * period_s + commands_s + self._settings.health.stall_s,
            troubles=self._errors.of(loop.name),
        )
