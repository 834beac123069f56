"""Gather the failures of several skills from one outside cause into one systemic incident."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from selffix.core.records.incidents import Event, Incident
from selffix.core.settings.sidecar import TriageSettings
from selffix.detect.diagnose import fingerprint
from selffix.detect.diagnose.grouping import MAX_EVIDENCE, merge

MAX_EPISODES = 10_000


class OutageTracker:
    """Collects failures of the environment in episodes: the occurrences up to a pause."""

    def __init__(self, triage: TriageSettings) -> None:
        self._window_s = triage.window_s
        self._ended: list[Incident] = []
        self._current: dict[str, Incident] = {}

    def collect(self, events: Iterable[Event]) -> Iterator[Event]:
        """Keep the failures of the environment, and yield every other event."""
        for event in events:
            if event.incident and event.incident.cause:
                self._add(event.incident)
            else:
                yield event

    def groups(self) -> list[list[Incident]]:
        """Return the episodes, grouped by cause and split at each pause, earliest first."""
        groups: dict[str | None, list[list[Incident]]] = defaultdict(list)
        ends: dict[str | None, datetime | None] = {}
        for episode in sorted([*self._ended, *self._current.values()], key=_start):
            end = ends.get(episode.cause)
            if not groups[episode.cause] or seconds(end, episode.first_seen) > self._window_s:
                groups[episode.cause].append([])
            groups[episode.cause][-1].append(episode)
            ends[episode.cause] = max(filter(None, (end, episode.last_seen)), default=None)
        return [group for of_one_cause in groups.values() for group in of_one_cause]

    def _add(self, new: Incident) -> None:
        episode = self._current.get(new.id)
        if episode and apart_s(episode, new) > self._window_s and len(self._ended) < MAX_EPISODES:
            self._ended.append(episode)
            episode = None
        self._current[new.id] = merge(episode, new)


def is_systemic(episodes: Iterable[Incident], triage: TriageSettings) -> bool:
    """Whether episodes with no pause between them hit enough skills."""
    return (
        len({file for episode in episodes for file in episode.affected}) >= triage.systemic_skills
    )


def systemic(members: Sequence[Incident], earlier: Incident | None = None) -> Incident:
    """Return the incident that stands for `members`, and for all that `earlier` stood for."""
    first = members[0]
    parts = [earlier, *members] if earlier else members
    counts = (earlier.members if earlier else {}) | {it.id: it.count for it in members}
    affected = sorted({file for it in parts for file in it.affected})
    evidence = dict.fromkeys(text for it in parts for text in it.evidence[:1])
    return Incident(
        id=fingerprint.of_outage(first.cause),
        skill=None,
        file=None,
        kind="systemic",
        summary=f"{len(affected)} skills fail for one outside reason: {first.summary}",
        count=sum(counts.values()),
        repairable=False,
        advice=first.advice,
        evidence=tuple(evidence)[:MAX_EVIDENCE],
        first_seen=min((it.first_seen for it in parts if it.first_seen), default=None),
        last_seen=max((it.last_seen for it in parts if it.last_seen), default=None),
        while_loading=all(it.while_loading for it in parts),
        correlation_id=next((it.correlation_id for it in parts if it.correlation_id), None),
        affected=tuple(affected),
        cause=first.cause,
        members=counts,
    )


def reason_to_wait(incident: Incident, outages: Iterable[Incident]) -> str | None:
    """Return why an outage suspends drafting for this incident, if one does.

    A file that does not parse never waits: no outage explains that, or hides its cure.
    """
    if incident.kind == "syntax":
        return None
    for outage in outages:
        covered = set(outage.affected) - set(outage.succeeded)
        if incident.file in covered or (incident.affected and covered >= set(incident.affected)):
            return f"drafting is suspended while systemic incident {outage.id} lasts"
    return None


def apart_s(a: Incident, b: Incident) -> float:
    """Return the pause between two incidents by the log's own times; 0 if it has none."""
    return max(seconds(a.last_seen, b.first_seen), seconds(b.last_seen, a.first_seen))


def seconds(since: datetime | None, until: datetime | None) -> float:
    """Return the seconds between two times; 0 if either is unknown."""
    return (until - since).total_seconds() if since and until else 0


def _start(episode: Incident) -> float:
    return episode.first_seen.timestamp() if episode.first_seen else 0
