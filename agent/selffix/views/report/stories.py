"""What broke, and what healed."""

from collections import Counter
from collections.abc import Iterator

from selffix.core.records.tickets import TrailEntry
from selffix.store.transaction import Ledger
from selffix.views.public import Public
from selffix.views.report.records import Broke, Healed
from selffix.views.report.window import Window, name_in


def what_broke(window: Window, public: Public) -> list[Broke]:
    return sorted(_broken(window, public), key=lambda it: (-(it.failures or 0), it.incident))


def what_healed(window: Window, public: Public) -> list[Healed]:
    healings = (entry for entry in window.endings if entry.event == "healed")
    return [_healing(window.ledger, entry, public) for entry in healings]


def _broken(window: Window, public: Public) -> Iterator[Broke]:
    opened = Counter(entry.incident for entry in window.openings)
    openings = {entry.incident: entry for entry in window.openings if entry.incident}
    kind: str | None
    severity: str | None
    for id in openings.keys() | window.failures.keys():
        if ticket := window.ledger.tickets.get(id):
            incident, summary = ticket.incident, public.ticket(ticket)["summary"]
            file, kind, severity = incident.file, incident.kind, incident.severity
        elif entry := openings.get(id):  # Pruned, so the trail is all that is left.
            summary = public.mask(entry.detail.removeprefix(f"{entry.file}: "))
            file, kind, severity = entry.file, name_in(entry, "kind"), name_in(entry, "severity")
        else:
            continue
        yield Broke(
            incident=id,
            file=file and public.mask(file),
            kind=kind,
            severity=severity,
            summary=summary,
            opened=opened[id],
            failures=None if window.pruned else window.failures.get(id, 0),
            state=ticket.state if ticket else "closed",
        )


def _healing(ledger: Ledger, healed: TrailEntry, public: Public) -> Healed:
    story = ledger.trail.of_incident(healed.incident or "")
    mine = (entry for entry in story if entry.proposal == healed.proposal)
    proposed = next((entry for entry in mine if entry.event == "proposed"), healed)
    openings = [entry for entry in story if entry.event == "incident" and entry.id < proposed.id]

    def after_opening(entry: TrailEntry) -> float | None:
        return round((entry.time - openings[-1].time).total_seconds(), 3) if openings else None

    return Healed(
        incident=healed.incident,
        proposal=healed.proposal,
        file=healed.file and public.mask(healed.file),
        source=name_in(proposed, "source"),
        time=healed.time,
        to_proposal_s=after_opening(proposed),
        to_healed_s=after_opening(healed),
    )
