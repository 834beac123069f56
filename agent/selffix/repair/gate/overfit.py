"""Rules on whether a draft mends the kind of failure that was logged, and nothing else."""

import re
from collections.abc import Iterable, Iterator

from selffix.core.records.incidents import Call
from selffix.repair.gate.change import Change, Objection

_SENTINEL = re.compile(
    r"\W*|-?[01](?:\.0+)?|none|null|nil|nan|n/?a|true|false|yes|no|on|off|unknown|unavailable"
    r"|not available|undefined|missing"
)
# What these errors quote is a name in the code, or a key.
_QUOTES_NAMES = re.compile(r"(?:Attribute|Import|Key|ModuleNotFound|Name|Type|UnboundLocal)Error")
_SHORTEST_PART = 4


def no_special_case(change: Change) -> Iterator[Objection]:
    values, keys = _failing_input(change)
    usual = _parts(change.subject.calls)[0]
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


def _failing_input(change: Change) -> tuple[set[str], set[str]]:
    if not (incident := change.subject.incident):
        return set(), set()
    values, keys = _parts(incident.inputs)
    if not _QUOTES_NAMES.search(incident.error_type or ""):
        values |= {_plain(it[1]) for it in re.findall(r"""(['"])(.+?)\1""", incident.message)}
    return values, keys


def _parts(calls: Iterable[Call]) -> tuple[set[str], set[str]]:
    """The values and the keys, at any depth."""
    values, keys = set[str](), set[str]()
    waiting: list[object] = [it for call in calls for it in (*call.args, call.kwargs)]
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


def stays_on_topic(change: Change) -> Iterator[Objection]:
    if not change.subject.incident:
        return
    before, after = change.old.facts("setting"), change.new.facts("setting")
    known, kept = {fact.detail for fact in before}, {fact.detail for fact in after}
    changed = {fact.name: fact for fact in before if fact.detail not in kept}
    olds = [(new.line, changed.get(new.name)) for new in after if new.detail not in known]
    near = _near_lines(change) if olds else set()
    far = {line for line, old in olds if old and old.line not in near}
    for line in sorted(far):
        yield Objection("this changes a constant or an operator far from the failure", line)


def _near_lines(change: Change) -> set[int]:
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
