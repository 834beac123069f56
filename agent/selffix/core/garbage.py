"""Keep the collector of garbage from slowing the start of a process."""

import gc

_OBJECTS_AT_START = 200_000
_OBJECTS_LATER = 5000
"""So many new objects set off the first collection, and each later one."""


def collect_late() -> None:
    """What is imported stays, and to walk it would take a fifth of a short command."""
    gc.set_threshold(_OBJECTS_AT_START)
    gc.callbacks.append(lambda *_: gc.set_threshold(_OBJECTS_LATER))
