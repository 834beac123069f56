"""Find the code in a model's reply, and leave out what the model itself discarded."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from selffix.core.errors import RefusedError
from selffix.core.files import MAX_FILE_BYTES
from selffix.core.regexes import regex
from selffix.core.text import with_unix_endings

_TAG = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis)"
_THINKING_MARK = regex(
    rf"(?P<start><{_TAG}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|?>(?:analysis|thought)"
    r"|^Here (?:is|are) my (?:thought process|reasoning steps):)"
    rf"|</{_TAG}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
    r"|<\|channel\|>final<\|message\|>|assistantfinal|\[BEGIN FINAL RESPONSE\]"
    r"|^Here is my response:|^\.\.\.done thinking\.",
    re.I | re.M,
)
_RETRACTION = regex(
    r"(?i)[\W_]*(?:(?:but|oh|hmm+|no|actually|sorry)\W+)*"
    r"(?:wait\s*[,.!:…—-]|oops\b|scratch that|on second thought"
    r"|(?:ignore|disregard) (?:that|the above)"
    r"|(?:that|the above)(?:['\u2019]s| is| was) (?:still )?(?:wrong|not right|incorrect))"
)
_NOT_THE_ANSWER = regex(
    r"(?i)\b(?:not this|(?:do not|don't) (?:use|do|write)|rejected|discarded|considered"
    r"|alternative(?:ly)?|first (?:attempt|try|idea))\b|^\W*(?:before|wrong)\W*$"
)
_FENCE = regex(r"(?:([ \t]*)|[^`\n]*: *)(`{3,}|~{3,}+)([^`]*+)")
_SENTENCE = regex(r"\S.*?(?:[.!?](?=\s|$)|$)", re.M)
_SAYS_NOTHING = regex(r"(?i)\W*(?:here\b|below\b|sure\b|certainly\b|let me\b|i hope\b)")
_SIGN_OF_A_TEST = regex(r"SELFFIX_SKILLS|^(?:async )?def test_", re.M)
_FEWEST_WORDS = 4
_CONTEXT_CHARS = 200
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


class _Block(NamedTuple):
    first_line: int
    last_line: int
    code: str


def check_fit_to_save(reply: str) -> None:
    """Raise RefusedError for a reply that is too large or cannot be encoded as UTF-8."""
    try:
        size = len(reply.encode())
    except UnicodeEncodeError:
        raise RefusedError("encoding", "the reply held half of a Unicode character") from None
    if size > MAX_FILE_BYTES:
        message = f"the reply was larger than {MAX_FILE_BYTES // 1024} KB, the limit for one file"
        raise RefusedError("too-large", message)


def answer_in(reply: str, shown: str) -> str:
    """Return the reply without its reasoning, and without code that the model took back.

    `shown` is the file that the model was shown, which may have the same marks and words as text.
    """
    return _after_retractions(without_thinking(with_unix_endings(reply), shown), shown)


def without_thinking(reply: str, shown: str) -> str:
    """A chat template may open the reasoning itself, so an end needs no start."""
    # A fence may touch a mark. Line ends in place of the marks keep every offset as it is.
    lines = _THINKING_MARK.sub(lambda mark: "\n" * len(mark[0]), reply).split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    fences = [offsets[fence.line] for fence in _fences(lines)]
    kept, position, thinking = "", 0, False
    for mark in _THINKING_MARK.finditer(reply):
        if _is_text(mark, fences, shown):
            continue
        if not mark["start"]:
            kept, position, thinking = kept if thinking else "", mark.end(), False
        elif not thinking:
            kept, thinking = kept + reply[position : mark.start()], True
    return kept if thinking else kept + reply[position:]


def _is_text(mark: re.Match[str], fences: list[int], shown: str) -> bool:
    """Whether the mark is part of a file, or is only spoken of."""
    before = mark.string[max(mark.start() - _CONTEXT_CHARS, 0) : mark.start()]
    if not before.strip():
        return False
    # Reasoning may leave a fence open, so only the fences on both sides show a block.
    above = bisect_right(fences, mark.start())
    if above % 2 == 1 and (len(fences) - above) % 2 == 1:
        return True
    left = before.rpartition("\n")[2]
    right = mark.string[mark.end() : mark.end() + _CONTEXT_CHARS].partition("\n")[0]
    if left.endswith(tuple("`'\"")) and right.startswith(left[-1]) and "```" not in left:
        return True
    if left.strip() and left.endswith(" ") and (mark["start"] or (right and mark[0] in shown)):
        return True
    lead = before[before.rfind("\n", 0, len(before.rstrip())) + 1 :]
    return f"{lead}{mark[0]}{right}" in shown


def _after_retractions(answer: str, shown: str) -> str:
    lines = answer.split("\n")
    fences = _outermost(_fences(lines))
    # From each fence that ends a block to the next that starts one.
    starts = [*(fence.line for fence in fences[2::2]), len(lines)]
    retractions = [
        number
        for end, start in zip(fences[1::2], starts, strict=False)
        for number in range(end.line + 1, start)
        if _RETRACTION.match(lines[number]) and lines[number] not in shown
    ]
    return "\n".join(lines[retractions[-1] + 1 :]) if retractions else answer


def code_blocks(answer: str, shown: str) -> list[str]:
    """Return each way to read a fenced block in the answer, but no mere quote of `shown`.

    If `shown` has fences of its own, a bare fence may or may not end a block: both are returned.
    """
    if not answer.strip():
        raise RefusedError("empty", "the reply was empty")
    found = _blocks(answer.split("\n"), shown)
    if not (blocks := [it.code for it in found if not _is_superseded(it, found, shown)]):
        raise RefusedError("prose", "the reply held no complete fenced code block")
    changed = [block for block in blocks if block.strip() != shown.strip()]
    quoted = len(changed) < len(blocks)
    if quoted and all(likeness(block, shown) < 0.5 for block in changed):
        raise RefusedError("unchanged", "the reply changed nothing")
    return changed


def _blocks(lines: list[str], shown: str) -> list[_Block]:
    fences = _outermost(_fences(lines))
    nested = bool(_fences(shown.split("\n")))
    blocks = [
        _Block(start.line, end.line, "".join(f"{it.removeprefix(start.indent)}\n" for it in code))
        for number, start in enumerate(fences[:_MOST_OPENINGS])
        for end in _closings(start, fences[number + 1 :], nested)
        for code in [lines[start.line + 1 : end.line]]
        if start.tag not in ("diff", "patch") and "".join(code).strip()
    ]
    return [it for it in blocks if not _is_disowned(lines[: it.first_line], shown)] or blocks


def _is_disowned(above: list[str], shown: str) -> bool:
    """The sentence that leads to a block says that it is not the answer."""
    line = next(filter(str.strip, reversed(above)), "")
    sentence = re.split(r"[.!?;] ", line.strip())[-1]
    return line not in shown and bool(_NOT_THE_ANSWER.search(sentence))


def _is_superseded(block: _Block, blocks: list[_Block], shown: str) -> bool:
    """Another version of the same code follows, which is neither an excerpt nor a quote."""
    first, last = (block.code.strip().split("\n")[index] for index in (0, -1))
    for later in blocks:
        code = later.code.strip()
        if later.first_line > block.last_line and code not in shown and code not in block.code:
            whole = len(code) >= 0.8 * len(block.code)
            same_ends = code.startswith(first) and code.endswith(last)
            if (whole or same_ends) and likeness(code, block.code) >= 0.5:
                return True
    return False


def test_in(reply: str, shown: str) -> str | None:
    """Return the longest block of code in the reply that is no version of `shown`, if any."""
    blocks = [it.code for it in _blocks(answer_in(reply, "").split("\n"), "")]
    tests = [it for it in blocks if _SIGN_OF_A_TEST.search(it) or likeness(it, shown) < 0.5]
    return max(tests, key=len, default=None)


def explanation_in(reply: str, shown: str) -> str:
    """Return the first sentence around the code that is more than a courtesy, if any."""
    lines = answer_in(reply, shown).split("\n")
    if fences := _fences(lines):
        blocks = _blocks(lines, shown)
        # What leads up to a superseded version explains that one.
        revised = any(_is_superseded(block, blocks, shown) for block in blocks)
        del lines[0 if revised else fences[0].line : fences[-1].line + 1]
    for sentence in _SENTENCE.findall("\n".join(lines)):
        whole = sentence.endswith(".") and len(sentence.split()) >= _FEWEST_WORDS
        if whole and not _SAYS_NOTHING.match(sentence):
            return " ".join(sentence.replace("**", "").lstrip("-*#> ").split())
    return ""


def likeness(one: str, other: str) -> float:
    """Return the share of words and signs that two texts have in common, from 0 to 1."""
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
