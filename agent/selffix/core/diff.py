"""Diffs in git's form."""

import difflib
import re

from selffix.core.lines import split_lines

_NEEDS_QUOTES = re.compile(r'["\\\x00-\x1f\x7f]')


def unified_diff(file: str, old: str, new: str, context: int = 3) -> str:
    """A patch that `git apply` takes in the skills folder, exact to the line ending."""
    before, after = (quoted(f"{side}/{file}") + ("\t" if " " in file else "") for side in "ab")
    lines = difflib.unified_diff(split_lines(old), split_lines(new), before, after, n=context)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def quoted(path: str) -> str:
    """As git reads it in the header of a diff."""
    escaped = _NEEDS_QUOTES.sub(lambda found: f"\\{ord(found[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'
