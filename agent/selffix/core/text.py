"""Split text into lines, keep its line endings and BOM through an edit, and make diffs."""

import difflib
import io
from collections import Counter
from difflib import SequenceMatcher

from selffix.core.regexes import regex

BOM = "\ufeff"

_LINE_END = regex(r"(\r\n|\r|\n)")
_NEEDS_QUOTES = regex(r'["\\\x00-\x1f\x7f]')


def split_lines(text: str) -> list[str]:
    """Split at each LF, as git does, and keep the endings.

    `str.splitlines` would also split at a form feed or a lone CR.
    """
    return io.StringIO(text, newline="\n").readlines()


def any_lines(text: str) -> list[str]:
    """Split as `split_lines` does, and also at a lone CR, as Python does."""
    return io.StringIO(text, newline="").readlines()


def source_line(text: str, number: int) -> str:
    """Return a line as a traceback shows it. Empty if there is no such line."""
    return "".join(any_lines(text.removeprefix(BOM))[number - 1 : number]).strip()


def bom_of(text: str) -> str:
    """Return the byte order mark that the text starts with, or an empty string."""
    return BOM if text.startswith(BOM) else ""


def ending_of(line: str) -> str:
    """Return the CRs and LFs that the line ends with."""
    return line[len(line.rstrip("\r\n")) :]


def newline_of(text: str) -> str:
    """Return CRLF if the text has one, and otherwise LF."""
    return "\r\n" if "\r\n" in text else "\n"


def line_at(text: str, offset: int) -> int:
    """Return the number of the line that holds `offset`, counting from 1."""
    return text.count("\n", 0, offset) + 1


def left_of(text: str, offset: int) -> str:
    """Return the text before `offset` on its line."""
    return text[text.rfind("\n", 0, offset) + 1 : offset]


def without_middle(text: str, most_chars: int) -> str:
    """Return a long text without its middle."""
    third = most_chars // 3
    return text if len(text) <= most_chars else f"{text[:third]}\n[...]\n{text[-2 * third :]}"


def with_unix_endings(text: str) -> str:
    """Return the text without a BOM, and with every line ending as LF."""
    return _LINE_END.sub("\n", text.removeprefix(BOM))


def saved_like(edited: str, before: str) -> str:
    """Return `edited` with the BOM, line endings and final newline (or none) of `before`.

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
    """Return `text` with as many final newlines as `before` has: a fenced block loses them."""
    old = with_unix_endings(before)
    return with_unix_endings(text).rstrip("\n") + old[len(old.rstrip("\n")) :]


def _lines(text: str) -> tuple[list[str], list[str]]:
    parts = _LINE_END.split(text.removeprefix(BOM))
    parts = [*parts, ""] if parts[-1] else parts[:-1]
    return parts[::2], parts[1::2]


def unified_diff(file: str, old: str, new: str, context: int = 3) -> str:
    """Return a patch that `git apply` takes in the skills folder, exact to the line ending."""
    before, after = (quoted(f"{side}/{file}") + ("\t" if " " in file else "") for side in "ab")
    lines = difflib.unified_diff(split_lines(old), split_lines(new), before, after, n=context)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def quoted(path: str) -> str:
    """Quote a path as git expects it in the header of a diff."""
    escaped = _NEEDS_QUOTES.sub(lambda found: f"\\{ord(found[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'
