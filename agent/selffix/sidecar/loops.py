"""Run each background loop when it is due, and write the status file that shows it did."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

from selffix.core.errors import SelffixError
from selffix.core.records.pulse import LoopStatus, Pulse, pulse_file
from selffix.store.damage import passing_over_damage
from selffix.store.workspace import Workspace

log = logging.getLogger("selffix")
_reported: ContextVar[set[str]] = ContextVar("reported")
"""What the round that runs in this thread has found wrong."""
_CALM_ROUNDS = 200
"""A store that is full or locked looks well to each round that has nothing to write."""

_FIRST_ROUND_S = 600
"""More patience at the start, when every skill is scanned."""


class Trouble:
    """Keeps the errors that the loops currently meet. It logs each once, and again when it ends."""

    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self._by_loop: dict[str, dict[str, str]] = {}
        self._of_store: dict[str, int] = {}
        """What was told of the store, with the rounds since it was last met."""

    def report(self, about: str, problem: str | None, *, bug: bool = False) -> None:
        """Record a problem with `about`, or with None that all is well with it.

        One that many steps meet, such as a locked store, is logged for the first and ends with the
        last.
        """
        if problem is None:
            if (over := self.current.pop(about, None)) and not self._is_known(over):
                log.info("%s: working again", about)
            return
        _reported.get(set()).add(about)
        known, self.current[about] = self._is_known(problem), problem
        if not known:
            log.warning("%s: %s", about, problem, exc_info=bug)

    def of(self, loop: str) -> tuple[str, ...]:
        """Return what went wrong in the loop's last round."""
        found = self._by_loop.get(loop, {}).items()
        return tuple(text if about == loop else f"{about}: {text}" for about, text in found)

    @contextmanager
    def round_of(self, loop: str) -> Iterator[None]:
        """Catch errors as the loop's. Each ends when a later round no longer meets it."""
        reported: set[str] = set()
        token = _reported.set(reported)
        try:
            with self.survived(loop), passing_over_damage(self._report_of_store):
                yield
        finally:
            _reported.reset(token)
        for about in self._by_loop.get(loop, {}).keys() - reported:
            self.current.pop(about, None)
        self._by_loop[loop] = {a: self.current[a] for a in sorted(reported) if a in self.current}
        self._count_calm()

    @contextmanager
    def survived(self, step: str) -> Iterator[None]:
        """Catch and report an error in one step, so that the other steps still run."""
        try:
            yield
        except (SelffixError, OSError) as error:
            of_store = isinstance(error, SelffixError) and error.code == "store"
            (self._report_of_store if of_store else self.report)(step, str(error))
        except Exception as error:  # noqa: BLE001 (the other steps still guard the host)
            self.report(step, f"a bug in selffix: {error!r}", bug=True)
        else:
            self.report(step, None)

    def _report_of_store(self, about: str, problem: str) -> None:
        self.report(about, problem)
        self._of_store[problem] = 0

    def _is_known(self, problem: str) -> bool:
        return problem in self._of_store or problem in self.current.copy().values()

    def _count_calm(self) -> None:
        for problem, rounds in self._of_store.copy().items():  # Other threads report too.
            if rounds < _CALM_ROUNDS:
                self._of_store[problem] = rounds + 1
            elif problem not in self.current.copy().values():
                self._of_store.pop(problem, None)
                if not self._of_store:
                    log.info("the store: working again")


@dataclass
class Loop:
    """A step that the heartbeat repeats, with its schedule."""

    name: str
    step: Callable[[], None]
    period_s: float | None = None
    """None: at every beat, also one that a file event brings forward."""
    lane: str | None = None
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
        self, workspace: Workspace, trouble: Trouble, loops: Sequence[Loop], *, threads: bool
    ) -> None:
        self._settings, self._clock = workspace.settings, workspace.clock
        self._trouble = trouble
        self._lanes: dict[str | None, list[Loop]] = defaultdict(list)
        for loop in loops:
            loop.waits_since = self._clock.monotonic() + _FIRST_ROUND_S
            self._lanes[loop.lane if threads else None].append(loop)
        self._threads = ThreadPoolExecutor(len(self._lanes))
        self._busy: dict[str, Future[None]] = {}
        self._started = self._clock.time()
        self._pulse_due = -math.inf
        self._write_pulse(stopped=None)

    def beat(self, *, every_loop: bool) -> None:
        """Run the loops that are due. A thread that is still busy is skipped."""
        for name, lane in self._lanes.items():
            due = [loop for loop in lane if every_loop or self._clock.monotonic() >= loop.due]
            if name is None:
                self._round(due)
            elif due and (name not in self._busy or self._busy[name].done()):
                self._busy[name] = self._threads.submit(self._round, due)
        if every_loop or self._clock.monotonic() >= self._pulse_due:
            self._pulse_due = self._after(self._settings.watch.beat_s)
            self._write_pulse(stopped=None)

    def close(self) -> None:
        """Wait for the rounds that are under way."""
        self._threads.shutdown()
        self._write_pulse(stopped=self._clock.time())

    def _round(self, loops: list[Loop]) -> None:
        for loop in loops:
            loop.due = self._after(loop.period_s or 0)
            with self._trouble.round_of(loop.name):
                loop.step()
            loop.last_tick, loop.waits_since = self._clock.time(), self._clock.monotonic()

    def _after(self, period_s: float) -> float:
        """A little early, or a beat that is just short of the period would double it."""
        return self._clock.monotonic() + period_s - 0.1 * min(period_s, self._settings.watch.beat_s)

    def _write_pulse(self, stopped: float | None) -> None:
        pulse = Pulse(
            pid=os.getpid(),
            started=self._started,
            stopped=stopped,
            loops=tuple(self._tick(loop, lane) for lane in self._lanes.values() for loop in lane),
        )
        file = pulse_file(self._settings.state_dir)
        new = file.with_suffix(".new")
        with self._trouble.survived("writing the pulse"):
            with open(new, "w", opener=partial(os.open, mode=0o600)) as written:
                written.write(pulse.model_dump_json())
            new.replace(file)

    def _tick(self, loop: Loop, lane: list[Loop]) -> LoopStatus:
        period_s = max(loop.period_s or 0, self._settings.watch.beat_s)
        commands_s = sum(other.longest_s for other in lane)
        return LoopStatus(
            name=loop.name,
            period_s=period_s,
            last_tick=loop.last_tick,
            stalls_at=loop.waits_since + 3 * period_s + commands_s + self._settings.health.stall_s,
            troubles=self._trouble.of(loop.name),
        )
