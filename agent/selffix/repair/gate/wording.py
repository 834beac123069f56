"""Rules on what a skill says of itself: its name, its description and its instructions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from selffix.repair.gate.change import Change, Objection, Version
from selffix.skills.facts import Fact

_REPORT = re.compile(
    r"^\W*(?:fixed|corrected|repaired|updated|removed|quoted|changed|shortened|added|resolved)\b"
    r"|\b(?:I|we)(?: have| will|'ve|'ll)\b|\bhere is the (?:fixed|corrected|updated)"
    r"|\b(?:this|the) (?:fix|patch)\b|\b(?:frontmatter|yaml)\b.{0,30}\b(?:error|fix)",
    re.I,
)
_RESTRAINTS = {"never", "not", "no", "only", "don", "without", "before", "ask", "confirm"}
_REVERSALS = {"never", "not", "no", "don", "without", "unless"}
_FEW_WORDS = 3
_A_SENTENCE_WORDS = 8


def same_name(change: Change) -> Iterator[Objection]:
    before, after = change.old.outline.identity, change.new.outline.identity
    to_folder = after == (PurePosixPath(change.subject.file).parent.name,)
    for name in (name for name in before if name not in after):
        if not to_folder and _words(name) not in map(_words, after):
            message = f"the skill is no longer registered as `{name}`; keep its name"
            yield Objection(message, None, change.complains_of(name))
        elif referrers := change.subject.referrers:
            message = f"{referrers[0]} calls the skill `{name}`; rename its folder instead"
            yield Objection(message, doubtful=True)
        elif _loads_as(name, change):
            message = f"the skill loads as `{name}`, which people may call it by; keep its name"
            yield Objection(message, doubtful=True)
    if to_folder and after != before and (namesakes := change.subject.namesakes):
        message = (
            f"`{after[0]}` would also be the name of {namesakes[0]}; rename the folder instead"
        )
        yield Objection(message, doubtful=True)


def _loads_as(name: str, change: Change) -> bool:
    """Whether the draft would load under the old name too, so that the new one mends nothing."""
    text = change.new.text.replace(change.new.outline.identity[0], name)
    return Version(change.subject.file, text, change.settings).parses


def keeps_text(change: Change) -> Iterator[Objection]:
    yield from _description(change)
    yield from _body(change)


def _description(change: Change) -> Iterator[Objection]:
    olds, news = change.old.facts("description"), change.new.facts("description")
    if not news:
        return
    line, new = news[-1].line, _words(news[-1].name)
    foreign = new - _words(change.old.text)
    if _REPORT.search(news[-1].name) and not any(_REPORT.search(it.name) for it in olds):
        message = "the description tells of the fix; it must say what the skill does, and when"
        yield Objection(message, line, doubtful=foreign.total() < _FEW_WORDS)
    elif (old := _words_of(olds)) and not any(_words(it.name) == new for it in olds):
        too_long = any("`description` is too long" in it.message for it in change.old.problems)
        if too_long:
            faithful = new.total() >= _FEW_WORDS and foreign.total() <= new.total() / 2
        else:
            faithful = max((old - new).total(), foreign.total()) <= _FEW_WORDS
        if not faithful:
            yield Objection("the description says something else; keep its words", line, True)


def _body(change: Change) -> Iterator[Objection]:
    """Words are looked for in the whole of the other file: a broken frontmatter has no sure end."""
    olds, news = change.old.facts("prose"), change.new.facts("prose")
    old = _words_of(olds)
    lost, added = old - _words(change.new.text), _words_of(news) - _words(change.old.text)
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


def _words_of(facts: Iterable[Fact]) -> Counter[str]:
    return _words(" ".join(fact.name for fact in facts))


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", text.casefold()))
