"""Compare a draft with the original line by line, to tell whether it mends a fault or avoids it."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from typing import NamedTuple

from selffix.formats import format_of
from selffix.gate.change import Change


class _Language(NamedTuple):
    word: str = r"\w+"
    inert: str = "$^"
    """Comments, and strings that hold no code."""
    exits: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()


_LANGUAGES = {
    "python": _Language(
        inert=r"""#.*|(?<![f\w])[rbu]*(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""",
        exits=("return", "raise", "assert", "exit", "_exit", "quit", "continue", "break"),
        branches=("if", "elif", "while", "except", "suppress", "and", "or", "match", "lambda"),
    ),
    "shell": _Language(
        word=r"\w+|&&|\|\|",
        inert=r"""(?<!\S)#.*|'[^']*'|"[^"$`]*\"""",
        exits=("return", "exit", "exec", "continue", "break"),
        branches=("if", "elif", "while", "until", "case", "&&", "||", "trap"),
    ),
    "lisp": _Language(
        word=r"""[^\s()'`,";:#]+""",
        inert=r'"(?:\\.|[^"\\])*"|;.*',
        exits=("return", "return-from", "error", "assert", "throw", "exit", "quit"),
        branches=("if", "when", "unless", "cond", "case", "typecase", "and", "or", "handler-case"),
    ),
}
_CONSTANT = re.compile(r"none|null|nil|true|false|t|[\d.]+")
_GIVES_CONSTANT = re.compile(r"(?i)\breturn\b[\s\d.,:()\[\]{}-]*(?:none|true|false)?[\s)\]}]*$")
_DECLARING = {"global", "nonlocal", "del", "defvar", "defparameter", "defconstant", "let", "setf"}
_SHARE_KEPT = 1 / 3


class Rewrite:
    """The lines that a draft adds and removes. Words are compared in lower case."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self._language = _LANGUAGES.get(format_of(change.subject.file).name, _Language())

    @cached_property
    def _kept(self) -> dict[int, int]:
        """For each line of the original that is unchanged, its number in the draft."""
        old, new = (list(map(str.rstrip, it.lines)) for it in (self.change.old, self.change.new))
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        return {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}

    @cached_property
    def removed(self) -> dict[int, str]:
        return {n: text for n, text in enumerate(self.change.old.lines, 1) if n not in self._kept}

    @cached_property
    def added(self) -> dict[int, str]:
        kept = set(self._kept.values())
        return {n: text for n, text in enumerate(self.change.new.lines, 1) if n not in kept}

    def successors(self, line: int, missing: str = "") -> set[int]:
        """Return the draft's lines that do the work of this one, apart from a `missing` name."""
        if line in self._kept:
            return {self._kept[line]}
        flow = {*self._language.exits, *self._language.branches}
        work = set(self._words([self.change.old.line(line)])) - flow - {missing.lower()}
        work = {word for word in work if not _CONSTANT.fullmatch(word)}
        heirs = {
            number: shared
            for number, text in self.added.items()
            if number not in self.refusals
            and ((shared := work.intersection(self._words([text]))) or not work)
        }
        enough = len(set().union(*heirs.values())) >= len(work) * _SHARE_KEPT
        return set(heirs) if enough else set()

    @cached_property
    def refusals(self) -> set[int]:
        """New lines of the draft that raise, or give a constant or an error for an answer."""
        constant = {n for n, text in self.added.items() if _GIVES_CONSTANT.search(self._code(text))}
        lines = constant | {fact.line for fact in self.change.new.facts("refusal")}
        before = [text.strip() for text in self.removed.values()]
        return {
            line
            for line in lines & self.added.keys()
            if not get_close_matches(self.added[line].strip(), before, n=1, cutoff=0.8)
        }

    def new_branch(self) -> int | None:
        """Return a line that gives existing code a new condition or way out, if there is one."""
        fresh = {line for it in self.change.added if it.kind != "value" for line in it.lines}
        if not self.change.old.parses:
            fresh = set()  # What could not be read only seems to be new.
        lines = {n: text for n, text in self.added.items() if n not in fresh}
        before, after = self._words(self.removed.values()), self._words(lines.values())
        # A broken quote can make code look like a string, and a keyword can be misspelt.
        if not self.change.old.parses:
            before = Counter(
                re.findall(self._language.word, "\n".join(self.removed.values()).lower())
            )
        lost = list(before - after)
        gained = {
            word
            for word in (*self._language.exits, *self._language.branches)
            if after[word] > before[word] and not get_close_matches(word, lost, n=1, cutoff=0.75)
        }
        found = {n for n, text in lines.items() if gained.intersection(self._words([text]))}
        if self._language.exits:
            found |= self.refusals - fresh
        return min(found, default=None)

    def supplies(self, name: str, line: int) -> bool:
        """Whether the draft defines a name that `line` missed, or puts another in its place."""
        name, heirs = name.lower(), self.successors(line, name)
        words = self._words(map(self.change.new.line, heirs))
        if self.change.gained("stub") or not heirs:
            return False
        gained = words - self._words([self.change.old.line(line)])
        if _CONSTANT.fullmatch(name) or any(not _CONSTANT.fullmatch(word) for word in gained):
            return True
        others = (self._words([text]) for n, text in self.added.items() if n not in heirs)
        return name in words and any(name in it and _computes(it, name) for it in others)

    def nulls(self, name: str) -> bool:
        """Whether the draft binds this name to nothing, or to a function that gives nothing."""
        binding = rf"(?i)(?<![\w.-]){re.escape(name)}(?:\s*=\s*(?:lambda[^:]*:\s*)?None| nil\))"
        return any(re.search(binding, self._code(text)) for text in self.added.values())

    def _code(self, text: str) -> str:
        return re.sub(self._language.inert, "", text)

    def _words(self, lines: Iterable[str]) -> Counter[str]:
        code = "\n".join(map(self._code, lines)).lower()
        return Counter(re.findall(self._language.word, code))


def _computes(words: Iterable[str], name: str) -> bool:
    """A line that only declares a name, or sets it to a constant, makes up its value."""
    return any(it != name and it not in _DECLARING and not _CONSTANT.fullmatch(it) for it in words)
