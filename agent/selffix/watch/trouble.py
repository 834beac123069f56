"""A failing step never stops the sidecar, and is reported once for as long as it lasts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from selffix.errors import SelffixError

log = logging.getLogger("selffix")


class Trouble:
    def __init__(self) -> None:
        self.current: dict[str, str] = {}

    def report(self, about: str, problem: str | None, *, bug: bool = False) -> None:
        """None says that all is well with `about`."""
        if problem is None:
            if self.current.pop(about, None):
                log.info("%s: working again", about)
        elif self.current.get(about) != problem:
            self.current[about] = problem
            log.warning("%s: %s", about, problem, exc_info=bug)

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
