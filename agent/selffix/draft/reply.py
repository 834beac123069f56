"""Find the code in a model's reply."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from selffix.catalog import MAX_FILE_BYTES
from selffix.errors import RefusedError
from selffix.habits import plain

UNCHANGED = "the reply changed nothing"
_THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.S)
_FENCE = re.compile(r"(?:([ \t]*)|[^`\n]*: *)(`{3,}|~{3,}+)([^`]*+)")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|$)", re.M)
_SAYS_NOTHING = re.compile(r"(?i)\W*(?:here\b|below\b|sure\b|certainly\b|let me\b|i hope\b)")
_FEWEST_WORDS = 4
# Every pair of fences is weighed, so a reply that is all fences must not be taken at its word.
_MOST_OPENINGS = 20


@dataclass(frozen=True)
class _Fence:
    line: int
    indent: str
    mark: str
    tag: str

    def is_level_with(self, opening: "_Fence") -> bool:
        deeper = len(self.indent.expandtabs()) - len(opening.indent.expandtabs())
        return self.mark.startswith(opening.mark) and deeper < 4


def check_fit_to_save(reply: str) -> None:
    try:
        size = len(reply.encode())
    except UnicodeEncodeError:
        raise RefusedError("encoding", "the reply held half of a Unicode character") from None
    if size > MAX_FILE_BYTES:
        message = f"the reply was larger than {MAX_FILE_BYTES // 1024} KB, the limit for one file"
        raise RefusedError("too-large", message)


def without_thinking(reply: str) -> str:
    return _THINKING.sub("", plain(reply))


def code_blocks(reply: str, shown: str) -> list[str]:
    """Each way to read a fenced block out of the reply, other than a mere quote of `shown`.

    If `shown` has fences of its own, a bare fence may or may not end a block: both are returned.
    """
    text = without_thinking(reply)
    if not text.strip():
        raise RefusedError("empty", "the reply was empty")
    lines = text.split("\n")
    fences = _outermost(_fences(lines))
    nested = bool(_fences(shown.split("\n")))
    blocks = [
        "".join(line.removeprefix(start.indent) + "\n" for line in lines[start.line + 1 : end.line])
        for number, start in enumerate(fences[:_MOST_OPENINGS])
        for end in _closings(start, fences[number + 1 :], nested)
        if start.tag not in ("diff", "patch")
    ]
    if not (blocks := [block for block in blocks if block.strip()]):
        raise RefusedError("prose", "the reply held no complete fenced code block")
    changed = [block for block in blocks if block.strip() != shown.strip()]
    quoted = len(changed) < len(blocks)
    if quoted and all(likeness(block, shown) < 0.5 for block in changed):
        raise RefusedError("unchanged", UNCHANGED)
    return changed


def remark_in(reply: str) -> str:
    """The first whole sentence before or after the code that is more than a courtesy, if any."""
    lines = without_thinking(reply).split("\n")
    if fences := _fences(lines):
        del lines[fences[0].line : fences[-1].line + 1]
    for sentence in _SENTENCE.findall("\n".join(lines)):
        whole = sentence.endswith(".") and len(sentence.split()) >= _FEWEST_WORDS
        if whole and not _SAYS_NOTHING.match(sentence):
            return " ".join(sentence.replace("**", "").lstrip("-*#> ").split())
    return ""


def likeness(one: str, other: str) -> float:
    """The share of words and signs that two texts have in common, from 0 to 1."""
    ours, theirs = (Counter(re.findall(r"\w+|\S", text)) for text in (one, other))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _fences(lines: list[str]) -> list[_Fence]:
    return [
        _Fence(number, found[1] or "", found[2], found[3].strip().lower())
        for number, line in enumerate(lines)
        if (found := _FENCE.fullmatch(line))
    ]


def _outermost(fences: list[_Fence]) -> list[_Fence]:
    """Between two longer fences, a shorter one is only text."""
    longest = max((len(fence.mark) for fence in fences), default=0)
    outer = [fence.line for fence in fences if len(fence.mark) == longest][:2]
    return [f for f in fences if len(f.mark) == longest or not outer[0] < f.line < outer[-1]]


def _closings(opening: _Fence, later: list[_Fence], nested: bool) -> Iterator[_Fence]:
    inside = False
    for fence in later:
        if not fence.is_level_with(opening):
            continue
        if not fence.tag and not inside:
            yield fence
            if not nested:
                return
        inside = bool(fence.tag)
