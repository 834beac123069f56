"""How a file was saved: its BOM, line endings and last newline. A model sees none of it."""

import re
from difflib import SequenceMatcher
from statistics import mode

from selffix.lines import BOM, bom_of

_ENDING = re.compile(r"\r\n|\r|\n")


def plain(text: str) -> str:
    return _ENDING.sub("\n", text.removeprefix(BOM))


def saved_like(original: str, text: str) -> str:
    """`text` with the habits of `original`. Where endings are mixed, a kept line keeps its own."""
    old, new = plain(original), plain(text).rstrip("\n")
    lines = (new + old[len(old.rstrip("\n")) :]).split("\n")
    old_endings = _ENDING.findall(original)
    endings = [mode(old_endings or ["\n"])] * len(lines)
    if len(set(old_endings)) > 1:
        kept = SequenceMatcher(None, old.split("\n")[:-1], lines).get_matching_blocks()
        for was, now, size in kept:
            endings[now : now + size] = old_endings[was : was + size]
    endings[-1] = ""
    return bom_of(original) + "".join(line + end for line, end in zip(lines, endings, strict=True))
