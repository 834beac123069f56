"""Things worth a look. Nothing acts on them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from selffix.core.durations import DAY_S, WEEK_S
from selffix.core.wording import lasting
from selffix.views.report.records import Advice
from selffix.views.report.window import Window, name_in

_OFTEN = 3
_OWN_FAULTS = ("syntax", "load", "runtime", "timeout", "bad-output")


def keep_breaking(window: Window) -> Iterator[Advice]:
    files = (entry.file for entry in window.openings if name_in(entry, "kind") in _OWN_FAULTS)
    for file, times in Counter(filter(None, files)).most_common():
        if times >= _OFTEN:
            why = f"broke {times} times; it may need tests or a rewrite more than another fix"
            yield Advice(advice="keeps-breaking", file=file, why=why)


def gone_unused(window: Window, skills: Path) -> Iterator[Advice]:
    """Where no call is seen to succeed, silence says nothing about any one skill."""
    quiet_s = min(max(window.until - window.since, DAY_S), WEEK_S)
    traffic, since = window.ledger.traffic, window.until - quiet_s
    if any(used.calls > used.failures for used in traffic.between(since, window.until).values()):
        for file, last in sorted(traffic.last_called().items()):
            if last <= since and (skills / file).exists():
                why = f"not called for {lasting(window.until - last)}, while other skills were"
                yield Advice(advice="unused", file=file, why=why)
