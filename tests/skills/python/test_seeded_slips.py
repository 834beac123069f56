"""Slips are seeded in healthy sources. A fix is right if it gives the tree of the healthy one.

Run as a script, this prints the figures of docs/figures.md.
"""

import ast
import random
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from selffix.skills.python.edits import Edit, apply
from selffix.skills.python.fixers.statements import CLOSERS, HEADERS, statements_of
from selffix.skills.python.fixers.syntax import without_slips
from selffix.skills.python.syntax import syntax_problems
from tests.support import ROOT

SKILLS = sorted((ROOT / "tests/cases/repair").glob("*/fixed/*.py"))
MODULES = (
    *("bisect", "colorsys", "copy", "fnmatch", "genericpath", "getopt", "glob"),
    *("graphlib", "hmac", "netrc", "queue", "reprlib", "sched", "shlex"),
)


def slips_of(statement):
    tokens, start = statement.tokens, statement.start
    if statement.opens_block:
        yield "colon", tokens[-1].becomes("")
    if len(tokens[0].text) > 3 and tokens[0].text in {*HEADERS, "return", "import"}:
        word = tokens[0].text
        yield "keyword", tokens[0].becomes(word[0] + word[2] + word[1] + word[3:])
    for kind, width in (("indent by 1", 1), ("indent by 2", 2), ("indent by 4", 4)):
        yield kind, Edit(start, start, " " * width)
        if statement.indent:
            yield kind, Edit(start - width, start, "")
    if statement.indent:
        yield (
            "tab",
            Edit(start - len(statement.indent), start, statement.indent.replace("    ", "\t")),
        )
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        yield from slips_at(token, following)


def slips_at(token, following):
    if token.text in CLOSERS:
        yield "closer lost", token.becomes("")
        yield "closer doubled", token.followed_by(token.text)
        yield "closer mismatched", token.becomes("]" if token.text == ")" else ")")
    if token.text in ("(", "[", "{"):
        yield "opener lost", token.becomes("")
    if token.kind == "string":
        yield "quote lost", token.becomes(token.text[:-1])
    if token.text == "==":
        yield "equals", token.becomes("=")
    if token.text == "," and following and following.indent is not None:
        yield "comma", token.becomes("")


def outcomes(path, per_kind):
    text = path.read_text()
    kinds = {}
    for statement in statements_of(text):
        for kind, edit in slips_of(statement):
            kinds.setdefault(kind, []).append(edit)
    for kind, edits in kinds.items():
        for edit in random.Random(path.name).sample(edits, min(per_kind, len(edits))):
            if syntax_problems(broken := apply(text, [edit])):
                mended, slips = without_slips(broken)
                right = slips and ast.dump(ast.parse(mended)) == ast.dump(ast.parse(text))
                yield kind, "right" if right else "wrong" if slips else "abstained", mended


@pytest.mark.parametrize("path", SKILLS, ids=lambda path: path.stem)
def test_no_seeded_slip_is_mended_wrongly_and_many_are_mended(path):
    found = list(outcomes(path, per_kind=2))
    assert [text for _, outcome, text in found if outcome == "wrong"] == []
    assert sum(outcome == "right" for _, outcome, _ in found) > len(found) / 3


if __name__ == "__main__":
    paths = [*SKILLS, *(Path(sysconfig.get_path("stdlib"), f"{name}.py") for name in MODULES)]
    tally = Counter(found[:2] for path in paths for found in outcomes(path, per_kind=5))
    for kind in sorted({kind for kind, _ in tally}):
        print("|", kind, *(f"| {tally[kind, o]}" for o in ("right", "abstained", "wrong")), "|")
