"""Use a dict as a cache that keeps only its latest entries."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def keep_latest(memory: dict[K, V], key: K, value: V, most: int) -> None:
    """Put the entry last in `memory`, and drop the first if there are then more than `most`."""
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > most:
        del memory[next(iter(memory))]
