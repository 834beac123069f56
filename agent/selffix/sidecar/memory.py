"""Give back to the system the memory that a burst of work has freed."""

import ctypes
import time

_WORK_S = 0.5


class MemoryTrim:
    """glibc keeps freed memory unless it is asked. With another C library this does nothing."""

    def __init__(self) -> None:
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        self._used_s = 0.0

    def step(self) -> None:
        """Trim the heap, if there has been some work since the last time."""
        if self._trim and time.process_time() - self._used_s > _WORK_S:
            self._trim(0)
            self._used_s = time.process_time()
