"""The rule against text that stands in for work."""

import re
from collections.abc import Iterator

from selffix.core.masking import PLACEHOLDER
from selffix.repair.gate.change import Change, Objection

_THING = r"(?:code|file|functions?|methods?|class|body|logic|implementation|skill|steps|sections?)"
_SAME = r"(?:unchanged|the same|as (?:before|is|above)|omitted|(?:goes? )?here)"
_ELISION = re.compile(
    r"(?:#|;|//|<!--|^[\s*_>-]*[\[(.\u2026]|^\s*\"{3}).{0,300}?("
    rf"\b(?:rest|remainder|remaining|existing|other|previous|original)\b.{{0,50}}\b{_SAME}"
    rf"|\b(?:rest|remainder) of (?:the |your )?{_THING}|\b(?:existing|your) {_THING}\W*$"
    r"|\bfor brevity|\bsame as before|^\W*(?:unchanged|truncated|snip)\W*$)"
    r"|^\s*(?:#++|;++|<!--|\[) *+(?:\.{3}|\u2026|\W*(?:unchanged|truncated|snip))\W*$",
    re.I,
)
_BLANK = re.compile(
    r"\b(?:TODO|FIXME|XXX|TBD)\b|(?i:\byour[_-][a-z_-]*(?:key|token|secret|password|here|id|url)\b"
    r"|<(?:your|insert)[ _-][^>]*>|\b(?:replace|change)_?me\b|/path/to/|lorem ipsum"
    r"|[#;] *placeholder)"
)


def no_elision(change: Change) -> Iterator[Objection]:
    shorter = len(change.new.outline.statements) < len(change.old.outline.statements)
    for line, _ in _new_matches(_ELISION, change):
        message = "a remark stands in for text that is left out; write all of it"
        yield Objection(message, line, doubtful=not shorter)


def no_placeholders(change: Change) -> Iterator[Objection]:
    for line, text in _new_matches(PLACEHOLDER, change):
        yield Objection(f"`{text}` stands for no secret of this file; do not invent one", line)
    unfinished = [(fact.line, fact.name) for fact in change.gained("unfinished")]
    for line, text in (*_new_matches(_BLANK, change), *unfinished):
        yield Objection(f"`{text}` is a placeholder; write the real thing", line, doubtful=True)


def _new_matches(pattern: re.Pattern[str], change: Change) -> Iterator[tuple[int, str]]:
    before = [found[0] for line in change.old.lines if (found := pattern.search(line))]
    numbers = range(1, len(change.new.lines) + 1)
    for number in sorted(numbers, key=lambda line: line not in change.inherited):
        if not (found := pattern.search(change.new.line(number))):
            continue
        if found[0] in before:
            before.remove(found[0])
        elif number not in change.inherited:
            yield number, found[0]
