"""Rules that keep what others rely on: a skill's name, entry points, definitions and text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import PurePosixPath

from selffix.core.regexes import regex
from selffix.repair.gate.callers import unless_callers_move
from selffix.repair.gate.change import DraftChange, FileVersion, Objection
from selffix.skills.instructions import Instructions
from selffix.skills.outline import Definition, Fact, Signature, Statement
from selffix.skills.registry import owner_of

# Someone who deletes a line or two at the end of a file may well mean to.
_DELIBERATE_STATEMENTS = 2
# Each is compared with every new name.
_MOST_RENAMED = 50

_REPORT = regex(
    r"^\W*(?:fixed|corrected|repaired|updated|removed|quoted|changed|shortened|added|resolved)\b"
    r"|\b(?:I|we)(?: have| will|'ve|'ll)\b|\bhere is the (?:fixed|corrected|updated)"
    r"|\b(?:this|the) (?:fix|patch)\b|\b(?:frontmatter|yaml)\b.{0,30}\b(?:error|fix)",
    re.I,
)
_RESTRAINTS = {"never", "not", "no", "only", "don", "without", "before", "ask", "confirm"}
_REVERSALS = {"never", "not", "no", "don", "without", "unless"}
_FEW_WORDS = 3
_A_SENTENCE_WORDS = 8


def same_entry_points(change: DraftChange) -> Iterator[Objection]:
    """A public or decorator-registered function, class or method that is gone, or cannot be called
    as before. A `caution` if the failure calls for that, or a decorator's arguments change.

    The failure calls for it when the log complains of the arguments, the host missed `initialize`
    and the file had `initalize`, the decorator is the failing line, or a function that was not
    async holds an `await`. A helper's name or signature may change in a draft that changes all its
    callers to match; for a method that is a `caution`.
    """
    wanted = [new.short_name for new in change.added if change.complains_of(new.short_name)]
    for old in change.gone:
        if old.entry_point:
            # The host missed `initialize`, and the draft has it where `initalize` was.
            respelt = bool(get_close_matches(old.short_name, wanted, cutoff=0.8))
            gone = Objection(f"the {old.kind} `{old.name}` is gone", None, respelt)
            yield from unless_callers_move([gone], old, change)
    for old in change.old.definitions.values():
        if old.exported and (kept := change.successor(old)) and not kept.exported:
            yield Objection(f"`{old.name}` is no longer exported", kept.first_line)
        if not old.entry_point or not (new := change.successor(old)):
            continue
        if new.kind != old.kind:
            yield Objection(f"`{old.name}` is no longer a {old.kind}", new.first_line)
        elif new.name == old.name:
            yield from _asynchrony(old, new, change)
            yield from _decorators(old, new, change)
            yield from unless_callers_move([*_parameters(old, new, change)], old, change)


def _asynchrony(old: Definition, new: Definition, change: DraftChange) -> Iterator[Objection]:
    if old.asynchronous != new.asynchronous:
        # An `await` outside an async function is a syntax error that this mends.
        needed = new.asynchronous and any(
            old.holds(problem.line or 0) for problem in change.old.syntax_problems
        )
        how = "has become" if new.asynchronous else "is no longer"
        yield Objection(f"`{old.name}` {how} async", new.first_line, needed)


def _decorators(old: Definition, new: Definition, change: DraftChange) -> Iterator[Objection]:
    before, after = change.old.decorators[old.name], change.new.decorators[new.name]
    for mark in before:
        kept = [other for other in after if other.name == mark.name]
        if not kept:
            message = f"`{old.name}` has lost its decorator `{mark.name}`"
            yield Objection(message, new.first_line, mark.line in change.blamed_lines)
        elif all(other.arguments != mark.arguments for other in kept):
            message = f"`{old.name}` gives other arguments to its decorator `{mark.name}`"
            yield Objection(message, kept[0].line, doubtful=True)


def _parameters(old: Definition, new: Definition, change: DraftChange) -> Iterator[Objection]:
    if old.signature and new.signature:
        if broken := next(_broken_calls(old.signature, new.signature), None):
            names = {p.name for p in new.signature.parameters}
            names -= {p.name for p in old.signature.parameters}
            asked = any(map(change.complains_of, {old.short_name, *names}))
            yield Objection(f"`{old.name}` {broken}", new.first_line, asked)
    elif old.signature:
        message = f"`{old.name}` can no longer be called as it was"
        yield Objection(message, new.first_line, change.complains_of(old.short_name))


def _broken_calls(old: Signature, new: Signature) -> Iterator[str]:
    """Ways in which a call that suited the old signature would not suit the new."""
    by_name = {parameter.name: parameter for parameter in reversed(new.parameters)}
    by_place = {parameter.position: parameter for parameter in new.parameters}
    pairs = [
        (it, by_name.get(it.name) if it.by_name else by_place.get(it.position))
        for it in old.parameters
    ]
    for before, after in pairs:
        if not after:
            yield f"no longer takes `{before.name}`"
        elif before.position is not None and after.position != before.position:
            yield f"takes `{before.name}` in another place"
        elif before.by_name and not after.by_name:
            yield f"no longer takes `{before.name}` by name"
        elif after.required and not before.required:
            yield f"now requires `{before.name}`"
    kept = {after for _, after in pairs}
    yield from (f"now requires `{p.name}`" for p in new.parameters if p.required and p not in kept)
    if old.more_positional and not new.more_positional:
        yield "no longer takes any number of arguments"
    if old.more_named and not new.more_named:
        yield "no longer takes other named arguments"


def nothing_dropped(change: DraftChange) -> Iterator[Objection]:
    """A draft that is empty or cut short, or lacks a constant or a private definition that is still
    used. Losing only the last one or two statements is a `caution`.

    So is a person's correction of a constant's spelling, and a lost shebang, unless the script has
    no extension.
    """
    old, new = change.old.outline, change.new.outline
    blank = not change.new.text.strip("\ufeff \t\r\n")
    if blank or ((old.statements or old.definitions) and not (new.statements or new.definitions)):
        yield Objection("the draft is empty")
        return
    if owner_of(change.file, change.new.text) is not change.format:
        yield Objection("only its shebang says how this script is run; keep that line", 1)
    elif change.old.line(1).startswith("#!") and not change.new.line(1).startswith("#!"):
        yield Objection("the shebang is gone; keep it as the first line", 1, doubtful=True)
    for gone in change.gone:
        if not gone.entry_point and (gone.public or gone.short_name in change.members_used):
            renamed = change.by_person and _has_near_namesake(gone, change)
            lost = Objection(f"the {gone.kind} `{gone.name}` is gone", doubtful=renamed)
            yield from unless_callers_move([lost], gone, change)
    # A reply that ran out of room often still parses.
    if objection := _lost_result(change) or _lost_tail(change):
        yield objection


def revert(change: DraftChange) -> Iterator[Objection]:
    """An earlier version of the file, which loses the work done since."""
    if change.draft.source == "revert":
        yield Objection("going back to an earlier version loses the work done since")


def _has_near_namesake(gone: Definition, change: DraftChange) -> bool:
    if len(change.gone) > _MOST_RENAMED:
        return False
    added = [new.name for new in change.added if new.kind == gone.kind]
    return gone.short_name not in change.members_used and bool(get_close_matches(gone.name, added))


def _lost_result(change: DraftChange) -> Objection | None:
    """The draft's last function used to end by giving a result, and now just stops."""
    old, new = _last_function(change)
    if not (old and new and old.gives_result and old.always_returns) or new.always_returns:
        return None
    shorter = _length(new, change.new) < _length(old, change.old)
    message = f"the draft is cut short: `{new.name}` stops without giving a result"
    return Objection(message, new.last_line, doubtful=not shorter)


def _lost_tail(change: DraftChange) -> Objection | None:
    """The draft ends on a statement after which the original went on."""
    if not change.new.outline.statements:
        return None
    last = change.new.outline.statements[-1]
    lost = _lost_after(last, change)
    old, new = _last_function(change)
    if old and new and new.always_returns:
        lost = [statement for statement in lost if not old.holds(statement.line)]
    if not lost:
        return None
    message = f"the draft is cut short: it lacks the original from line {lost[0].line} on"
    return Objection(message, last.line, doubtful=len(lost) <= _DELIBERATE_STATEMENTS)


def _lost_after(last: Statement, change: DraftChange) -> list[Statement]:
    """What follows `last` in the original and is nowhere in the draft. Whole definitions that
    are gone are judged by name, not here."""
    before = change.old.outline.statements
    kept = Counter(statement.digest for statement in change.new.outline.statements)
    places = [index for index, statement in enumerate(before) if statement.digest == last.digest]
    if len(places) < kept[last.digest]:
        return []  # It is new there, even if the original has its like further up.
    cut = places[kept[last.digest] - 1] + 1
    kept -= Counter(statement.digest for statement in before[:cut])
    gone = {line for it in change.gone for line in it.lines}
    return [it for it in before[cut:] if it.digest not in kept and it.line not in gone]


def _last_function(change: DraftChange) -> tuple[Definition | None, Definition | None]:
    """The function with which the draft ends, as it was and as it is."""
    outline = change.new.outline
    for new in outline.definitions[-1:]:
        if new.kind == "function" and all(s.line <= new.last_line for s in outline.statements):
            return change.old.definitions.get(new.name), new
    return None, None


def _length(definition: Definition, version: FileVersion) -> int:
    return sum(definition.holds(statement.line) for statement in version.outline.statements)


def same_name(change: DraftChange) -> Iterator[Objection]:
    """A new `name` in a SKILL.md or `defskill`. It may be corrected to its folder's, or in case and
    punctuation; that is a `caution` if the old name is in use or the new one taken.

    Any other name is a `caution` only if the log quotes the old one as the fault.
    """
    before, after = change.old.outline.identity, change.new.outline.identity
    to_folder = after == (PurePosixPath(change.snapshot.file).parent.name,)
    for name in (name for name in before if name not in after):
        if not to_folder and _words(name) not in map(_words, after):
            message = f"the skill is no longer registered as `{name}`; keep its name"
            yield Objection(message, None, change.complains_of(name))
        elif referrers := change.snapshot.referrers:
            message = f"{referrers[0]} calls the skill `{name}`; rename its folder instead"
            yield Objection(message, doubtful=True)
        elif _loads_as(name, change):
            message = f"the skill loads as `{name}`, which people may call it by; keep its name"
            yield Objection(message, doubtful=True)
    if to_folder and after != before and (namesakes := change.snapshot.namesakes):
        message = (
            f"`{after[0]}` would also be the name of {namesakes[0]}; rename the folder instead"
        )
        yield Objection(message, doubtful=True)


def _loads_as(name: str, change: DraftChange) -> bool:
    """Whether the draft would load under the old name too, so that the new one mends nothing."""
    text = change.new.text.replace(change.new.outline.identity[0], name)
    return replace(change.new, text=text).parses


def keeps_text(change: DraftChange) -> Iterator[Objection]:
    """A SKILL.md that loses most of its body, or whose description tells of the fix. Rewording,
    added instructions, a lost "never" and lost Org prose are a `caution`.

    Quoting the description, shortening one that is too long and writing a missing one are free.
    """
    yield from _description(change)
    yield from _body(change)


def _description(change: DraftChange) -> Iterator[Objection]:
    olds, news = change.old.facts("description"), change.new.facts("description")
    if not news:
        return
    line, new = news[-1].line, _words(news[-1].name)
    foreign = new - _words(change.old.text)
    if _REPORT.search(news[-1].name) and not any(_REPORT.search(it.name) for it in olds):
        message = "the description tells of the fix; it must say what the skill does, and when"
        yield Objection(message, line, doubtful=foreign.total() < _FEW_WORDS)
    elif (old := _words_of(olds)) and not any(_words(it.name) == new for it in olds):
        lines = {fact.line for fact in olds}
        if any(it.code == "too-long" and it.line in lines for it in change.old.problems):
            faithful = new.total() >= _FEW_WORDS and foreign.total() <= new.total() / 2
        else:
            faithful = max((old - new).total(), foreign.total()) <= _FEW_WORDS
        if not faithful:
            yield Objection("the description says something else; keep its words", line, True)


def _body(change: DraftChange) -> Iterator[Objection]:
    """Words are looked for in the whole of the other file: a broken frontmatter has no sure end."""
    olds, news = change.old.facts("prose"), change.new.facts("prose")
    old = _words_of(olds)
    lost, added = old - _words(change.new.text), _words_of(news) - _words(change.old.text)
    lost, added = _beyond_stale_commands(change, lost, added)
    notes = all(fact.mild for fact in olds)
    if not notes and lost.total() > max(old.total() / 2, _A_SENTENCE_WORDS):
        yield Objection("most of the instructions are gone; copy the body word for word")
    elif lost.total() > _FEW_WORDS or lost.total() > added.total() + 1 or _RESTRAINTS & set(lost):
        worst = max(olds, key=lambda it: (_words(it.name) & lost).total())
        message = f"text from line {worst.line} of the original is lost; copy it word for word"
        yield Objection(message, doubtful=True)
    elif added.total() >= _A_SENTENCE_WORDS or _REVERSALS & set(added):
        worst = max(news, key=lambda it: (_words(it.name) & added).total())
        yield Objection("the draft adds instructions of its own", worst.line, doubtful=True)


def _beyond_stale_commands(
    change: DraftChange, lost: Counter[str], added: Counter[str]
) -> tuple[Counter[str], Counter[str]]:
    """Leave out the words that mending a stale command changes, which a run of it judges."""
    if not (stale := change.snapshot.incident and change.snapshot.incident.stale):
        return lost, added
    old = Instructions.among(change.before.files, stale.file, change.settings.skills.name)
    new = replace(old, text=change.draft.changes.get(stale.file, old.text))
    mended: set[str] = set()
    for before, after in old.successors_in(new, old.stale_commands(stale)).items():
        mended |= _words(str(before)).keys() ^ _words(str(after)).keys()
    mended |= _words(" ".join(stale.objection.words)).keys()
    lost, added = (
        Counter({it: n for it, n in words.items() if it not in mended}) for words in (lost, added)
    )
    return lost, added


def _words_of(facts: Iterable[Fact]) -> Counter[str]:
    return _words(" ".join(fact.name for fact in facts))


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", text.casefold()))
