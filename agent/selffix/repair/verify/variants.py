"""Make up inputs near the recorded ones, using the numbers and words in the code."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice
from math import floor
from random import Random
from typing import Any, NamedTuple

from pydantic import JsonValue

from selffix.core.records.incidents import SCRIPT, Call
from selffix.core.regexes import regex

_NUMBER = regex(r"(?:(?<![\w)\]])-)?(?<![\w.])\d{1,9}(?:_\d{3})*(?:\.\d{1,9})?(?!\w)")
_STRING = regex(r""""([^"\n]*)"|'([^'\n]*)'""")
_WORDS = regex(r"[^\W_][\w ./:-]{0,29}")
_CONSTANT = regex(r"\b[A-Z][A-Z\d_]+\b|[*+][a-z][\w-]*[*+]")
_TIDYING = regex(r"strip|trim|lower|upper|casefold|downcase|upcase")
_MOST = 30
_LARGEST = 10**7


_DIGITS = regex(r"\d+")
_LONGEST = 300

MAX_VARIANTS = 300
_MAX_SEEDS = 12
_MAX_PARTS = 40
_MAX_CHARS = 8000
_MAX_KEYS, _MAX_TEXTS = 30, 12
_KEY = regex(r"""["':]([A-Za-z_][\w-]*)""")
_SEPARATOR = regex(r"""split\(["']([^"'\\]{1,3})["']""")

Path = tuple[str | int, ...]
Place = tuple[str | int | None, ...]
"""A function and a path into its arguments, on which all items of a list count as one."""


class Literals(NamedTuple):
    """The numbers and strings in some code, in any language: where its behaviour may turn."""

    numbers: list[float]
    words: list[str]

    @classmethod
    def of(cls, lines: Iterable[str]) -> "Literals":
        """Collect the literals in these lines."""
        text = "\n".join(lines)
        numbers = dict.fromkeys(map(float, _NUMBER.findall(text)))
        strings = dict.fromkeys(map("".join, _STRING.findall(text)))
        return cls(
            [number for number in numbers if abs(number) <= _LARGEST][:_MOST],
            [string for string in strings if _WORDS.fullmatch(string)][:_MOST],
        )


def touched_lines(old: str, new: str) -> list[str]:
    """Return the lines that only one version has, and those that share a constant with them."""
    before, after = (Counter(map(str.strip, text.splitlines())) for text in (old, new))
    changed = [*(before - after), *(after - before)]
    constants = set(_CONSTANT.findall("\n".join(changed)))
    return changed + [line for line in before if constants.intersection(_CONSTANT.findall(line))]


def tidies_less(old: str, new: str) -> bool:
    """Whether the new text may have stopped trimming a string or folding its case."""
    return bool(Counter(_TIDYING.findall(old)) - Counter(_TIDYING.findall(new)))


@dataclass(frozen=True)
class Nearby:
    """Makes up values close to a given one, from the literals in the code."""

    literals: Literals
    untidy: bool
    """Strings are also tried in another case, and with spaces around them."""
    is_secret: Callable[[str], bool]
    """An altered secret would no longer be masked, so secrets are left as they are."""

    def values(self, value: JsonValue, seen: Sequence[JsonValue]) -> Iterator[JsonValue]:
        """Yield values near `value`. `seen` is what callers have passed in the same place."""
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
    """Yield small changes to a value that do not depend on the code."""
    if isinstance(value, list) and value:
        yield from (value[::-1], value[:1], value[-1:], value * 2, value[:-1] or value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from (value + 1, value * 2, value * 10, value * 0)
        if value >= 1:
            yield value - 1


class _Mutation(NamedTuple):
    seed: int
    path: Path
    value: JsonValue


def _size(call: Call) -> int:
    return len(json.dumps([call.args, call.kwargs]))


def variants(
    good: Sequence[Call], failing: Sequence[Call], sharp: Nearby, broad: Nearby
) -> list[Call]:
    """Return varied calls, always the same. `sharp` knows the changed lines, `broad` the file."""
    seeds = [*_spread(good), *_spread(failing)]
    known = {(call.file, call.function) for call in good}
    # What sets a failing call apart is just what a fix may treat anew, so it teaches no shape.
    seen = _seen([it for it in seeds if not it.error or (it.file, it.function) not in known])
    first: list[_Mutation] = []
    rest: list[_Mutation] = []
    for index, seed in enumerate(seeds):
        for path, value in islice(_parts(seed), _MAX_PARTS):
            others = seen.get(_place(seed, path), [])
            emptied: list[JsonValue] = [[]] if isinstance(value, list) and not seed.error else []
            plain = chain(broad.values(value, others), steps_from(value), others[:8], emptied)
            first += (_Mutation(index, path, new) for new in sharp.values(value, others))
            rest += (_Mutation(index, path, new) for new in plain)
    made = (_edited(seeds[edits[0].seed], edits) for edits in _chosen(first, rest))
    fitting = (call for call in made if _size(call) <= _MAX_CHARS and _fits(call, seen))
    return list({call.model_dump_json(): call for call in fitting}.values())[:MAX_VARIANTS]


def _spread(calls: Sequence[Call]) -> list[Call]:
    """A few, of all sizes."""
    small = sorted((call for call in calls if _size(call) <= _MAX_CHARS), key=_size)
    return small[:: len(small) // (_MAX_SEEDS + 1) + 1]


def _chosen(first: list[_Mutation], rest: list[_Mutation]) -> Iterator[Sequence[_Mutation]]:
    """Single edits, those from the changed lines first; then pairs, for joint conditions."""
    random = Random(0)
    sharp = random.sample(first, min(len(first), MAX_VARIANTS // 2))
    broad = random.sample(rest, min(len(rest), MAX_VARIANTS - len(sharp) - MAX_VARIANTS // 6))
    edits = sharp + broad
    yield from ([edit] for edit in edits)
    for one in edits[: MAX_VARIANTS // 2]:
        apart = [it for it in edits if it.seed == one.seed and not _overlap(it.path, one.path)]
        if apart:
            yield one, random.choice(apart)


def _overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


def _parts(call: Call) -> Iterator[tuple[Path, JsonValue]]:
    """Every value in the arguments, outermost first."""
    found: list[tuple[Path, JsonValue]] = [(("args", n), it) for n, it in enumerate(call.args)]
    found += [(("kwargs", name), it) for name, it in call.kwargs.items()]
    for path, value in found:
        yield path, value
        if isinstance(value, dict):
            found += [((*path, key), it) for key, it in value.items()]
        elif isinstance(value, list):
            found += [((*path, n), it) for n, it in enumerate(value)]


def _place(call: Call, path: Path) -> Place:
    inner = (None if isinstance(key, int) else key for key in path[2:])
    return (call.file, call.function, *path[:2], *inner)


def _seen(calls: Sequence[Call]) -> dict[Place, list[JsonValue]]:
    seen = defaultdict(list)
    for call in calls:
        for path, value in _parts(call):
            seen[_place(call, path)].append(value)
    return dict(seen)


def _fits(call: Call, seen: dict[Place, list[JsonValue]]) -> bool:
    return all(
        type(value) in map(type, seen.get(_place(call, path), ())) for path, value in _parts(call)
    )


def _edited(call: Call, edits: Sequence[_Mutation]) -> Call:
    given: Any = {"args": list(call.args), "kwargs": call.kwargs}
    for edit in edits:
        given = _replaced(given, edit.path, edit.value)
    return call.but(args=tuple(given["args"]), kwargs=given["kwargs"], result=None, error=None)


def _replaced(whole: Any, path: Path, value: JsonValue) -> Any:
    if not path:
        return value
    copy = whole.copy()
    copy[path[0]] = _replaced(whole[path[0]], path[1:], value)
    return copy


def same_types(one: Call | None, other: Call | None) -> bool:
    """Whether two calls have values of the same type wherever both have one."""
    if one is None or other is None:
        return False
    theirs = dict(_parts(other))
    return all(type(value) is type(theirs.get(path, value)) for path, value in _parts(one))


def substitutes(call: Call | None, code: str) -> list[Call]:
    """Return the call with plain values of any type in the place of each of its own.

    The words that `code` quotes serve as strings and as keys, the first ones most.
    """
    if call is None:
        return []
    keys = [*dict.fromkeys(_KEY.findall(code))][:_MAX_KEYS]
    joined = (it.join(digits) for it in _SEPARATOR.findall(code) for digits in ("23", "234"))
    texts = [*dict.fromkeys((*joined, *keys))][:_MAX_TEXTS]
    filled: list[dict[str, JsonValue]] = [dict.fromkeys(keys, it) for it in (2, "2")]
    pairs = ((2, 3), (2000, 3000), ("2", "3"))
    rows: list[JsonValue] = [[dict.fromkeys(keys, it) for it in pair] for pair in pairs]
    plain: list[JsonValue] = [2, 2000, "2", "a b", [2, 3], ["2", "3"], *filled, *rows]
    parts = list(islice(_parts(call), _MAX_SEEDS))
    leaves = [path for path, value in parts if not (value and isinstance(value, dict | list))]
    edits = [[_Mutation(0, path, new) for path in leaves] for new in plain]
    for path, value in parts:
        completed = [more | value for more in filled] if isinstance(value, dict) else []
        worded = [re.sub(r"\d+", "2", value), *texts] if isinstance(value, str) else []
        edits += ([_Mutation(0, path, new)] for new in (*completed, *worded, *plain))
    made = [_edited(call, each) for each in edits]
    if call.function == SCRIPT:  # A command line holds only text.
        made = [it.but(args=tuple(map(_as_word, it.args))) for it in made]
    return list({it.key: it for it in made}.values())


def _as_word(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value)
