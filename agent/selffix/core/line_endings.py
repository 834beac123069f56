"""How a file was saved: its BOM, line endings and last newline.

A model sees none of it, and a browser or an editor changes it on its own account.
"""

import re
from collections import Counter
from difflib import SequenceMatcher

from selffix.core.lines import BOM, bom_of

_LINE_END = re.compile(r"(\r\n|\r|\n)")


def plain(text: str) -> str:
    return _LINE_END.sub("\n", text.removeprefix(BOM))


def saved_like(edited: str, before: str) -> str:
    """`edited`, with the BOM, line endings and final newline (or none) that `before` has.

    A line that was not touched keeps its own ending; any other takes the commonest.
    """
    old, old_ends = _lines(before)
    new, _ = _lines(edited)
    if not new:
        return ""
    usual = next((end for end, _ in Counter(old_ends).most_common() if end), "\n")
    ends = [usual] * len(new)
    for was, now, size in SequenceMatcher(None, old, new).get_matching_blocks():
        ends[now : now + size] = [end or usual for end in old_ends[was : was + size]]
    if old and not old_ends[-1]:
        ends[-1] = ""
    return bom_of(before) + "".join(line + end for line, end in zip(new, ends, strict=True))


def ending_like(text: str, before: str) -> str:
    """With as many line ends after its last line as `before` has: a fenced block loses them."""
    old = plain(before)
    return plain(text).rstrip("\n") + old[len(old.rstrip("\n")) :]


def _lines(text: str) -> tuple[list[str], list[str]]:
    parts = _LINE_END.split(text.removeprefix(BOM))
    parts = [*parts, ""] if parts[-1] else parts[:-1]
    return parts[::2], parts[1::2]
