"""Texts for the parsers: real samples with slips in them, runs of their syntax, and any text."""

import re
from pathlib import Path

from hypothesis import strategies as st

TESTS = Path(__file__).parents[1]
_SIGNS = [
    *"()[]{}\"'`,;:#|\\.-=*&@$<>!% \t\n\r\f\0",
    "\r\n",
    "\ufeff",
    "\u2028",
    "\u201c",
    "\u0130",
]
_SIGNS += ["\u00b2", "\u0663", "\xa0", "\x85", "0", "9" * 5000, "\n    ", "---\n", "```\n", '"""']


def samples(pattern):
    texts = {path.read_text("utf-8", "replace") for path in TESTS.glob(pattern)}
    assert texts
    return sorted(texts, key=lambda text: (len(text), text))[:40]


def mutants(samples, *syntax):
    pieces = st.sampled_from([*syntax, *_SIGNS])
    slipped = _slipped(st.sampled_from(samples), pieces)
    return st.one_of(slipped, slipped.map(str), st.lists(pieces).map("".join), st.text())


@st.composite
def _slipped(draw, samples, pieces):
    words = re.findall(r"\w+|\W", draw(samples))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(words)))
        span = slice(at, at + draw(st.sampled_from([0, 1, 1, 2, 5, 20, 10_000])))
        words[span] = draw(st.lists(pieces, max_size=2) | st.just(words[span] * 2))
    return "".join(words)
