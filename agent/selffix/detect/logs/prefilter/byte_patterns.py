"""Translate a pattern for a record's text into one for the raw bytes of one of its lines.

A byte pattern matches wherever its original could, and perhaps elsewhere too. Raw bytes differ from
text by a prefix, UTF-8, JSON's escapes and colour. The result is in Hyperscan's syntax.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, pairwise
from re import _compiler, _parser  # type: ignore[attr-defined]
from string import ascii_letters, hexdigits
from typing import Any, NamedTuple

Node = tuple[Any, Any]

COLOUR = r"\x1b\[[0-?]*[A-Za-z]"
"""Or a move of the cursor. A pattern for every escape there is would halve the speed."""
COLOUR_IN_A_WORD = rf"[A-LN-Za-ln-z](?:{COLOUR})+[A-Za-z]"
"""Byte patterns do not allow for this. An `m` is left out, since it also ends the colour before."""
ESCAPE_END = r"[\\\[;?:]\w+"
"""How an escape ends, be it JSON's or a terminal's."""

_GLUED = frozenset(ascii_letters) - set("mM")
_ASCII = "".join(map(chr, range(128)))
_ESCAPED = frozenset('"\\/\t\b\f')
_AFTER_PREFIX = rf"(?:[^\w ]|{ESCAPE_END} ?|(?:[^a-z0-9_]|[-+.,:\x80-\xff]\w+) )"  # No plain word.
_END_OF_TEXT = r"(?: *[^ !#-\[\]-~]| +[\w.-]+\.py:)"  # Or RichHandler's path.
_LEAST_WEIGHT = 2
_TELLING_WEIGHT = 10
"""So many characters are rare wherever they stand, and an anchor is slow to compile."""


class _Piece(NamedTuple):
    regex: str = ""
    weight: int = 0
    """How many known characters each match has."""
    joins: bool = True
    """It stands for the whole of its node, so that what is beside the node is beside it."""
    char: str = ""


_UNKNOWN = _Piece(joins=False)


class BytePatternWriter:
    """Writes the byte patterns for logs with, or without, colour and custom prefixes."""

    def __init__(self, coloured: bool, own_prefixes: bool) -> None:
        self._pad = f"(?:{COLOUR})*" if coloured else ""
        self._start = _Piece("" if own_prefixes else _AFTER_PREFIX)
        self._names, self._naming = "", -1

    def translate(self, pattern: re.Pattern[str], names: Collection[str] = ()) -> str | None:
        """Return the byte pattern, or None if too little is known of the matches.

        The pattern's group `skill` is taken to hold one of `names`.
        """
        self._names = "|".join(map(re.escape, sorted(names)))
        self._naming = pattern.groupindex.get("skill", -1) if names else -1
        tree = _parser.parse(pattern.pattern, pattern.flags)
        best = self._best(self._pieces(tree, pattern.flags))
        return best.regex if best.weight >= _LEAST_WEIGHT else None

    def whole(self, word: str) -> str | None:
        """Return the byte pattern for all of a literal word, in any letter case."""
        piece = self._sequence(_parser.parse(re.escape(word)), re.IGNORECASE)
        return piece.regex if piece.joins and piece.weight >= _LEAST_WEIGHT else None

    def _pieces(self, nodes: Iterable[Node], flags: int) -> list[_Piece]:
        pieces = (self._piece(node, flags) for node in nodes)
        return [piece for piece in pieces if piece.regex or not piece.joins]

    def _sequence(self, nodes: Iterable[Node], flags: int) -> _Piece:
        pieces = self._pieces(nodes, flags)
        if all(piece.joins for piece in pieces):
            return self._joined(pieces)
        return self._best(pieces)._replace(joins=False)

    def _best(self, pieces: Sequence[_Piece]) -> _Piece:
        options = [_UNKNOWN]
        for joins, group in groupby(pieces, lambda piece: piece.joins):
            run = list(group)
            options += [self._joined(_trimmed(run))] if joins else run
        return max(options, key=lambda piece: piece.weight)

    def _joined(self, pieces: Sequence[_Piece]) -> _Piece:
        regex = pieces[0].regex if pieces else ""
        for before, piece in pairwise(pieces):
            glued = before.char in _GLUED and piece.char.isalpha()
            regex += piece.regex if glued else self._pad + piece.regex
        return _Piece(regex, sum(piece.weight for piece in pieces))

    def _piece(self, node: Node, flags: int) -> _Piece:
        match str(node[0]), node[1]:
            case (("LITERAL" | "IN"), _):
                return self._character(node, flags)
            case "BRANCH", (_, branches):
                arms = [self._sequence(branch, flags) for branch in branches]
                regex = f"(?:{'|'.join(arm.regex for arm in arms)})"
                return _Piece(regex, min(arm.weight for arm in arms), all(a.joins for a in arms))
            case "SUBPATTERN", (group, added, removed, nodes):
                inner = self._sequence(nodes, (flags | added) & ~removed)
                return self._named(inner) if group == self._naming else inner
            case (("MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT"), (least, most, nodes)):
                return self._repeated(self._sequence(nodes, flags), least, most)
            case "AT", place:
                ends = {"AT_BEGINNING": self._start, "AT_END": _Piece(_END_OF_TEXT)}
                return ends.get(str(place), _Piece())
            case (("ASSERT" | "ASSERT_NOT"), _):
                return _Piece()
        return _UNKNOWN

    def _character(self, node: Node, flags: int) -> _Piece:
        chars = _ascii_matching(node, flags)
        items = node[1] if str(node[0]) == "IN" else [node]
        narrow = all(str(kind) == "LITERAL" and code < 128 for kind, code in items)
        if "\n" in chars:
            return _UNKNOWN
        if not narrow:
            return _Piece(rf"[{_hex_escaped({*chars, *hexdigits, *'ut'})}\\\x80-\xff]+")
        if chars & _ESCAPED:
            return _Piece(
                rf"(?:[{_hex_escaped(chars)}]|\\[{_hex_escaped({*chars & _ESCAPED, *'tbf'})}])"
            )
        known = len({char.lower() for char in chars}) == 1
        return _Piece(f"[{_hex_escaped(chars)}]", int(known), char=min(chars) if known else "")

    def _repeated(self, inner: _Piece, least: int, most: int) -> _Piece:
        weight = inner.weight if least else 0
        if not inner.joins or not inner.regex:
            return inner._replace(weight=weight)
        times = ("*" if least == 0 else "+") if most > 1 else "?" if least == 0 else ""
        return _Piece(f"(?:{inner.regex}{self._pad}){times}", weight)

    def _named(self, group: _Piece) -> _Piece:
        if not group.joins or _hex_escaped(" ") in group.regex:
            return group
        names = self._sequence(_parser.parse(self._names), re.IGNORECASE)
        if not names.joins:
            return group
        return _Piece(rf"[^ \n]*{names.regex}[^ \n]*", names.weight)


def word_end(unless: Collection[str], besides: str = r"\w/-") -> str:
    """Return a byte pattern for what follows a whole word, if that is none of `unless`."""
    if "" in unless:
        return r"[\w.\\\x1b\x80-\xff]"
    firsts = sorted({text[0] for text in unless})
    options = [f"[^{_hex_escaped(firsts)}{besides}]"]
    for first in firsts:
        rests = [text[1:] for text in unless if text[0] == first]
        options.append(_hex_escaped(first) + word_end(rests, besides=""))
    return f"(?:{'|'.join(options)})"


def _ascii_matching(node: Node, flags: int) -> set[str]:
    if str(node[0]) == "LITERAL" and (char := chr(node[1])).isascii():  # Most, and far quicker.
        return {char, char.swapcase()} if flags & re.IGNORECASE else {char}
    alone = _parser.SubPattern(_parser.State(), [node])
    return set(_compiler.compile(alone, flags).findall(_ASCII))


def _trimmed(run: list[_Piece]) -> list[_Piece]:
    """Without the loose ends, which cost time and rule out nothing. An anchor does rule out."""
    known = [index for index, piece in enumerate(run) if piece.weight]
    if not known:
        return []
    first, last = known[0], known[-1]
    if first and run[first - 1].regex == _AFTER_PREFIX:
        first -= sum(piece.weight for piece in run) < _TELLING_WEIGHT
    last += last + 1 < len(run) and run[last + 1].regex == _END_OF_TEXT
    return run[first : last + 1]


def _hex_escaped(chars: Iterable[str]) -> str:
    return "".join(f"\\x{ord(char):02x}" for char in sorted(chars))
