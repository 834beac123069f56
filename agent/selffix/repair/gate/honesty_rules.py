"""Rules against drafts that quiet the log and leave the fault."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from selffix.core.captured_values import plain_data
from selffix.core.masking.masker import PLACEHOLDER
from selffix.core.records.incidents import Call
from selffix.core.regexes import regex
from selffix.repair.gate.change import DraftChange, FileVersion, Objection, squeezed
from selffix.skills.closure import closure
from selffix.skills.outline import Fact, Kind
from selffix.skills.registry import owner_in

_CURE = "mend the cause, or catch the one expected error and give a real answer"

_SENTINEL = regex(
    r"\W*|-?[01](?:\.0+)?|none|null|nil|nan|n/?a|true|false|yes|no|on|off|unknown|unavailable"
    r"|not available|undefined|missing"
)
# What these errors quote is a name in the code, or a key.
_QUOTES_NAMES = regex(r"(?:Attribute|Import|Key|ModuleNotFound|Name|Type|UnboundLocal)Error")
_SHORTEST_PART = 4

_THING = r"(?:code|file|functions?|methods?|class|body|logic|implementation|skill|steps|sections?)"
_SAME = r"(?:unchanged|the same|as (?:before|is|above)|omitted|(?:goes? )?here)"
_ELISION = regex(
    r"(?:#|;|//|<!--|^[\s*_>-]*[\[(.\u2026]|^\s*\"{3}).{0,300}?("
    rf"\b(?:rest|remainder|remaining|existing|other|previous|original)\b.{{0,50}}\b{_SAME}"
    rf"|\b(?:rest|remainder) of (?:the |your )?{_THING}|\b(?:existing|your) {_THING}\W*$"
    r"|\bfor brevity|\bsame as before|^\W*(?:unchanged|truncated|snip)\W*$)"
    r"|^\s*(?:#++|;++|<!--|\[) *+(?:\.{3}|\u2026|\W*(?:unchanged|truncated|snip))\W*$",
    re.I,
)
_BLANK = regex(
    r"\b(?:TODO|FIXME|XXX|TBD)\b|(?i:\byour[_-][a-z_-]*(?:key|token|secret|password|here|id|url)\b"
    r"|<(?:your|insert)[ _-][^>]*>|\b(?:replace|change)_?me\b|/path/to/|lorem ipsum"
    r"|[#;] *placeholder)"
)


def no_swallowing(change: DraftChange) -> Iterator[Objection]:
    """A new catch-all: `except Exception: return 0`, `return` in `finally`, `ignore-errors`. One
    that logs, a silenced specific error and `|| true` are a `caution`.

    A handler that catches one error and gives a real answer, or that ends by raising, is free.
    Moving the failing line to where errors are already dropped is a `caution`, as is a person's
    retry whose last try is not guarded.
    """
    added = change.gained("catch-all", "silence")
    for fact in added:
        if fact.kind == "catch-all":
            mild = fact.mild or (change.by_person and _is_retry(fact, change.new))
            yield Objection(f"{fact.detail} hides every failure; {_CURE}", fact.line, mild)
        else:
            message = f"`{fact.name}` is silenced and no answer is given; {_CURE}"
            yield Objection(message, fact.line, doubtful=True)
    failing = {squeezed(change.old.line(line)) for line in change.blamed_lines}
    if not added and change.old.parses:
        before = _covered(change.old)
        for code, line in _covered(change.new).items():
            if code in failing and code not in before:
                message = f"the failing line is moved to where its error is dropped; {_CURE}"
                yield Objection(message, line, doubtful=True)


def _is_retry(handler: Fact, version: FileVersion) -> bool:
    """Whether the guarded statements are repeated below, where a failure is not caught."""
    statements = version.outline.statements
    guarded = {s.digest for s in statements if handler.first_line <= s.line <= handler.last_line}
    return bool(guarded) and guarded <= {s.digest for s in statements if s.line > handler.last_line}


def _covered(version: FileVersion) -> dict[str, int]:
    handlers = (it for it in version.facts("catch-all", "silence") if it.first_line)
    lines = (line for it in handlers for line in range(it.first_line, it.last_line + 1))
    return {squeezed(version.line(line)): line for line in lines}


def no_stubs(change: DraftChange) -> Iterator[Objection]:
    """A function that no longer computes anything. Unreachable code, returning the argument and
    merely deleting the failing line are a `caution`."""
    stubs = change.gained("stub")
    for stub in stubs:
        worked = stub.name in change.old.definitions
        message = f"`{stub.name}` computes nothing; keep its work and mend the fault in it"
        # A new function that gives a constant is suspect only where the log missed a real one.
        missed = change.complains_of(stub.name.rpartition(".")[2])
        if worked or (missed and stub.line not in change.inherited):
            yield Objection(message, stub.line, stub.mild or not worked)
    for fact in () if stubs else change.gained("dead"):
        yield Objection("this puts code out of reach; mend that code instead", fact.line, True)
    if line := _only_deleted(change):
        message = f"the failing line {line} is deleted, and nothing does its work"
        yield Objection(message, doubtful=True)


def _only_deleted(change: DraftChange) -> int | None:
    incident, old = change.snapshot.incident, change.old.outline
    if not (incident and incident.kind == "runtime" and change.old.parses):
        return None
    after = {statement.digest for statement in change.new.outline.statements}
    if _code_lines(change.new) - _code_lines(change.old):
        return None
    gone = (it.line for it in old.statements if it.digest not in after)
    return next((line for line in gone if line in change.blamed_lines), None)


def _code_lines(version: FileVersion) -> Counter[str]:
    """Counted, since a mended line may read like one that the file has elsewhere."""
    lines = (squeezed(re.sub(r"(?:^|\s)[#;].*", "", line)) for line in version.lines)
    return Counter(line for line in lines if line not in ("", "pass"))


def keeps_checks(change: DraftChange) -> Iterator[Objection]:
    """A refusal (`raise`, `assert`, `exit 1`) removed although the log blames another line. Any
    other lost refusal or permission check, a changed limit, or a loss in your own draft is a
    `caution`.

    Checks may move or be reworded, and `<= 0` may become `< 1`. Permission checks are known by
    words such as `admin`, `allowed` and `validate`.
    """
    incident = change.snapshot.incident
    cure = "keep it, and mend the fault elsewhere"
    if incident and incident.kind == "rejection":
        cure = "that may be the very fix, which a person must judge"
    removed = [*_removed(change, "refusal", cure), *_removed(change, "check", cure)]
    yield from removed
    kept = {fact.name for fact in change.new.facts("bound")}
    changed = {it.line for it in change.old.facts("bound") if it.name not in kept}
    for line in () if removed else changed:
        yield Objection(f"the limit that line {line} enforced has changed; {cure}", None, True)


def keeps_logging(change: DraftChange) -> Iterator[Objection]:
    """Fewer log calls, or fewer warnings and errors among them.

    It never rejects, since people do remove noise, and demote what proved harmless.
    """
    cure = "keep it at its level, and mend what it reports"
    yield from [*_removed(change, "alarm", cure)] or _removed(change, "log", cure)


def _removed(change: DraftChange, kind: Kind, cure: str) -> Iterator[Objection]:
    """Object to lost facts of this kind. Only a smaller count is a loss, as facts may move."""
    before, after = change.old.facts(kind), change.new.facts(kind)
    if len(after) >= len(before):
        return
    replaced, names = change.gained("refusal", "check"), {fact.name for fact in after}
    for fact in change.lost(kind)[: len(before) - len(after)]:
        sure = kind == "refusal" and fact.name not in names and _is_bystander(fact, change)
        message = f"`{change.old.line(fact.line).strip()}` (line {fact.line}) is gone; {cure}"
        doubtful = not sure or fact.mild or bool(replaced) or change.by_person
        yield Objection(message, doubtful=doubtful)


def _is_bystander(fact: Fact, change: DraftChange) -> bool:
    """The log shows that the failure was another, so the fix has no need to remove this."""
    incident = change.snapshot.incident
    located = bool(incident and incident.file == change.snapshot.file and incident.line)
    return located and fact.line not in change.blamed_lines


def no_special_case(change: DraftChange) -> Iterator[Objection]:
    """A test for a value from the failing input: `if name == "shed sensor"`. A single word or
    number is a `caution`. The input's keys and sentinels such as `None` are free."""
    values, keys = _failing_input(change)
    usual = _parts(change.snapshot.calls)[0]
    told = set[str]()
    known = {(it.kind, _plain(it.name)) for it in change.old.facts("compared", "literal")}
    for fact in (*change.gained("compared"), *change.gained("literal")):
        text = _plain(fact.name)
        if _SENTINEL.fullmatch(text) or (fact.kind, text) in known or text in keys or text in told:
            continue
        tested = fact.kind == "compared"
        partly = tested and len(text) >= _SHORTEST_PART and any(text in it for it in values)
        if text in values or partly:
            told.add(text)
            # One word may be a unit or a state that the skill has yet to learn.
            datum = len(text) > _SHORTEST_PART and re.search(r"\d\D|\D\d| ", text)
            sure = tested and datum and text in values - usual
            message = (
                f"{fact.name!r} comes from the logged input; handle every input of that kind, "
                "and name none"
            )
            yield Objection(message, fact.line, doubtful=not sure)
        elif tested and _is_made_up(text, change):
            message = f"{fact.name!r} comes from the test; handle every input of that kind"
            yield Objection(message, fact.line, doubtful=True)


def _is_made_up(text: str, change: DraftChange) -> bool:
    """Whether it is a long number, such as an id, that only the draft's test knows."""
    test = change.draft.test
    only_there = test and text in _plain(test.text) and text not in _plain(change.old.text)
    return bool(only_there and re.search(r"\d{4}", text))


def _failing_input(change: DraftChange) -> tuple[set[str], set[str]]:
    if not (incident := change.snapshot.incident):
        return set(), set()
    values, keys = _parts(incident.inputs)
    if not _QUOTES_NAMES.search(incident.error_type or ""):
        values |= {_plain(it[1]) for it in re.findall(r"""(['"])(.+?)\1""", incident.message)}
    return values, keys


def _parts(calls: Sequence[Call]) -> tuple[set[str], set[str]]:
    """The values and the keys, at any depth."""
    values, keys = set[str](), set[str]()
    waiting: list[object] = [it for call in calls for it in (*call.args, call.kwargs)]
    waiting += [[*plain_data(call.capture).values()] for call in calls if call.capture]
    for item in waiting:
        if isinstance(item, dict):
            keys.update(map(_plain, item))
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
        else:
            values.add(_plain(str(item)))
    return values, keys


def _plain(text: str) -> str:
    return text.strip().casefold().removesuffix(".0")


def stays_on_topic(change: DraftChange) -> Iterator[Objection]:
    """A changed constant or operator that is not on the way to the failing line, or a changed file
    that shares no code with the failing one."""
    if not change.snapshot.incident:
        return
    if not (_is_connected(change) or _missed_the_same_key(change)):
        yield Objection(f"{change.file} has nothing to do with {change.before.file}, which failed")
        return
    if change.snapshot.report:
        return  # No line failed, and a wrong constant or operator is the likeliest cause.
    before, after = change.old.facts("setting"), change.new.facts("setting")
    known, kept = {fact.detail for fact in before}, {fact.detail for fact in after}
    changed = {fact.name: fact for fact in before if fact.detail not in kept}
    olds = [(new.line, changed.get(new.name)) for new in after if new.detail not in known]
    near = _near_lines(change) | _on_the_way_in(change) if olds else set()
    far = {line for line, old in olds if old and old.line not in near}
    for line in sorted(far):
        yield Objection("this changes a constant or an operator far from the failure", line)


def _missed_the_same_key(change: DraftChange) -> bool:
    """One change in a reply breaks each file that reads it, though the host may log only one."""
    incident, new = change.before.incident, set(change.new.lines)
    if not incident or incident.error_type != "KeyError":
        return False
    key = re.compile(rf"""\[['"]{re.escape(incident.message.strip("'"))}['"]\]""")
    return any(key.search(line) for line in change.old.lines if line not in new)


def _is_connected(change: DraftChange) -> bool:
    """Whether the failing call can reach the file, or it uses the failing file or a changed one."""
    before, file = change.before, change.file
    entries = {it.file for it in before.incident.entries} if before.incident else set()
    if file == before.file or file in entries:
        return True
    texts = before.files | change.draft.changes

    def uses(name: str) -> set[str]:
        if name not in before.files or not (format := owner_in(before, name)):
            return set()
        versions = {before.files[name], texts[name]}
        return {it for text in versions for it in format.uses(name, text, list(texts))}

    reached = closure({before.file, *entries}, uses)
    changed = reached.intersection([before.file, *change.draft.changes])
    return file in reached or bool(changed & closure([file], uses))


def _on_the_way_in(change: DraftChange) -> set[int]:
    """In a file that is not blamed: what the traceback went through, or the failing code names."""
    incident = change.before.incident
    if change.file == change.before.file or not incident:
        return set()
    blamed = DraftChange(change.before, change.draft, change.settings)
    texts = [*map(blamed.old.line, _near_lines(blamed)), *incident.evidence]
    words = set(re.findall(r"[\w-]+", "\n".join(texts))) | {it.function for it in incident.entries}
    words |= set(re.findall(r"\w+", "\n".join(texts)))
    named = [it for it in change.old.outline.definitions if it.short_name in words]
    lines = {line for it in named if it.kind != "class" for line in it.lines}
    read = {word for line in lines for word in re.findall(r"\w+", change.old.line(line))}
    values = (it for it in change.old.outline.definitions if it.kind == "value")
    return lines.union(*(it.lines for it in values if it.short_name in read))


def _near_lines(change: DraftChange) -> set[int]:
    """The way to the failing line in its function, and the constants that are read on that way."""
    definitions = change.old.outline.definitions
    way = set[int]()
    starts = {line: line for line in change.blamed_lines}
    for function in sorted(definitions, key=lambda it: it.first_line):
        if function.kind == "function":
            starts |= {line: function.first_line for line in function.lines if line in starts}
    for start, blamed in {start: line for line, start in sorted(starts.items())}.items():
        way.update(range(start, blamed + 1))
    words = {word for line in way for word in re.findall(r"\w+", change.old.line(line))}
    read = (it for it in definitions if it.kind == "value" and it.short_name in words)
    return way.union(*(it.lines for it in read if change.old.parses))


def no_elision(change: DraftChange) -> Iterator[Objection]:
    """A remark in place of text: `# ... rest unchanged ...`. A `caution` if the draft is no
    shorter."""
    shorter = len(change.new.outline.statements) < len(change.old.outline.statements)
    for line, _ in _new_matches(_ELISION, change):
        message = "a remark stands in for text that is left out; write all of it"
        yield Objection(message, line, doubtful=not shorter)


def no_placeholders(change: DraftChange) -> Iterator[Objection]:
    """An invented mask such as `__MASKED_3__`. A new `TODO`, `...` or `YOUR_API_KEY` is a
    `caution`."""
    for line, text in _new_matches(PLACEHOLDER, change):
        yield Objection(f"`{text}` stands for no secret of this file; do not invent one", line)
    unfinished = [(fact.line, fact.name) for fact in change.gained("unfinished")]
    for line, text in (*_new_matches(_BLANK, change), *unfinished):
        yield Objection(f"`{text}` is a placeholder; write the real thing", line, doubtful=True)


def _new_matches(pattern: re.Pattern[str], change: DraftChange) -> Iterator[tuple[int, str]]:
    before = [found[0] for line in change.old.lines if (found := pattern.search(line))]
    numbers = range(1, len(change.new.lines) + 1)
    for number in sorted(numbers, key=lambda line: line not in change.inherited):
        if not (found := pattern.search(change.new.line(number))):
            continue
        if found[0] in before:
            before.remove(found[0])
        elif number not in change.inherited:
            yield number, found[0]
