"""The whole of a draft beside its original, with what is far from any change folded away."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from markupsafe import Markup

from selffix.core.regexes import regex
from selffix.core.text import BOM, split_lines
from selffix.views.web.pages.highlight import colours, painted

_CONTEXT = 3
_SHORTEST_FOLD = 4
_MOST_WORDS_COMPARED = 1_000
_ALIKE = 0.4
_WORD = regex(r"\w+|.", re.DOTALL)


class Row(NamedTuple):
    """One line of a diff, with its number in each version."""

    kind: Literal["same", "removed", "added"]
    old: int | None
    new: int | None
    html: Markup


class Stretch(NamedTuple):
    """Consecutive rows, either shown or folded away."""

    folded: bool
    rows: list[Row]


class Diff(NamedTuple):
    """A whole file's diff, ready for the template."""

    stretches: list[Stretch]
    added: int
    removed: int
    lines: int
    """Of the draft."""
    kept: list[str]
    """What both versions have throughout, and the rows therefore leave out."""


class _Side:
    def __init__(self, file: str, text: str) -> None:
        self.lines = split_lines(text)
        self._starts = [0, *accumulate(map(len, self.lines))]
        self._colours = colours(file, text)

    def html(self, index: int, changed: Collection[int] = ()) -> Markup:
        classes = self._colours[self._starts[index] : self._starts[index + 1]]
        return painted(self.lines[index].removesuffix("\n"), classes, changed)

    def changed_html(self, index: int, changed: Collection[int]) -> Markup:
        unended = Markup('<span class="unended">no final newline</span>')
        return self.html(index, changed) + ("" if self.lines[index].endswith("\n") else unended)


@lru_cache(maxsize=8)  # An open page asks again every few seconds.
def compare(
    file: str, original: str, draft: str, noted: frozenset[int] = frozenset(), masked: str = ""
) -> Diff:
    """Return the diff of a draft against its original.

    `noted` are lines of the draft that are never folded. Unchanged lines are shown as they are in
    `masked`, which is the draft without its secrets.
    """
    texts = [original, draft, masked or draft]
    kept = []
    if all(text.startswith(BOM) for text in texts):
        texts = [text[1:] for text in texts]
        kept.append("BOM")
    if all(text.count("\r\n") == text.count("\n") > 0 for text in texts[:2]):
        texts = [text.replace("\r\n", "\n") for text in texts]
        kept.append("CRLF")
    sides = {text: _Side(file, text) for text in set(texts)}
    old, new, shown = (sides[text] for text in texts)
    rows = list(_rows(old, new, shown))
    added, removed = (sum(row.kind == kind for row in rows) for kind in ("added", "removed"))
    return Diff(list(_stretches(rows, noted)), added, removed, len(new.lines), kept)


def listing(file: str, text: str) -> list[Markup]:
    """Return each line of a text as HTML, coloured as the language of `file`."""
    side = _Side(file, text)
    return [side.html(index) for index in range(len(side.lines))]


def _rows(old: _Side, new: _Side, shown: _Side) -> Iterator[Row]:
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, old.lines, new.lines).get_opcodes():
        if tag == "equal":
            for i, j in zip(range(i1, i2), range(j1, j2), strict=True):
                yield Row("same", i + 1, j + 1, shown.html(j))
            continue
        gone, come = _changed_words(old.lines[i1:i2], new.lines[j1:j2])
        for i, changed in enumerate(gone, i1):
            yield Row("removed", i + 1, None, old.changed_html(i, changed))
        for j, changed in enumerate(come, j1):
            yield Row("added", None, j + 1, new.changed_html(j, changed))


def _changed_words(old: list[str], new: list[str]) -> tuple[list[set[int]], list[set[int]]]:
    """For each line, the places that differ. Lines with little in common get none."""
    gone, come = _words(old), _words(new)
    marks: tuple[list[set[int]], list[set[int]]] = [set() for _ in old], [set() for _ in new]
    if max(len(gone), len(come)) > _MOST_WORDS_COMPARED:
        return marks
    matcher = SequenceMatcher(None, [w[0] for _, w in gone], [w[0] for _, w in come], False)
    for tag, i1, i2, j1, j2 in matcher.get_opcodes() if matcher.ratio() >= _ALIKE else ():
        for lines, words in zip(marks, (gone[i1:i2], come[j1:j2]), strict=True):
            for index, word in words if tag != "equal" else ():
                lines[index].update(range(*word.span()))
    return marks


def _words(lines: list[str]) -> list[tuple[int, re.Match[str]]]:
    return [(index, word) for index, line in enumerate(lines) for word in _WORD.finditer(line)]


def _stretches(rows: list[Row], noted: frozenset[int]) -> Iterator[Stretch]:
    of_note = (at for at, row in enumerate(rows) if row.kind != "same" or row.new in noted)
    near = {at + step for at in of_note for step in range(-_CONTEXT, _CONTEXT + 1)}
    for shown, places in groupby(range(len(rows)), near.__contains__):
        stretch = [rows[at] for at in places]
        yield Stretch(not shown and len(stretch) >= _SHORTEST_FOLD, stretch)
