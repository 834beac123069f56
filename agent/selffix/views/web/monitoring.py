"""Health for machines: a probe, and Prometheus metrics. Both are views of `assess`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from selffix.core.records.incidents import Severity
from selffix.core.records.proposals import OPEN
from selffix.views.health import Health
from selffix.views.health.records import Component, State
from selffix.views.web.access import CurrentQueue
from selffix.views.web.api import NEEDS_TOKEN
from selffix.views.web.schemas import Alive

router = APIRouter()

Samples = Iterable[tuple[tuple[str, ...], float | None]]


@router.get("/healthz", responses={503: {"model": Alive, "description": "Down or stalled"}})
def healthz(queue: CurrentQueue, response: Response) -> Alive:
    """200 unless the sidecar itself is down or stalled, whatever the skills do. Needs no token."""
    health = queue.health()
    response.status_code = 503 if health.state_of("sidecar") == "down" else 200
    return Alive(state=health.state)


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[NEEDS_TOKEN])
def metrics(queue: CurrentQueue) -> Response:
    """The figures of `/api/status`, for Prometheus."""
    text, media_type = exposition(queue.health())
    return Response(text, media_type=media_type)


def exposition(health: Health) -> tuple[bytes, str]:
    """Return health in Prometheus's text format, and that format's media type."""
    return generate_latest(_Gauges(health)), CONTENT_TYPE_PLAIN_0_0_4


@dataclass
class _Gauges(Collector):
    health: Health

    def collect(self) -> Iterator[Metric]:
        yield from _of_sidecar(self.health)
        if self.health.budget:  # Else the store is unreadable, and a count of 0 would be untrue.
            yield from _of_work(self.health)
            yield from _of_skills(self.health)


def _of_sidecar(health: Health) -> Iterator[Metric]:
    pairs = [(part, state) for part in get_args(Component) for state in get_args(State)]
    states = (((part, state), health.state_of(part) == state) for part, state in pairs)
    yield _gauge("health", "1 for the state that each part is in.", "part state", states)
    yield _gauge("paused", "1 while repairs are paused.", "", [((), health.paused)])
    loops = health.sidecar.loops
    ticks = (((it.name,), it.last_tick.timestamp()) for it in loops if it.last_tick)
    yield _gauge("loop_last_tick_timestamp_seconds", "When each loop last ran.", "loop", ticks)


def _of_work(health: Health) -> Iterator[Metric]:
    severities = _counted((t.incident.severity for t in health.incidents), get_args(Severity))
    yield _gauge("incidents", "Unsolved incidents.", "severity", severities)
    yield _gauge("dismissed_incidents", "Those put aside.", "", [((), len(health.dismissed))])
    states = _counted((proposal.state for proposal in health.proposals), OPEN)
    yield _gauge("proposals", "Open proposals.", "state", states)
    spent = (((measure,), amount) for measure, amount in health.spent_today or ())
    yield _gauge("spent_today", "What repairs have cost today.", "measure", spent)
    caps = health.budget.caps if health.budget else ()
    yield _gauge("budget_used", "Use of each cap.", "cap", (((c.name,), c.used) for c in caps))
    yield _gauge("budget_limit", "Size of each cap.", "cap", (((c.name,), c.limit) for c in caps))


def _of_skills(health: Health) -> Iterator[Metric]:
    skills = {(skill.name, skill.file): skill for skill in health.skills}.items()
    states = (((*key, skill.state), 1) for key, skill in skills)
    yield _gauge("skill_state", "1 for the state that a skill is in.", "skill file state", states)
    calls = ((key, skill.calls) for key, skill in skills)
    yield _gauge("skill_calls", "Calls within health.window_s.", "skill file", calls)
    failures = ((key, skill.failures) for key, skill in skills)
    yield _gauge("skill_failures", "Failures within health.window_s.", "skill file", failures)
    slow = ((key, skill.p95_ms and skill.p95_ms / 1000) for key, skill in skills)
    yield _gauge("skill_p95_seconds", "95th percentile of a call's length.", "skill file", slow)


def _counted(found: Iterable[str], every: Iterable[str]) -> Samples:
    counts = Counter(found)
    return [((label,), counts[label]) for label in every]


def _gauge(name: str, help: str, labels: str, samples: Samples) -> Metric:
    gauge = GaugeMetricFamily(f"selffix_{name}", help, labels=labels.split())
    for values, figure in samples:
        if figure is not None:
            gauge.add_metric([v.encode(errors="backslashreplace").decode() for v in values], figure)
    return gauge
