"""A failing step never stops the sidecar, and is reported once for as long as it lasts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from selffix.errors import SelffixError

log = logging.getLogger("selffix")
_reported: ContextVar[set[str]] = ContextVar("reported")
"""What the round that runs in this thread has found wrong."""


class Trouble:
    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self._by_loop: dict[str, dict[str, str]] = {}

    def report(self, about: str, problem: str | None, *, bug: bool = False) -> None:
        """None says that all is well with `about`."""
        if problem is None:
            if self.current.pop(about, None):
                log.info("%s: working again", about)
            return
        _reported.get(set()).add(about)
        if self.current.get(about) != problem:
            self.current[about] = problem
            log.warning("%s: %s", about, problem, exc_info=bug)

    def of(self, loop: str) -> tuple[str, ...]:
        """What went wrong in the loop's last round."""
        found = self._by_loop.get(loop, {}).items()
        return tuple(text if about == loop else f"{about}: {text}" for about, text in found)

    @contextmanager
    def round_of(self, loop: str) -> Iterator[None]:
        """Trouble inside is the loop's, and is over when a later round no longer meets it."""
        reported: set[str] = set()
        token = _reported.set(reported)
        try:
            with self.survived(loop):
                yield
        finally:
            _reported.reset(token)
        for about in self._by_loop.get(loop, {}).keys() - reported:
            self.current.pop(about, None)
        self._by_loop[loop] = {a: self.current[a] for a in sorted(reported) if a in self.current}

    @contextmanager
    def survived(self, step: str) -> Iterator[None]:
        try:
            yield
        except (SelffixError, OSError) as error:
            self.report(step, str(error))
        except Exception as error:  # noqa: BLE001 (the other steps still guard the host)
            self.report(step, f"a bug in selffix: {error!r}", bug=True)
        else:
            self.report(step, None)
