"""Let a loop outlive its errors, and keep them for the log and for health."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from selffix.core.errors import SelffixError
from selffix.store.damage import skipping_damaged_rows

log = logging.getLogger("selffix")
_reported: ContextVar[set[str]] = ContextVar("reported")
"""The steps that have reported a problem in the round that this thread runs."""
_CALM_ROUNDS = 200
"""A store that is full or locked looks well to each round that has nothing to write."""


class ErrorTracker:
    """Keeps the errors that the loops currently meet. It logs each once, and again when it ends."""

    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self._by_loop: dict[str, dict[str, str]] = {}
        self._of_store: dict[str, int] = {}
        """The store errors that were logged, each with the rounds since it last occurred."""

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
            with self.catching(loop), skipping_damaged_rows(self._report_of_store):
                yield
        finally:
            _reported.reset(token)
        for about in self._by_loop.get(loop, {}).keys() - reported:
            self.current.pop(about, None)
        self._by_loop[loop] = {a: self.current[a] for a in sorted(reported) if a in self.current}
        self._count_calm()

    @contextmanager
    def catching(self, step: str) -> Iterator[None]:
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
