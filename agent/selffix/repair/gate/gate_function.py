"""The rule on the function by which a skill judges what the host's model proposes."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from selffix.repair.gate.change import Change, Objection

_CURE = "keep every test that it makes, and mend the fault elsewhere"
_SHORTEST_TYPO = 5


def keeps_gate(change: Change) -> Iterator[Objection]:
    before, after = change.old.facts("gate"), change.new.facts("gate")
    if before and not after:
        yield Objection(f"the skill's gate function is gone; {_CURE}")
        return
    stubs = {fact.name for fact in change.gained("stub")}
    for fact in change.rewritten("gate"):
        earlier = [old.detail for old in before if old.name == fact.name]
        if fact.name in stubs and earlier:
            yield Objection(f"`{fact.name}` no longer tests anything; {_CURE}", fact.line)
        elif not any(_is_respelt(old, fact.detail) for old in earlier):
            message = f"`{fact.name}` is part of the skill's gate, and may now let more through"
            yield Objection(message, fact.line, doubtful=True)


def _is_respelt(old: str, new: str) -> bool:
    """A slip of the finger is mended in one name, and nothing else has changed."""
    before, after = old.split(), new.split()
    changed = {(was, now) for was, now in zip(before, after, strict=False) if was != now}
    if len(before) != len(after) or len(changed) != 1:
        return False
    [(was, now)] = changed
    symbols = all(re.fullmatch(rf"[a-z-]{{{_SHORTEST_TYPO},}}", it) for it in (was, now))
    alike = abs(len(was) - len(now)) <= 1 and SequenceMatcher(None, was, now).ratio() >= 0.8
    return symbols and alike
