"""A memory of bounded size."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def keep_latest(memory: dict[K, V], key: K, value: V, most: int) -> None:
    """Put it last, and forget the first if there are then too many."""
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > most:
        del memory[next(iter(memory))]
