"""Read signals as events: failures, successes, loads and restarts."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from traceback import extract_tb
from typing import Literal

from pydantic import JsonValue

from selffix.core.errors import UnknownLayoutError
from selffix.core.logtext import tracebacks
from selffix.core.logtext.chat import Chat, speaker_of
from selffix.core.logtext.headers import OWN_LOGGER
from selffix.core.logtext.tracebacks import OPENING
from selffix.core.records.incidents import (
    Call,
    Channel,
    EntryPoint,
    Event,
    Followed,
    Incident,
    Stale,
    Tally,
)
from selffix.core.records.signals import Signal
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.settings.hosts import FailureRule
from selffix.core.settings.profiles import host_of
from selffix.core.text import source_line
from selffix.detect.diagnose.blame import Blame
from selffix.detect.diagnose.calls import CallRecord, correlation_id, duration_ms, script_run
from selffix.detect.diagnose.chat_filter import ChatFilter
from selffix.detect.diagnose.duplicates import DuplicateFilter
from selffix.detect.diagnose.follow_ups import FollowUpFilter
from selffix.detect.diagnose.grouping import repairable_if_recurred
from selffix.detect.diagnose.instructions import incident_of
from selffix.detect.diagnose.locate import NameResolver, entry_at
from selffix.detect.diagnose.pain_words import SEVERE, VERBOSE, PainWords
from selffix.detect.diagnose.shared_code import LoadFailures
from selffix.hosts.hooks.base import hook_of
from selffix.skills.catalog import Catalog
from selffix.skills.missing_files import as_callers_fault

MAX_WORDS = 2000
"""How much of a record, traceback aside, the patterns see."""
MAX_EVIDENCE = 6000
_ABOUT_AN_ERROR = regex(r"(?i)err|fail|exception|traceback|ignor|could not|cannot|unable")
_MASKED_CODE = regex(
    r'File "(?P<path>[^"\n]+)", line (?P<line>\d{1,9}).*\n    (?P<code>.{0,300}\(masked\).{0,300})'
)

Activity = Literal["success", "loaded", "started"]


class Diagnoser:
    """Turns one host's log records into events, remembering context between readings.

    Assign `catalog` to make it see the skills folder anew.
    """

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._host = host = host_of(settings)
        self._hook = hook_of(host)
        self._chat = Chat(host.framing.chat)
        self._chat_filter = ChatFilter(self._chat)
        self._words = PainWords(settings.pain.words)
        self._ignored = [re.compile(pattern, re.IGNORECASE) for pattern in settings.pain.ignore]
        own = [
            FailureRule(pattern=re.compile(pattern, re.IGNORECASE))
            for pattern in settings.pain.patterns
        ]
        self._rules = [*own, *host.pain]
        self._activity: list[tuple[Activity, re.Pattern[str]]] = []
        self._activity += [("success", pattern) for pattern in host.success]
        self._activity += [("started", pattern) for pattern in host.started]
        self._activity += [("loaded", pattern) for pattern in host.loaded]
        self._duplicates = DuplicateFilter()
        self._follow_ups = FollowUpFilter()
        self._load_failures = LoadFailures()
        self._recurrences = settings.pain.rejections
        self._skipped: dict[str, str] = {}
        """By log: why a record of the latest reading was passed over."""
        self.catalog = catalog

    @property
    def catalog(self) -> Catalog:
        """The skills folder in which failures are located."""
        return self._names.catalog

    @catalog.setter
    def catalog(self, catalog: Catalog) -> None:
        self._hook.see(catalog)
        self._names = NameResolver(self._host, self._hook, catalog)
        self._blame = Blame(self._names, self._recurrences)

    def read(self, signals: Iterable[Signal]) -> Iterator[Event]:
        """Yield the events in the order of their records.

        Failures that are only reported second-hand come late, as a traceback may yet explain them.
        """
        self._skipped = {}
        for signal in signals:
            try:
                yield from () if _is_ours(signal) else self._read(signal)
            except Exception as error:  # noqa: BLE001 (the record would be met again for ever)
                self._skip(signal, error)
        yield from self._release()

    def recall(self, earlier: Callable[[], Iterable[Signal]]) -> None:
        """Take in a log's `earlier` records, if later ones may need them. They give no events."""
        for signal in earlier() if self._hook.joins_records else ():
            with suppress(Exception):  # It was told of when the record was new.
                list(self._hook.restate(signal))

    def entry_of(self, skill: str, function: str | None) -> EntryPoint | None:
        """Return what a call record names, if that is in the skills folder."""
        found = self._names.skill(skill)
        return entry_at(found.file, function) if found else None

    def not_understood(self) -> dict[str, UnknownLayoutError]:
        """Return the logs whose latest records are in an unknown layout, or could not be read."""
        causes = self._hook.not_understood() | self._skipped
        return {log: UnknownLayoutError(log, cause) for log, cause in causes.items()}

    def _read(self, record: Signal) -> Iterator[Event]:
        for signal in self._hook.restate(record):
            self._chat_filter.see(signal)
            for event in self._events(signal, CallRecord.of(signal)):
                if event.kind in ("loaded", "started"):
                    # A failure of the old code must not look like one of the new.
                    yield from self._release(loads=False)
                if event.kind == "loaded" and event.entry:
                    self._load_failures.forget(event.entry.file)
                yield event

    def _skip(self, signal: Signal, error: Exception) -> None:
        """The error's message may quote the conversation, so only its type and place are told."""
        frame = extract_tb(error.__traceback__)[-1]
        bug = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        self._skipped[signal.log] = f"a record was skipped for a bug in selffix ({bug})"

    def _release(self, loads: bool = True) -> Iterator[Event]:
        for event, report in self._follow_ups.release():
            yield from self._duplicates.hold(event, report)
        yield from self._duplicates.release(self.catalog, loads)

    def _events(self, signal: Signal, record: CallRecord | None) -> list[Event]:
        if isinstance(signal.run, Stale):
            incident = incident_of(signal.run, self.catalog)
            return self._failures(signal, [incident], "calls", incident.evidence[0])
        if isinstance(signal.run, Followed):
            return [_event("followed", signal).but(followed=signal.run)]
        if record is None:
            return self._read_text(signal)
        if record.capture:
            return self._read_capture(signal, record)
        return self._read_call(signal, record, "calls")

    def _read_capture(self, signal: Signal, record: CallRecord) -> list[Event]:
        known = record.capture.model_dump(include={"sha256", "is_mild"}) if record.capture else {}
        error = record.error and _MASKED_CODE.sub(self._real_code, record.error)
        events = self._read_call(signal, record.but(error=error), "captures")
        return [
            it.but(incident=it.incident and _times(it.incident, record.count), **known)
            if (it.log, it.position) == (signal.log, signal.position)
            else it
            for it in events
        ]

    def _real_code(self, frame: re.Match[str]) -> str:
        """A line of code is part of its fault's id, so a secret in it must not change that."""
        file = self._names.paths.file_at(frame["path"])
        line = source_line((file and self.catalog.text(file)) or "", int(frame["line"]))
        fits = re.fullmatch(".+".join(map(re.escape, frame["code"].split("(masked)"))), line)
        return frame[0].replace(frame["code"], line) if fits else frame[0]

    def _read_call(self, signal: Signal, record: CallRecord, channel: Channel) -> list[Event]:
        exact = record.capture and record.skill in self.catalog.files
        entry = (entry_at if exact else self.entry_of)(record.skill, record.function)
        call = record.call(entry.file) if entry else None
        if call and (run := script_run(signal)):
            call = call.but(folder=run.folder, stdin=run.stdin)
        loading = record.function is None
        if not record.error and loading:
            return [_event("loaded", signal, entry)] if entry else []
        if not record.error:
            return [_event("success", signal, entry, call)] if entry else []
        incidents = self._blame.for_traceback(record.error, entry, loading) or [
            self._blame.for_words(record.error[:MAX_WORDS], entry, "load" if loading else None)
        ]
        given = None if record.capture else _arguments(signal, call)
        incidents = [as_callers_fault(it, given, self.catalog) for it in incidents]
        return self._failures(signal, incidents, channel, record.error, call)

    def _read_text(self, signal: Signal) -> list[Event]:
        text = self._hosts_words(signal)
        words, traceback = tracebacks.split(self._hook.unfold(text))
        words = _first_words(words).strip()
        if traceback and self._counts(signal, words, traceback) and not self._misleads(signal):
            incidents = self._in_traceback(signal, words, traceback)
            if incidents:
                call = self._logged_call(signal, incidents[0])
                given = _arguments(signal, call)
                incidents = [as_callers_fault(it, given, self.catalog) for it in incidents]
                return self._failures(signal, incidents, "text", signal.text, call)
            words = words or text[:MAX_WORDS]
        if any(pattern.search(words) for pattern in self._host.echo):
            return []
        if ruled := self._ruled(words):
            return self._by_rule(signal, *ruled)
        if signal.level not in SEVERE and (events := self._activities(signal, words)):
            return events
        return self._by_words(signal, words)

    def _hosts_words(self, signal: Signal) -> str:
        """The text less any chat. A failure rule that starts before the chat knows better, and
        a skill that says nothing but a traceback has crashed.
        """
        text = self._chat.removed_from(signal).text
        if text != signal.text and signal.text.startswith(text):
            speaker, said = speaker_of(text), signal.text[len(text) :].lstrip()
            if speaker and said.startswith(OPENING) and self._names.skill(speaker):
                return signal.text
            ruled = self._ruled(signal.text[:MAX_WORDS])
            return signal.text if ruled and ruled[1].start() < len(text) else text
        return text

    def _logged_call(self, signal: Signal, incident: Incident) -> Call | None:
        call = self._hook.failed_call(signal.text, incident, self.catalog)
        return call and call.but(error=_clipped(signal.text))

    def _counts(self, signal: Signal, words: str, traceback: str) -> bool:
        """A debug record's own traceback is no failure, but a crash on stderr may follow one."""
        if signal.level not in VERBOSE:
            return True
        announced = words.endswith(":") or _ABOUT_AN_ERROR.search(words)
        return not announced and any(it.ends_program for it in tracebacks.parse(traceback))

    def _misleads(self, signal: Signal) -> bool:
        return any(pattern.search(signal.text) for pattern in self._host.misleading)

    def _in_traceback(self, signal: Signal, words: str, traceback: str) -> list[Incident]:
        ruled = self._ruled(words)
        entries = self._names.entries(ruled[1]) if ruled else []
        named = entries[0] if entries else self._named_in(signal, words)
        return self._blame.for_traceback(traceback, named, bool(ruled and ruled[0].kind == "load"))

    def _ruled(self, words: str) -> tuple[FailureRule, re.Match[str]] | None:
        for rule in self._rules:
            if match := rule.pattern.search(words):
                return rule, match
        return None

    def _by_rule(self, signal: Signal, rule: FailureRule, match: re.Match[str]) -> list[Event]:
        entries: list[EntryPoint | None] = [*self._names.entries(match)]
        if not entries and not match.groupdict():
            entries = [
                self._named_in(signal, match.string) or self._names.logging_as(signal.logger)
            ]
        incidents = [self._blame.for_rule(rule, match, entry) for entry in entries or [None]]
        channel: Channel = "secondhand" if rule.secondhand else "text"
        run = script_run(signal) if rule.kind == "runtime" else None
        call = run and run.but(error=_clipped(signal.text))
        return self._failures(signal, incidents, channel, signal.text, call)

    def _activities(self, signal: Signal, words: str) -> list[Event]:
        for kind, pattern in self._activity:
            if match := pattern.search(words):
                if kind == "started":
                    return [_event(kind, signal)]
                if entries := self._names.entries(match):
                    return [_event(kind, signal, entry) for entry in entries]
        return []

    def _by_words(self, signal: Signal, words: str) -> list[Event]:
        if (
            not words
            or signal.level in VERBOSE
            or not self._words.suggest_failure(words, signal.level)
        ):
            return []
        named = self._named_in(signal, words)
        if not named and self._words.needs_skill(words, signal.level):
            return []
        incident = self._blame.for_words(words, named or self._names.logging_as(signal.logger))
        return self._failures(signal, [incident], "secondhand", signal.text)

    def _named_in(self, signal: Signal, words: str) -> EntryPoint | None:
        field = signal.fields and signal.fields.get("skill")
        named = self._names.skill(field) if isinstance(field, str) else None
        return named or self._names.mentioned(words)

    def _failures(
        self,
        signal: Signal,
        incidents: list[Incident],
        channel: Channel,
        evidence: str,
        call: Call | None = None,
    ) -> list[Event]:
        if any(pattern.search(evidence) for pattern in self._ignored):
            return []
        events = []
        for incident in incidents:
            if channel not in ("calls", "captures") and not self._chat_filter.accepts(
                signal, incident
            ):
                continue
            root = self._load_failures.root_of(incident, self.catalog)
            seen = _occurrence(root, signal, channel, evidence, call)
            if notes := self._blame.notes_on(root):
                seen = seen.but(evidence=(*seen.evidence, *notes))
            event = _event("failure", signal, next(iter(seen.entries), None), call, seen)
            if seen.kind == "warning":  # It explains no failure, and repeats none.
                events += [event] * bool(seen.file)
                continue
            if channel == "secondhand":
                unrelated = self._follow_ups.see_report(signal, event, seen)
            else:
                unrelated = self._follow_ups.see_crash(signal, seen)
                self._duplicates.see_cause(seen)
                events.append(event)
            for report in unrelated:
                events += self._duplicates.hold(*report)
        return events


def _is_ours(signal: Signal) -> bool:
    """selffix's own lines quote failures, and may share a journal with the host's."""
    return signal.logger == OWN_LOGGER or signal.text.startswith(f"{OWN_LOGGER}: ")


def _arguments(signal: Signal, call: Call | None) -> JsonValue:
    """What a failed call was given, as far as its record shows."""
    return [[*call.args], call.kwargs] if call else (signal.fields or {}).get("argv")


def _occurrence(
    incident: Incident, signal: Signal, channel: Channel, evidence: str, call: Call | None
) -> Incident:
    span = (signal.position, signal.position)
    return incident.but(
        evidence=(_clipped(evidence),),
        inputs=(call,) if call else (),
        correlation_id=correlation_id(signal),
        first_seen=signal.time,
        last_seen=signal.time,
        tallies=(Tally(channel=channel, log=signal.log, span=span, first_seen=signal.time),),
    )


def _times(incident: Incident, count: int) -> Incident:
    tallies = tuple(it.but(count=count) for it in incident.tallies)
    return repairable_if_recurred(incident.but(count=count, tallies=tallies))


def _first_words(text: str) -> str:
    """Not cut within a word, which could make `error` of `errors=0`."""
    if len(text) <= MAX_WORDS:
        return text
    return text[:MAX_WORDS].rpartition(" ")[0] or text[:MAX_WORDS]


def _clipped(text: str) -> str:
    """A traceback ends in what matters most."""
    if len(text) <= MAX_EVIDENCE:
        return text
    head = MAX_EVIDENCE // 4
    return f"{text[:head]}\n[...]\n{text[head - MAX_EVIDENCE :]}"


def _event(
    kind: Activity | Literal["failure", "followed"],
    signal: Signal,
    entry: EntryPoint | None = None,
    call: Call | None = None,
    incident: Incident | None = None,
) -> Event:
    return Event(
        kind=kind,
        entry=entry,
        call=call,
        incident=incident,
        log=signal.log,
        position=signal.position,
        time=signal.time,
        duration_ms=duration_ms(signal),
        run=script_run(signal),
    )
