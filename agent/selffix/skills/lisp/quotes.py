"""Guesses at where a broken form's strings, comments and symbols were meant to end."""

import heapq
import re
from collections.abc import Callable, Iterator

from selffix.core.regexes import regex
from selffix.core.text import left_of
from selffix.skills.lisp.edits import Correction, Edit
from selffix.skills.lisp.reader import STRING, comment_end
from selffix.skills.lisp.standard import operators

_SPOT = regex(
    r""";.*|#\\.|\|[^|\n]*\||(?P<comment>#\|)|(?P<quote>")"""
    r"""|(?P<backslash>\\+(?=["()'`,#]|[ \t]*\r?$))"""
    r"""|(?<![^\s('`,])(?P<prefix>(?P<package>[\w./-]+)::?)(?=(?P=package):)""",
    re.M,
)
_STRING = regex(STRING, re.S)
_QUOTE = regex(r'(\\*)"')
_PLACE = regex(
    r"(?P<line>(?=\r?$))|(?P<paren>(?=\)))"
    r'|(?<=[^\s"])(?:(?P<string>(?= "\S))|(?P<word>(?=[ \t])))'
    r"|(?<=\S )(?P<space>(?= [^\s;]))",
    re.M,
)
_PLACE_PENALTY = {"line": 1, "paren": 1, "string": 1.5, "word": 3, "space": 3}
_GLUED = regex(r"(?<!#)[pP]|(?![pP])[^\W_]")
_LAST_WORD = regex(r"\S[ \t]+([^\s()]+)\Z")
_NOT_CODE = regex(rf"#\\.|;[^\n]*|{STRING}", re.S)
_AFTER_COMMENT = regex(r'\s*\n(?=[ \t]*[(:";])|\s*\Z')
_MOST_STEPS = 4000
# Each guess is a copy of the whole form.
_MOST_COPIED = 40_000_000
_MOST_INNER_QUOTES = 8

_Progress = tuple[Correction, int]
"""A guess, and the offset up to which it has been gone through."""


def guesses(source: str, limit: Callable[[], float]) -> Iterator[Correction]:
    """Yield the corrections in which every string and comment ends, likeliest first.

    It stops at the penalty that `limit` gives at the time.
    """
    room = _MOST_COPIED // max(len(source), 1000)
    waiting: list[_Progress] = [(Correction(0, source), 0)]
    for _ in range(_MOST_STEPS):
        if not waiting or waiting[0][0].penalty >= limit():
            return
        correction, at = heapq.heappop(waiting)
        if spot := _SPOT.search(correction.text, at):
            for step in _steps(correction, spot):
                if (room := room - 1) < 0:
                    return
                heapq.heappush(waiting, step)
        else:
            yield correction


def _steps(correction: Correction, spot: re.Match[str]) -> Iterator[_Progress]:
    start, end = spot.span()
    if spot["quote"]:
        opening = correction.then(4 if start and _GLUED.match(correction.text, start - 1) else 0)
        yield from _as_written(opening, start)
        yield from _lost_quote(opening, start)
        yield from _later_quote(opening, start)
    elif spot["comment"]:
        yield from _comment(correction, start)
    elif spot["backslash"]:
        edit = Edit(start, end, "", "backslash", "a stray backslash stands outside any string")
        yield correction.then(0.5, edit), start
    elif spot["prefix"]:
        cause = f"the package prefix `{spot['package']}:` is doubled"
        yield correction.then(0.5, Edit(start, end, "", "colon", cause)), start
    else:
        yield correction, end


def _as_written(correction: Correction, start: int) -> Iterator[_Progress]:
    if string := _STRING.match(correction.text, start):
        glued = re.match(r"[^\s();]", correction.text[string.end() : string.end() + 1])
        lopsided = _was_escaped(correction, start) and string[0].count('\\"') % 2
        yield correction.then(4 if glued or lopsided else 0), string.end()


def _was_escaped(correction: Correction, start: int) -> bool:
    return any(edit.code == "backslash" and edit.start == start for edit in correction.edits)


def _lost_quote(correction: Correction, start: int) -> Iterator[_Progress]:
    text = correction.text
    string = _STRING.match(text, start)
    limit = string.end() - 1 if string else len(text.rstrip())
    for place in _PLACE.finditer(text, start + 1, limit + 4):  # The pattern looks 3 ahead.
        at = place.start()
        if at > limit:
            break
        content = text[start + 1 : at]
        # `"\"` may stand for an empty string, a backslash or a quote.
        if content != '\\"' and not content.endswith(("\\", "\r", "\n")):
            penalty = _PLACE_PENALTY[place.lastgroup or ""] + _oddness(content, text[at : at + 1])
            # Level with a quote before that word, so that only the rest of the form can decide.
            penalty += 2 * (place.lastgroup != "word" and _ends_in_argument(content, text[:start]))
            edit = Edit(at, at, '"', "quote", "a string's closing quote is missing here")
            yield correction.then(penalty, edit), at + 1


def _ends_in_argument(content: str, before: str) -> bool:
    """Whether the string's last word could as well be a variable of the form, or a constant."""
    if not (last := _LAST_WORD.search(content)):
        return False
    lead = r"\s" if last[1] in operators() else r"[\s(]"
    bound = re.search(rf"{lead}{re.escape(last[1])}[\s)]", _NOT_CODE.sub(" ", before))
    return bool(bound or re.fullmatch(r"nil|t|(?::|#?')[a-z-]+", last[1]))


def _later_quote(correction: Correction, start: int) -> Iterator[_Progress]:
    """The string ends at a quote that is escaped by mistake, or holds some that are not."""
    text = correction.text
    escapes: list[Edit] = []
    shift = 0
    for quote in _QUOTE.finditer(text, start + 1):
        at, slashes = quote.end() - 1, len(quote[1])
        content = text[start + 1 : quote.start()]
        ends = re.match(r"[\s)]|\Z", text[at + 1 : at + 2])
        penalty = bool(escapes) + 0.5 * len(escapes) + _oddness(content, "")
        if ends and slashes == 1 and (content or _was_escaped(correction, start)):
            cause = "a stray backslash keeps this quote from closing its string"
            edit = Edit(at + shift - 1, at + shift, "", "backslash", cause)
            yield correction.then(penalty + 0.5, *escapes, edit), at + shift
        elif ends and escapes and not slashes:
            yield correction.then(penalty, *escapes), at + shift + 1
        if slashes % 2 == 0:
            if len(escapes) == _MOST_INNER_QUOTES or _parts_strings(text, at, content.count('"')):
                return
            cause = 'a quote inside a string must be written `\\"`'
            escapes.append(Edit(at + shift - slashes, at + shift, "\\", "quote", cause))
            shift += 1 - slashes


def _parts_strings(text: str, at: int, before: int) -> bool:
    """Whether the first of a pair of inner quotes looks like a closing one."""
    return before % 2 == 0 and text[at + 1 : at + 2] in ")\r\n" and text[at - 1] not in " ("


def _oddness(content: str, following: str) -> float:
    """How much a string's text looks as if it had taken in code."""
    penalty = 0.1 * content.count("\n") + 3 * abs(content.count("(") - content.count(")"))
    penalty += 3 * len(re.findall(r"\n[ \t]+(?:\([a-z]|:[a-z]|;)", content))
    penalty += 3 * bool(re.search(r"\)\s*\n|\s;;? ", content) and re.search(r"\)\)|\) +;", content))
    penalty += 2.5 * (content.count('"') % 2)
    penalty += 4 * bool(re.match(r"\S+ +\.(?: |\Z)", content))  # A dotted pair.
    if following == ")":
        heads = re.findall(r"\(([^\s()]+) ", content)
        penalty += 4 * any(head in operators() or "-" in head for head in heads)
        penalty += 3 * bool(re.search(r" :[a-z-]+ \S+\Z| \*[a-z-]+\*\Z", content))
        penalty += 1.5 * bool(re.search(r"\n[ \t]+\S+\Z", content))
    return penalty


def _comment(correction: Correction, start: int) -> Iterator[_Progress]:
    """Only its own words: whether code was meant to be commented out cannot be told."""
    text = correction.text
    if closed := comment_end(text, start):
        yield correction, closed
    elif after := _AFTER_COMMENT.search(text, start + 2):
        at = after.start()
        words = text[start + 2 : at]
        if words.strip() and not words.endswith((":", ")")) and not words.lstrip().startswith("("):
            newline = re.match(r"[ \t]*(\r?\n)", words)
            indent = left_of(text, start)
            mark = f"{newline[1]}{indent}|#" if newline and not indent.strip() else " |#"
            edit = Edit(at, at, mark, "comment", "a `#|` comment's closing `|#` is missing here")
            yield correction.then(1, edit), at + len(mark)
