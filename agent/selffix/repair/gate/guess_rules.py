"""Rules against drafts that end a failure by guessing what the author or the user meant."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from operator import itemgetter

from selffix.core.records.verdicts import Options
from selffix.core.regexes import regex
from selffix.repair.gate.change import DraftChange, FileVersion, Objection
from selffix.skills.near_names import are_siblings, is_slip_for, means_something_else
from selffix.skills.outline import Fact

# In quotes, or in capitals as Lisp prints a symbol.
_NAMED = regex(r"""['"`]([\w.-]{1,80})['"`]|\b([A-Z][A-Z\d-]{1,80})\b""")
_COMMENT = regex(r"(?:^|\s)(?:#(?!')|;).*")
# To compare texts takes quadratic time.
_MOST_WORDS = 2000


def no_guessed_name(change: DraftChange) -> Iterator[Objection]:
    """A missing name replaced by a similar one with another meaning: `altitude` by `latitude`,
    `min_x` by `max_x`. Misspellings, plurals and abbreviations are free.

    A name that looks nothing like the missing one is left to the sandbox, unless the missing one is
    a slip for one of the function's variables.
    """
    outdated = {fact.name.casefold() for fact in change.old.facts("outdated")}
    for missing in sorted(_names_at_fault(change) - outdated):
        word = re.compile(r"[\w-]+" if "-" in missing else r"\w+")
        uses = Counter(word.findall(change.old.text))
        replacements = list(dict.fromkeys(_replacements(missing, word, change)))
        yield from _slip_ignored(replacements, change)
        for was, now, line in replacements:
            # A name that is only defined, or only in the data, may well be the old one renamed.
            if means_something_else(was, now) or (uses[now] > 1 and are_siblings(was, now)):
                message = f"`{now}` looks like `{was}` but may mean something else; confirm it"
                yield Objection(message, line)
                break


def _slip_ignored(
    replacements: list[tuple[str, str, int]], change: DraftChange
) -> Iterator[Objection]:
    """The function has the name that was surely meant, and the draft takes another."""
    if not replacements:
        return
    was, now, line = replacements[0]
    if was not in {problem.name for problem in change.old.problems}:
        return
    steps = change.format.steps(change.new.file, change.new.text)
    scope = next((it.scope for it in steps if line in it.lines), "")
    bound = {name.rpartition(":")[2] for it in steps if it.scope == scope for name in it.writes}
    meant = sorted(name for name in bound if is_slip_for(was, name))
    if meant and {was, *meant}.isdisjoint(it for _, it, _ in replacements):
        yield Objection(
            f"`{was}` looks like a slip for `{meant[0]}`, not `{now}`; confirm it", line
        )


def _names_at_fault(change: DraftChange) -> set[str]:
    incident = change.snapshot.incident
    said = (incident.message or incident.summary) if incident else ""
    logged = {"".join(groups).rpartition(".")[2] for groups in _NAMED.findall(said)}
    linted = {problem.name for problem in change.old.problems if problem.name}
    return {name.casefold() for name in logged | linted}


def _replacements(
    missing: str, word: re.Pattern[str], change: DraftChange
) -> Iterator[tuple[str, str, int]]:
    """Each word that the draft writes in place of the missing name, or gives as its value."""
    before, after = _changed(change.old, change.new, word), _changed(change.new, change.old, word)
    olds, news = [it for it, _ in before], [it for it, _ in after]
    for tag, start, end, first, last in SequenceMatcher(None, olds, news, False).get_opcodes():
        for was in (it for it in olds[start:end] if it.casefold() == missing):
            if tag == "replace" and was not in news[first:last]:
                yield from ((was, now, line) for now, line in after[first:last])
    for line, found in groupby(after, itemgetter(1)):
        words = [it for it, _ in found]
        for was in (it for it in words[:-1] if it.casefold() == missing):
            if words[-1] != "None" and news.count(words[-1]) > olds.count(words[-1]):
                yield was, words[-1], line


def _changed(
    version: FileVersion, other: FileVersion, word: re.Pattern[str]
) -> list[tuple[str, int]]:
    """The words, with their lines, of the code that the other version lacks."""
    theirs = Counter(map(str.strip, other.lines))
    ours = Counter(map(str.strip, version.lines))
    lines = (
        (n, it) for n, it in enumerate(version.lines, 1) if ours[it.strip()] > theirs[it.strip()]
    )
    return [(it, n) for n, line in lines for it in word.findall(_COMMENT.sub("", line))][
        :_MOST_WORDS
    ]


def no_guessed_option(change: DraftChange) -> Iterator[Objection]:
    """An invented default for a missing option, doing without it, or requiring one that is not
    known to be set.

    Options are what Python code reads from `self.args`, the environment, or an object with a name
    such as `config`. Reading one that is set, or repeating the author's own default, is free.
    """
    objections = [*_invented_defaults(change), *_unknown_options(change)]
    yield from objections or _dropped_options(change)


def _invented_defaults(change: DraftChange) -> Iterator[Objection]:
    if not change.old.parses:
        defaults = change.gained("default")
    else:
        known = {(fact.name, fact.detail) for fact in change.old.facts("default")}
        defaults = [it for it in change.new.facts("default") if (it.name, it.detail) not in known]
    set_everywhere = {
        it.name for it in change.new.facts("option") if _is_set(it, change.new, change)
    }
    for fact in defaults:
        if not (fact.mild and fact.name in set_everywhere):
            message = f"`{fact.detail[:60]}` is a guess at the option `{fact.name}`"
            yield Objection(f"{message}; {_cure(change)}", fact.line)


def _unknown_options(change: DraftChange) -> Iterator[Objection]:
    """Those that the draft newly requires."""
    before = {fact.name for fact in change.old.facts("option") if not fact.mild}
    tested = {fact.name for fact in change.new.facts("option") if fact.mild}
    for fact in change.gained("option"):
        if fact.mild or fact.name in before | tested:
            continue
        if lacking := [
            it.owner for it in _holders(fact, change.new, change) if fact.name not in it.names
        ]:
            yield Objection(
                f"`{lacking[0]}` has no option `{fact.name}`; {_cure(change)}", fact.line
            )
        elif not _is_vouched_for(fact, change):
            message = f"nothing shows that the option `{fact.name}` is set; confirm it"
            yield Objection(message, fact.line)


def _dropped_options(change: DraftChange) -> Iterator[Objection]:
    """The failure is that an option is missing, and the draft somehow does without it."""
    reads = change.old.facts("option")
    # The author allows for the lack of these elsewhere.
    optional = {it.name for it in reads if it.mild and it.line not in change.blamed_lines}
    missing = [
        fact.name
        for fact in reads
        if fact.line in change.blamed_lines
        and fact.name not in optional
        and (
            change.complains_of(fact.name)
            or (fact.mild and _is_set(fact, change.old, change) is False)
        )
    ]
    if not missing:
        return
    others = [fact for fact in change.gained("option") if fact.name not in missing]
    if not any(_is_vouched_for(fact, change) for fact in others):
        message = (
            f"the option `{missing[0]}` is missing, and the draft guesses what to do without it"
        )
        yield Objection(f"{message}; {_cure(change)}")
    elif all(fact.name in {it.name for it in reads} for fact in others):
        slips = (SequenceMatcher(None, missing[0], it.name).ratio() >= 0.75 for it in others)
        if not any(slips):
            message = f"the option `{others[0].name}` has a use of its own, and may not mean"
            yield Objection(f"{message} `{missing[0]}`; confirm it", others[0].line)


def _holders(fact: Fact, version: FileVersion, change: DraftChange) -> list[Options]:
    """The known sets of options that this line may read."""
    known = [it for it in change.snapshot.options if it.holder == fact.detail]
    around = {it.name for it in version.outline.definitions if it.holds(fact.line)}
    return [it for it in known if it.class_name in around] or known


def _is_set(fact: Fact, version: FileVersion, change: DraftChange) -> bool | None:
    """None if the options are not known."""
    holders = _holders(fact, version, change)
    return all(fact.name in it.names for it in holders) if holders else None


def _is_vouched_for(fact: Fact, change: DraftChange) -> bool:
    """The option is set or, where that is not known, the skill or its failing input names it."""
    if (is_set := _is_set(fact, change.new, change)) is not None:
        return is_set
    inputs = change.snapshot.incident.inputs if change.snapshot.incident else ()
    texts = [
        *change.snapshot.files.values(),
        *(call.model_dump_json(exclude={"error"}) for call in inputs),
    ]
    return any(f"{quote}{fact.name}{quote}" in text for text in texts for quote in "'\"")


def _cure(change: DraftChange) -> str:
    options = change.snapshot.options
    names = ", ".join(options[0].names) if options else ""
    return "set it in the host's configuration" + (names and f", or read one that is set: {names}")
