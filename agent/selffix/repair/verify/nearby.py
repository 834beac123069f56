"""Values of the same type as a recorded one, which a real caller might also pass."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from math import floor

from pydantic import JsonValue

from selffix.repair.verify.literals import Literals

_DIGITS = re.compile(r"\d+")
_LONGEST = 300


@dataclass(frozen=True)
class Nearby:
    literals: Literals
    untidy: bool
    """Strings are also tried in another case, and with spaces around them."""
    is_secret: Callable[[str], bool]
    """An altered secret would no longer be masked, so secrets are left as they are."""

    def values(self, value: JsonValue, seen: Sequence[JsonValue]) -> Iterator[JsonValue]:
        """`seen` is what callers have passed in the same place."""
        if isinstance(value, bool):
            yield not value
        elif isinstance(value, int | float):
            yield from self._numbers(value, [it for it in seen if isinstance(it, int | float)])
        elif isinstance(value, str) and not self.is_secret(value):
            yield from self._strings(value)
        elif isinstance(value, list) and value:
            yield from (list(islice(cycle(value), length)) for length in self._lengths())

    def _boundaries(self) -> list[int]:
        whole = (floor(number) + step for number in self.literals.numbers for step in (0, -1, 1))
        return list(dict.fromkeys(whole))

    def _lengths(self) -> list[int]:
        return [length for length in self._boundaries() if 0 < length <= _LONGEST]

    def _numbers(self, value: float, seen: Sequence[float]) -> Iterator[float]:
        near: list[float] = [*self._boundaries()]
        if any(isinstance(number, float) for number in seen):
            near += [round(n + step, 6) for n in self.literals.numbers for step in (0, -0.5, 0.5)]
        # A fix may well treat a negative count anew, and no caller would notice.
        signed = any(number < 0 for number in seen) or any(n < -1 for n in self.literals.numbers)
        kept = (number for number in near if number >= 0 or signed)
        yield from map(float, kept) if isinstance(value, float) else kept

    def _strings(self, value: str) -> Iterator[str]:
        """Never the empty one, which a guard against a missing string rightly catches too."""
        yield from (word for word in self.literals.words if not self.is_secret(word))
        for digits in islice(_DIGITS.finditer(value), 6):
            start, end = digits.span()
            for number in self._boundaries():
                if number >= 0:
                    yield f"{value[:start]}{number:0{min(end - start, 2)}}{value[end:]}"
        if value and not _DIGITS.search(value):
            yield from ("".join(islice(cycle(value), n)) for n in self._lengths() if n > len(value))
        if value and self.untidy:
            yield from (value.upper(), value.lower(), f" {value} ")


def steps_from(value: JsonValue) -> Iterator[JsonValue]:
    """Small changes that owe nothing to the code."""
    if isinstance(value, list) and value:
        yield from (value[::-1], value[:1], value[-1:], value * 2, value[:-1] or value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from (value + 1, value * 2, value * 10, value * 0)
        if value >= 1:
            yield value - 1
