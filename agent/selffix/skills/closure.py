"""The transitive closure of a relation between names, such as which file uses which."""

from collections.abc import Callable, Iterable


def closure(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    """Return `start` and all that any number of steps lead to."""
    found = set(start)
    waiting = list(found)
    while waiting:
        new = set(step(waiting.pop())) - found
        found |= new
        waiting += new
    return found
