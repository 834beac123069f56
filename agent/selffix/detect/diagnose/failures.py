"""Make an incident of one failure: whose it is, of what kind, and whether to repair it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from selffix.core.logtext import tracebacks
from selffix.core.logtext.outages import CLOSED_PIPE, Cause, cause_in, is_closed_pipe, without_data
from selffix.core.logtext.tracebacks import Raised
from selffix.core.records.incidents import EntryPoint, Incident, Kind, Missing
from selffix.core.regexes import regex
from selffix.detect.diagnose import environment, fingerprint, shared_code
from selffix.detect.diagnose.locate import PathResolver, SkillFrame, entry_at, stem_of
from selffix.detect.diagnose.shared_code import changed_function
from selffix.skills.registry import FORMATS, owner_of
from selffix.skills.scripts import Crash

MAX_SUMMARY = 200
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_INLINED = ("<listcomp>", "<dictcomp>", "<setcomp>")  # Python 3.12 gives these no frame.
_DECORATORS = ("wrapper", "wrapped", "inner")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "syntax": regex(r"syntax ?error", re.IGNORECASE),
    "bad-output": regex(r"hallucinat", re.IGNORECASE),
    "rejection": regex(r"\brejected\b", re.IGNORECASE),
    "timeout": regex(r"timed out|\btimeout\b(?!=)", re.IGNORECASE),
}


def failure_in(
    text: str, files: Sequence[str] | Mapping[str, str], entry: EntryPoint | None = None
) -> Incident | None:
    """Return the incident that a traceback shows, with the id it would have in any log.

    `entry` is what was called; it takes the blame when no frame is in one of `files`. Give their
    texts too, by name, to have it traced to a shared function whose parameters changed.
    """
    paths = (
        PathResolver(list(files), text=files.get)
        if isinstance(files, Mapping)
        else PathResolver(files)
    )
    found = failures_in(text, paths, entry)
    return min(found, key=lambda incident: incident.file is None, default=None)


def failures_in(
    text: str, paths: PathResolver, named: EntryPoint | None, loading: bool = False
) -> list[Incident]:
    """Return an incident for each exception in Python's tracebacks, or else in another stack."""
    if exceptions := tracebacks.parse(text):
        return [from_exception(raised, paths, named, loading) for raised in exceptions]
    for format in FORMATS:
        is_own = named and owner_of(named.file, paths.text(named.file)) is format
        if crash := format.crash_in(text, named.file if named and is_own else None, paths):
            return [_from_crash(crash, named)]
    return []


def _from_crash(crash: Crash, named: EntryPoint | None) -> Incident:
    advice = crash.cause.advice if crash.cause else crash.advice
    advice = advice or (environment.REFUSAL if crash.kind == "rejection" else None)
    return Incident(
        id=fingerprint.of_crash(crash),
        skill=stem_of(crash.file),
        file=crash.file,
        kind=crash.kind,
        summary=_summary(f"{crash.error_type}: {crash.message}"),
        count=1,
        repairable=advice is None,
        advice=advice,
        error_type=crash.error_type,
        message=crash.message[: tracebacks.MAX_MESSAGE],
        function=crash.function,
        line=crash.line,
        source_line=crash.source_line,
        entries=(named or EntryPoint(file=crash.file),),
        while_loading=crash.kind in ("syntax", "load"),
        cause=crash.cause.name if crash.cause else None,
    )


def from_exception(
    last: Raised, paths: PathResolver, named: EntryPoint | None, loading: bool = False
) -> Incident:
    """Return the incident for an exception and the chain behind it.

    `named` is what the record says that the host was calling, or `loading`.
    """
    called, callback = (named.file, named.function) if named else (None, None)
    links = (paths.uncropped(link, called) for link in _chain(last))
    chain = [(link, paths.places(link.frames, called)) for link in links]
    outermost = next((places for _, places in chain if places), [])
    raised, places = _culprit(chain, paths)
    place = places[-1] if places else None
    file = place.file if place else called
    function = _function(places) if place else callback
    loading = loading or (bool(outermost) and _is_top_level(outermost[0], raised))
    cause = None if _is_syntax(raised, place) else environment.environmental(raised, place, paths)
    kind, advice = _classify(raised, place, cause, loading, paths)
    missing = shared_code.missing_name(raised.message, paths.files)
    id = fingerprint.of_missing_name(*missing) if missing else _id(raised, place, file, function)
    if place and (changed := changed_function(raised, place.file, paths)):
        id, file, function, place = fingerprint.of_signature(*changed), changed[0], None, None
    advice = advice or (None if file else environment.NO_SKILL)
    return Incident(
        id=fingerprint.of_environment(file, cause.name) if cause else id,
        skill=file and stem_of(file),
        file=file,
        kind=kind,
        summary=_summary(f"{raised.name}: {raised.message}"),
        count=1,
        repairable=advice is None,
        advice=advice,
        error_type=raised.name,
        message=raised.message,
        function=function,
        line=place.frame.line if place else None,
        source_line=place.frame.source if place else None,
        entries=_entries(outermost, named),
        while_loading=loading,
        cause=cause.name if cause else None,
    )


def from_words(
    message: str,
    named: EntryPoint | None,
    kind: Kind | None = None,
    advice: str | None = None,
    certain: bool = False,
) -> Incident:
    """Return the incident for a failure that has no traceback."""
    file = named.file if named else None
    said = kind or next((k for k, words in _KINDS.items() if words.search(message)), "runtime")
    loading = said in ("syntax", "load")
    outside = None if certain or said == "syntax" else cause_in(message)
    id = fingerprint.of_message(file, said, message)
    if outside:
        said, advice = "environment", outside.advice
    elif not certain and said != "syntax" and is_closed_pipe(message):
        said, advice = "environment", CLOSED_PIPE
    elif not kind and said == "timeout" and not _KINDS[said].search(without_data(message)):
        said = "runtime"
    advice = advice or (None if file else environment.NO_SKILL)
    return Incident(
        id=fingerprint.of_environment(file, outside.name) if outside else id,
        skill=file and stem_of(file),
        file=file,
        kind=said,
        summary=_summary(message),
        count=1,
        repairable=advice is None,
        advice=advice,
        message=message[: tracebacks.MAX_MESSAGE],
        function=named.function if named else None,
        entries=(named,) if named else (),
        while_loading=loading,
        cause=outside.name if outside else None,
    )


def _chain(last: Raised) -> Iterator[Raised]:
    link: Raised | None = last
    while link:
        yield link
        link = link.earlier


def _culprit(
    chain: list[tuple[Raised, list[SkillFrame]]], paths: PathResolver
) -> tuple[Raised, list[SkillFrame]]:
    """The last exception that passed through a skill, or the one it merely wraps."""
    start = next((index for index, (_, places) in enumerate(chain) if places), 0)
    raised, places = chain[start]
    for cause, cause_places in chain[start + 1 :]:
        if not raised.wraps or (places and not cause_places):
            break
        if places and environment.is_refusal(raised, places[-1], paths):
            break
        raised, places = cause, cause_places
    return raised, places


def _is_syntax(raised: Raised, place: SkillFrame | None) -> bool:
    """Not so when a skill that parses hands bad text to `eval`."""
    return raised.name in _SYNTAX_ERRORS and place is not None and place.frame.function is None


def _is_top_level(place: SkillFrame, raised: Raised) -> bool:
    return place.frame.function == "<module>" or _is_syntax(raised, place)


def _classify(
    raised: Raised,
    place: SkillFrame | None,
    cause: Cause | None,
    loading: bool,
    paths: PathResolver,
) -> tuple[Kind, str | None]:
    if _is_syntax(raised, place):
        return "syntax", None
    if cause:
        return "environment", cause.advice
    if environment.broke_pipe(raised):
        return "environment", CLOSED_PIPE
    if loading:
        return "load", None
    if environment.is_refusal(raised, place, paths):
        return "rejection", environment.REFUSAL
    return "timeout" if "Timeout" in raised.name else "runtime", None


def _id(raised: Raised, place: SkillFrame | None, file: str | None, function: str | None) -> str:
    if place and _is_syntax(raised, place):
        return fingerprint.of_syntax(place.file, place.frame.source, raised.message)
    if place and (module := environment.missing_module(raised)):
        # Whether it is misspelt or not installed depends on other files; the id must not.
        return fingerprint.of_environment(file, Missing("package", module).cause)
    if place:
        return fingerprint.of_exception(raised, place, function)
    if raised.frames and not file:
        frame = raised.frames[-1]
        return fingerprint.of_exception(raised, SkillFrame("", frame), frame.function)
    words = raised.message if raised.message or raised.frames else function or ""
    return fingerprint.of_message(file, raised.name, words)


def _function(places: list[SkillFrame]) -> str | None:
    names = (place.frame.function for place in reversed(places))
    name = next((name for name in names if name not in _INLINED), None)
    return None if name == "<module>" else name


def _entries(places: list[SkillFrame], named: EntryPoint | None) -> tuple[EntryPoint, ...]:
    if not places or (named and named.function):
        return (named,) if named else ()
    file, frame = next((p for p in places if p.frame.function not in _DECORATORS), places[0])
    entered = entry_at(file, frame.function if (frame.function or "").isidentifier() else None)
    return (named, entered) if named and named.file != file else (entered,)


def _summary(text: str) -> str:
    line = text.strip().partition("\n")[0].rstrip(": ")
    return line if len(line) <= MAX_SUMMARY else line[: MAX_SUMMARY - 3] + "..."
