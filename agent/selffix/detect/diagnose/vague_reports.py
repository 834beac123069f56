"""Tell a line that only says that something failed from one that says what went wrong."""

import re
from functools import lru_cache

from selffix.core.records.incidents import Incident
from selffix.core.regexes import regex
from selffix.detect.diagnose.fingerprint import shape

_CLAUSES = regex(r"[,;:()]|\s[-\u2013\u2014]+\s|[.!]\s")
_AFTERMATH = (
    r"retr(?:y|ies|ying|ied)|tr(?:y|ying) again|(?:giving|gave|gives) up|fall(?:ing)? ?back|will"
    r"|back(?:ing)? ?off|(?:skipp|abort|ignor|continu|restart|disabl|dropp|requeu|reschedul)ing"
    r"|returning|(?:using|sending|notifying|see|check)(?= )"
)
_FOLLOWS = regex(rf"\b(?:{_AFTERMATH}|attempts?)\b", re.IGNORECASE)
# To the end of its clause, each tells what the host did next or was doing, and not why it failed.
_ASIDE = regex(rf"(?:^|\band )(?:{_AFTERMATH})\b.*|\b(?:retrying|while|when|during|for)\b.*")
_UNABLE = regex(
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
_LABELLED_ID = regex(r"(?:[A-Za-z]+ ){0,2}[A-Za-z_]+(?: ?[:=]| #) ?(?=[\w-]*\d)[\w-]{5,}")
_SENTENCE_END = regex(r"[.!]\s|\n")
_CIRCUMSTANCE = regex(r"\b(?:from|by)\b.*")
_HOSTS_ANSWER = regex(r"\binternal server error\b.*")


def adds_no_cause(report: Incident, *, of_outage: bool = False) -> bool:
    """Whether a report says only that its skill failed.

    With `of_outage`, "could not fetch the forecast" counts as no cause either.
    """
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
    """Whether a text holds nothing but stock words about failing and retrying."""
    return not _said(text, [_ASIDE])


def tells_of_aftermath(report: Incident) -> bool:
    """Whether a report speaks of retrying or giving up, and so may come long after the failure."""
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
