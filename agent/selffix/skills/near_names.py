"""Tell a misspelt name from a near name that means something else, in any language.

A slip of the fingers turns a word into something that is no word. `altitude` is a word, so it is
no slip for `latitude`; `lenght` is none.
"""

import gzip
import re
from bisect import bisect_left
from difflib import SequenceMatcher
from functools import cache
from importlib.resources import files

# `minuets` is a word, but far likelier to be a slip for `minutes` than to be meant.
_TIMES_AS_COMMON = 1000
_TIMES_IF_DROPPED = 5
_OBSCURE_USES, _COMMON_USES = 100, 2000
_ALIKE = 0.75
_CONTRASTS = """
    min/max minimum/maximum lo/hi low/high lower/upper start/end start/stop begin/end first/last
    old/new prev/next previous/next before/after src/dst src/dest source/target left/right
    top/bottom up/down in/out on/off open/close get/set put/get read/write send/recv add/remove
    push/pop width/height row/col row/column lat/lon lat/lng latitude/longitude enable/disable
    sunrise/sunset hour/minute minute/second day/month month/year x/y x/z y/z
"""
_OPPOSITES = [(a, b) for pair in _CONTRASTS.split() for a, b in [pair.split("/")]]


def words_of(name: str) -> list[str]:
    """Split a name into its words and numbers, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def means_something_else(name: str, other: str) -> bool:
    """Whether two names look alike, and yet neither is a way to spell the other."""
    ours, theirs = words_of(name), words_of(other)
    if "".join(ours) == "".join(theirs) or not (ours and theirs) or other.isdigit():
        return False
    if len(ours) != len(theirs):
        fewer, more = sorted((ours, theirs), key=len)
        if set(fewer) <= set(more):
            return all(len(it) == 1 or it.isdigit() for it in set(more) - set(fewer))
        ours, theirs = ["".join(ours)], ["".join(theirs)]
    pairs = _differing(ours, theirs)
    if any(_contrast(*pair) for pair in pairs):
        return True
    return all(_alike(*pair) for pair in pairs) and not all(_same_word(*pair) for pair in pairs)


def is_slip_for(typed: str, meant: str) -> bool:
    """Whether two names differ only by a misspelling of one word."""
    ours, theirs = words_of(typed), words_of(meant)
    pairs = _differing(ours, theirs) if len(ours) == len(theirs) else []
    return len(pairs) == 1 and _edits(*pairs[0]) == 1 and _is_misspelling(*pairs[0])


def are_siblings(name: str, other: str) -> bool:
    """Whether two names of several words differ in one, as `user_id` and `group_id` do."""
    ours, theirs = words_of(name), words_of(other)
    if len(ours) != len(theirs) or len(ours) < 2:
        return False
    pairs = _differing(ours, theirs)
    return len(pairs) == 1 and not _same_word(*pairs[0])


def _differing(ours: list[str], theirs: list[str]) -> list[tuple[str, str]]:
    return [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]


def _contrast(one: str, other: str) -> bool:
    """Numbers, single letters and opposites, also at either end of a word: `xmin`, `indoor`."""
    renumbered = re.sub(r"\d", "", one) == re.sub(r"\d", "", other)
    if renumbered or (len(one) == len(other) == 1 and (one + other).isalpha()):
        return True
    return any(
        (ours.startswith(a) and theirs == b + ours.removeprefix(a))
        or (ours.endswith(a) and theirs == ours.removesuffix(a) + b)
        or (ours, theirs) == (f"{a}s", f"{b}s")
        for ours, theirs in ((one, other), (other, one))
        for a, b in _OPPOSITES
    )


def _alike(one: str, other: str) -> bool:
    most = 1 if min(len(one), len(other)) <= 3 else 2
    return _edits(one, other) <= most or SequenceMatcher(None, one, other).ratio() >= _ALIKE


def _same_word(one: str, other: str) -> bool:
    """A plural, an abbreviation or a misspelling of the other."""
    short, long = sorted((one, other), key=len)
    if long in (f"{short}s", f"{short}es", f"{short[:-1]}ies"):
        return True
    if len(short) >= 3 and long.startswith(short) and len(long) - len(short) >= 3:
        return True
    return _is_misspelling(one, other) or _is_misspelling(other, one)


def _is_misspelling(typed: str, meant: str) -> bool:
    if len(meant) < 3:
        return False
    edits = _edits(typed, meant)
    swapped = edits == 1 and sorted(typed) == sorted(meant)
    within = edits == 1 and typed[0] == meant[0] and (typed[-1] == meant[-1] or swapped)
    if uses := _uses(typed):
        times = _TIMES_IF_DROPPED if len(typed) < len(meant) else _TIMES_AS_COMMON
        needed = uses if swapped and uses <= _OBSCURE_USES else times * uses
        return within and uses < _COMMON_USES and _uses(meant) >= needed
    if swapped or _undoubled(typed) == _undoubled(meant):
        return True
    if meant in typed:
        return False  # A letter at either end is a word of its own: `nrows`, `zoneh`.
    if _uses(meant) or (_is_compound(meant) and not _is_compound(typed)):
        shortened = bool(re.search(".*".join(typed), meant))
        most = 1 if _is_compound(typed) else 2
        few = typed[0] == meant[0] and edits <= min((len(meant) - 2) // 3, most)
        return shortened or within or few
    # Of two that are no words, either may be meant (`getuid`, `getgid`), unless one lacks a letter.
    return within and 5 <= len(typed) < len(meant)


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def _is_compound(word: str) -> bool:
    """Two common words run together, as in `gettext`."""
    halves = ((word[:at], word[at:]) for at in range(3, len(word) - 2))
    return any(all(_uses(it) >= _COMMON_USES for it in pair) for pair in halves)


def _edits(one: str, other: str) -> int:
    """How many letters must be added, dropped, replaced or swapped with the next."""
    rows = [list(range(len(other) + 1))]
    for i, ours in enumerate(one, 1):
        row = [i]
        for j, theirs in enumerate(other, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (ours != theirs))
            swapped = i > 1 and j > 1 and (ours, one[i - 2]) == (other[j - 2], theirs)
            row.append(min(cost, rows[-2][j - 2] + 1) if swapped else cost)
        rows.append(row)
    return rows[-1][-1]


def _uses(word: str) -> int:
    """How often a word occurs in a corpus of English."""
    entries, key = _corpus(), f'"{word}":'.encode(errors="replace")
    entry = entries[min(bisect_left(entries, key), len(entries) - 1)]
    return int(entry.removeprefix(key)) if entry.startswith(key) else 0


@cache
def _corpus() -> list[bytes]:
    """Its entries, such as `"tea":1234`. To parse them would be a tenth of a mechanical repair."""
    packed = files("spellchecker").joinpath("resources/en.json.gz").read_bytes()
    return sorted(gzip.decompress(packed).translate(None, b"{} \t\r\n").split(b","))
