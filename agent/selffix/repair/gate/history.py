"""The rule that a fix which a person or the host has turned down is not applied unasked."""

from collections import Counter
from collections.abc import Iterator

from selffix.core.lines import BOM
from selffix.core.records.drafts import Case
from selffix.repair.gate.change import Change, Objection


def tried_before(change: Change) -> Iterator[Objection]:
    """The base of an earlier draft is not known, so the edit is looked for in its result."""
    old, new = _lines(change.old.text), _lines(change.new.text)
    edited = [*(new - old), *(old - new)]
    for refusal in change.subject.refused if isinstance(change.subject, Case) else ():
        if refusal.by == "selffix" or refusal.content is None:
            continue
        earlier = _lines(refusal.content)
        if edited and all(earlier[line] == new[line] for line in edited):
            how = "rejected by a reviewer" if refusal.by == "reviewer" else "rolled back"
            yield Objection(f"the same edit was {how} before")
            return


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.rstrip, text.removeprefix(BOM).splitlines())))
