"""Notice when the system clock jumps, and shift stored times so that waits and caps still hold."""

import time

from selffix.store.budget.caps import shift_needs
from selffix.store.transaction import Transaction
from selffix.store.workspace import Workspace

_SLACK_S = 60


class ClockWatch:
    """The `clock` loop. It compares the wall clock with the monotonic one."""

    def __init__(self, workspace: Workspace) -> None:
        self._store, self._clock = workspace.store, workspace.clock
        self._offset_s: float | None = None

    def step(self) -> None:
        """Shift the store's times if the clock has jumped since the last step."""
        offset_s = self._clock.time() - self._clock.monotonic() - _asleep_s()
        jump_s = self._while_away_s() if self._offset_s is None else offset_s - self._offset_s
        if abs(jump_s) > _SLACK_S:
            with self._store.write() as tx:
                _shift(tx, jump_s)
        self._offset_s = offset_s

    def _while_away_s(self) -> float:
        """Only a jump backwards can be told from time that has passed."""
        with self._store.read() as tx:
            latest = tx.trail.after(tx.trail.last_id() - 1)
        return min(tx.now - latest[0].time.timestamp(), 0) if latest else 0


def _asleep_s() -> float:
    """The monotonic clock stands still while the machine is suspended, and that is no jump."""
    since_boot = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
    return time.clock_gettime(since_boot) - time.monotonic()


def _shift(tx: Transaction, jump_s: float) -> None:
    tx.trail.add_jump(jump_s)
    tx.spending.shift(jump_s)
    shift_needs(tx, jump_s)
    tx.versions.put_changes(c.but(seen=c.seen + jump_s) for c in tx.versions.changes())
    for ticket in tx.tickets.unsolved():
        times = {name: getattr(ticket, name) for name in ("retry_at", "seen_at", "escalates_after")}
        tx.tickets.put(ticket.but(**{name: at + jump_s for name, at in times.items() if at}))
