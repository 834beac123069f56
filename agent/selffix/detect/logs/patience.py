"""How long a record that may still grow is held back."""

from collections.abc import Callable

from selffix.detect.logs.framer import Framer

Clock = Callable[[], float]

QUIET_S = 0.05
AWAIT_TRACEBACK_S = 2.0
AWAIT_REST_S = 10.0
LONGEST_HOLD_S = 30.0


class Patience:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._end = self._settled = -1
        self._grew_at = self._held_at = clock()

    @property
    def quiet_s(self) -> float:
        return self._clock() - self._grew_at

    def watch(self, framer: Framer) -> None:
        """Call after each attempt to read."""
        if framer.end != self._end:
            self._end, self._grew_at = framer.end, self._clock()
        if framer.settled != self._settled or not framer.holding:
            self._settled = framer.settled if framer.holding else -1
            self._held_at = self._clock()

    def has_run_out(self, framer: Framer) -> bool:
        held_s = self._clock() - self._held_at
        if framer.unfinished:
            return self.quiet_s >= AWAIT_REST_S or held_s >= LONGEST_HOLD_S
        if framer.expects_traceback:
            return self.quiet_s >= AWAIT_TRACEBACK_S or held_s >= LONGEST_HOLD_S
        return self.quiet_s >= QUIET_S or held_s >= AWAIT_REST_S
