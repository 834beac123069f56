"""Tell a line that only says that something failed from one that says what went wrong."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from selffix.core.latest import keep_latest
from selffix.core.records.incidents import Event, Incident
from selffix.detect.diagnose.fingerprint import shape
from selffix.detect.diagnose.grouping import merge
from selffix.skills.catalog import Catalog

_CLAUSES = re.compile(r"[,;:()]|\s[-\u2013\u2014]+\s|[.!]\s")
_AFTERMATH = (
    r"retr(?:y|ies|ying|ied)|tr(?:y|ying) again|(?:giving|gave|gives) up|fall(?:ing)? ?back|will"
    r"|back(?:ing)? ?off|(?:skipp|abort|ignor|continu|restart|disabl|dropp|requeu|reschedul)ing"
    r"|returning|(?:using|sending|notifying|see|check)(?= )"
)
_FOLLOWS = re.compile(rf"\b(?:{_AFTERMATH}|attempts?)\b", re.IGNORECASE)
# To the end of its clause, each tells what the host did next or was doing, and not why it failed.
_ASIDE = re.compile(rf"(?:^|\band )(?:{_AFTERMATH})\b.*|\b(?:retrying|while|when|during|for)\b.*")
_UNABLE = re.compile(
    r"(?:^to|\bfailed to|\bunable to|\bcould ?n[o']t|\bcan ?not|\berror(?= \w+ing\b)) "
    r"(?!pars|decod|convert|comput|calculat|format|render).*|.*\b(?:unavailable|failed)$"
)
_EMPTY_WORDS = """
    a above after again all an and answer app at attempt attempts be been below but by call called
    calling cannot caught command complete could crash crashed details did disabled due encountered
    ended error errored errors event exceeded exception execute executing execution exhausted
    failed failing fails failure fatal finish from got handle handler handling has have in internal
    invocation invoke invoking is it its job last log logs max maximum message milliseconds minutes
    module more ms no not occurred of on out plugin previous problem process processing raised
    reached request respond retries retry row run running s same seconds skill skipped something
    stack still task the this threw times to too tool trace traceback tries unable uncaught
    unexpected unexpectedly unhandled unsuccessful was went with wrong many
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())
# What a host says of a crash itself: that it was noted, and that the process or request is over.
_CRASH_WORDS = """
    aborted about admin administrator application are as background because being bug callback
    cancelled canceled captured child client close closed closing code connection contact context
    coroutine correlation critical dead debug developer died disconnect disconnected down dump early
    end ending eof exit exited exiting finished further future hash id incident info information
    input interpreter issue killed likely logged longer loop lost main maintainer non nonzero now
    number operation output peer pid pipe please program python recorded ref reference report
    reported response restart restarted result return returned saved script sent server session shut
    shutdown shutting signal startup status stdio stop stopped stopping stream subprocess
    terminated terminating thread transport unrecoverable worker written zero
"""
_OF_A_CRASH = frozenset(_CRASH_WORDS.split())
_LABELLED_ID = re.compile(r"(?:[A-Za-z]+ ){0,2}[A-Za-z_]+(?: ?[:=]| #) ?(?=[\w-]*\d)[\w-]{5,}")
_SENTENCE_END = re.compile(r"[.!]\s|\n")
_CIRCUMSTANCE = re.compile(r"\b(?:from|by)\b.*")
_HOSTS_ANSWER = re.compile(r"\binternal server error\b.*")

MAX_HELD = 1000
MAX_CAUSES = 1000
_TOGETHER = timedelta(seconds=10)
_AFTERMATH_TIME = timedelta(minutes=5)


def is_echo(report: Incident, *, of_outage: bool = False) -> bool:
    """Beside an outage, "could not fetch the forecast" gives no cause of its own either."""
    if report.error_type or (report.cause and report.file):
        return False
    asides = [_ASIDE, _HOSTS_ANSWER, *([_UNABLE] if of_outage else [])]
    own = _words(f"{report.skill or ''} {report.file or ''} {report.function or ''}".casefold())
    return _said(report.message, asides) <= own


def adds_nothing_to(report: Incident, crash: Incident) -> bool:
    """Whether a line beside a crash speaks only of that crash, by its first sentence."""
    sentence = _SENTENCE_END.split(report.message, maxsplit=1)[0]
    if _LABELLED_ID.fullmatch(sentence) and not report.cause:
        return True
    title = "".join(text.partition("\n")[0] for text in crash.evidence[:1])
    names = (crash.skill, crash.file, crash.function, crash.summary, report.skill, title)
    return _says_only(sentence, names)


@lru_cache(maxsize=128)  # A storm repeats the same pair of records.
def _says_only(sentence: str, names: tuple[str | None, ...]) -> bool:
    said = _said(sentence, [_ASIDE, _HOSTS_ANSWER, _CIRCUMSTANCE]) - _OF_A_CRASH
    return said <= _words(" ".join(filter(None, names)).casefold())


def gives_no_cause(text: str) -> bool:
    return not _said(text, [_ASIDE])


def tells_of_aftermath(report: Incident) -> bool:
    """Such a line may come long after the failure."""
    return bool(_FOLLOWS.search(report.message))


def _said(text: str, asides: list[re.Pattern[str]]) -> set[str]:
    said: set[str] = set()
    for clause in map(shape, _CLAUSES.split(text)):
        for aside in asides:
            clause = aside.sub("", clause)
        said |= _words(clause)
    return said - _EMPTY


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text))


class _Known(NamedTuple):
    latest: Incident
    since: datetime | None


_Causes = dict[tuple[str, bool, tuple[str, ...]], _Known]


class Secondhand:
    """The cause may come later or in another log, so reports wait."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[Event, Incident]] = {}
        self._causes: _Causes = {}
        self._worded: _Causes = {}
        """Reports that gave a cause themselves, and so have echoes of their own."""

    def explain(self, cause: Incident) -> None:
        _remember(self._causes, cause)

    def hold(self, event: Event, report: Incident) -> list[Event]:
        """Gives the event straight back when there is no room for it."""
        if report.id in self._held:
            report = merge(self._held[report.id][1], report)
        elif len(self._held) >= MAX_HELD:
            return [event]
        self._held[report.id] = event, report
        return []

    def release(self, catalog: Catalog, loads: bool = True) -> Iterator[Event]:
        """The reports that nothing explained. Without `loads`, failures to load wait on."""
        ready = [pair for pair in self._held.values() if loads or not pair[1].stops_loading]
        unparsed = {report.file for _, report in ready if report.kind == "syntax"}
        for _, report in ready:
            if not is_echo(report, of_outage=True):
                _remember(self._worded, report)
        for event, report in ready:
            del self._held[report.id]
            if report.kind == "load" and report.file and unparsed & catalog.family(report.file):
                continue
            if not self._is_explained(report):
                yield event.but(incident=report)

    def _is_explained(self, report: Incident) -> bool:
        if any(_repeats(report, known.latest) for known in self._causes.values()):
            return True
        if not is_echo(report, of_outage=True):
            return False
        return any(_echoes(report, it) for it in (*self._causes.values(), *self._worded.values()))


def _remember(causes: _Causes, cause: Incident) -> None:
    key = cause.id, cause.stops_loading, cause.affected
    since = causes[key].since if key in causes else cause.first_seen
    keep_latest(causes, key, _Known(cause, since), MAX_CAUSES)


def _may_follow(report: Incident, cause: Incident, within: timedelta) -> bool:
    if report.file and report.file not in (cause.file, *(entry.file for entry in cause.entries)):
        return False
    return not _is_later(report.last_seen, cause.last_seen, within)


def _is_later(one: datetime | None, other: datetime | None, by: timedelta) -> bool:
    return bool(one and other and one - other > by)


def _echoes(report: Incident, known: _Known) -> bool:
    cause = known.latest
    if (report.stops_loading and not cause.stops_loading) or (report.cause and not cause.file):
        return False
    if cause.stops_loading and not (report.stops_loading or report.message):
        return False  # The code from before a failed reload still runs, and may fail by itself.
    return (
        _may_follow(report, cause, _AFTERMATH_TIME if tells_of_aftermath(report) else _TOGETHER)
        and not _is_later(known.since, report.last_seen, _TOGETHER)
        and is_echo(report, of_outage=bool(cause.cause))
    )


def _repeats(report: Incident, cause: Incident) -> bool:
    if cause.stops_loading != report.stops_loading or not _may_follow(report, cause, _TOGETHER):
        return False
    if not report.message or (report.error_type and report.error_type == cause.error_type):
        return True
    if words := shape(cause.message):
        return words in shape(report.message)
    return (cause.message or cause.summary) in report.message
