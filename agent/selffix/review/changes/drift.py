"""Notice that a fix which worked has been overwritten."""

from collections import Counter
from collections.abc import Callable

from selffix.core.records.proposals import APPLIED, Edit, Fix, Proposal
from selffix.core.text import BOM
from selffix.core.wording import DAY_S
from selffix.review.dismissals import in_force
from selffix.store.transaction import Transaction

_SHOWN_S = 30 * DAY_S


def report_drift(tx: Transaction, file: str, text: str, cause: str) -> None:
    """Mark as superseded each fix of `file` that someone's new `text` has overwritten."""
    applied = [p for p in tx.proposals.all(*APPLIED, "superseded") if file in p.fix.files]
    edits = [proposal.fix.edits[proposal.fix.files.index(file)] for proposal in applied]
    for index, proposal in enumerate(applied):
        fix, edit, later = proposal.fix, edits[index], edits[index + 1 :]
        settled = proposal.state in ("healed", "unverified")
        if settled and is_gone(edit, text) and not any(is_gone(edit, it.content) for it in later):
            note = (
                f"the fix of {file} was overwritten by {cause}; carry it to where the file comes "
                f"from: `selffix show {proposal.id} --patch`"
            )
            # Not `move_proposal`, which would close an incident that has just come back.
            tx.proposals.set_state(proposal, "superseded", note)
            tx.trail.add("drift", note, incident=fix.incident.id, proposal=proposal.id)


def drifted(tx: Transaction) -> list[Proposal]:
    """List the fixes overwritten in the last 30 days and still missing, one per incident.

    Those of a dismissed incident are left out.
    """
    entries = tx.trail.between(tx.now - _SHOWN_S, tx.now, "drift")
    latest = {entry.incident: entry.proposal for entry in entries}
    proposals = [p for id in latest.values() if id for p in tx.proposals.starting(id)]
    missing = (proposal for proposal in proposals if _still_missing(tx, proposal.fix))
    return [proposal for proposal in missing if not in_force(tx, proposal.fix.incident.id)]


def is_gone(fix: Edit, text: str) -> bool:
    """Whether `text` has lost the fix.

    It has if none of the lines that the fix added is left or, for a fix that added none, if the
    lines that it removed are back.
    """
    for normal in (_words, str.rstrip, str):  # Spacing counts only where it is what was fixed.
        old, new, now = (_lines(each, normal) for each in (fix.original, fix.content, text))
        if added := new - old:
            return not added & (now - old)
        if removed := old - new:
            return removed <= now - new
    return text == fix.original


def _still_missing(tx: Transaction, fix: Fix) -> bool:
    if any(p.fix.incident.id == fix.incident.id for p in tx.proposals.all(*APPLIED)):
        return False
    latest = tx.versions.latest()
    texts = ((it, tx.versions.text(it.file, latest.get(it.file, ""))) for it in fix.edits)
    return any(text is None or is_gone(edit, text) for edit, text in texts)


def _lines(text: str, normal: Callable[[str], str]) -> Counter[str]:
    return Counter(filter(None, map(normal, text.removeprefix(BOM).splitlines())))


def _words(line: str) -> str:
    return " ".join(line.split())
