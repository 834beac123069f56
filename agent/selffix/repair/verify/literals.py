"""The numbers and words in two versions of a file, in any language: where behaviour may turn."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

_NUMBER = re.compile(r"(?:(?<![\w)\]])-)?(?<![\w.])\d{1,9}(?:_\d{3})*(?:\.\d{1,9})?(?!\w)")
_STRING = re.compile(r""""([^"\n]*)"|'([^'\n]*)'""")
_WORDS = re.compile(r"[^\W_][\w ./:-]{0,29}")
_CONSTANT = re.compile(r"\b[A-Z][A-Z\d_]+\b|[*+][a-z][\w-]*[*+]")
_TIDYING = re.compile(r"strip|trim|lower|upper|casefold|downcase|upcase")
_MOST = 30
_LARGEST = 10**7


class Literals(NamedTuple):
    numbers: list[float]
    words: list[str]

    @classmethod
    def of(cls, lines: Iterable[str]) -> "Literals":
        text = "\n".join(lines)
        numbers = dict.fromkeys(map(float, _NUMBER.findall(text)))
        strings = dict.fromkeys(map("".join, _STRING.findall(text)))
        return cls(
            [number for number in numbers if abs(number) <= _LARGEST][:_MOST],
            [string for string in strings if _WORDS.fullmatch(string)][:_MOST],
        )


def touched_lines(old: str, new: str) -> list[str]:
    """Those that only one version has, and those that share a constant with them."""
    before, after = (Counter(map(str.strip, text.splitlines())) for text in (old, new))
    changed = [*(before - after), *(after - before)]
    constants = set(_CONSTANT.findall("\n".join(changed)))
    return changed + [line for line in before if constants.intersection(_CONSTANT.findall(line))]


def tidies_less(old: str, new: str) -> bool:
    """Whether the new text may have stopped trimming a string or folding its case."""
    return bool(Counter(_TIDYING.findall(old)) - Counter(_TIDYING.findall(new)))
