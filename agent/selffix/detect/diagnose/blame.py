"""Turn what a record says of a failure into incidents, each tied to the skill at fault."""

import re
from functools import lru_cache

from selffix.core.logtext import tracebacks
from selffix.core.records.incidents import EntryPoint, Incident, Kind
from selffix.core.regexes import regex
from selffix.core.settings.hosts import FailureRule
from selffix.core.text import source_line
from selffix.detect.diagnose import environment, fingerprint
from selffix.detect.diagnose.failures import failures_in, from_exception, from_words
from selffix.detect.diagnose.grouping import repairable_if_recurred
from selffix.detect.diagnose.locate import NameResolver
from selffix.detect.diagnose.shared_code import at_shared_module
from selffix.detect.diagnose.shared_data import other_readers
from selffix.detect.diagnose.vague_reports import gives_no_cause
from selffix.skills.registry import format_of

ONLY_WARNS = (
    "The host only warns of this, so nothing is drafted unasked. Update the skill, or ask for a"
    " fix with `selffix retry`."
)
# A call that is under way as its host stops gets these. So does a skill's own slip, but each time.
_AT_SHUTDOWN = regex(
    r"RuntimeError: (?:Session is closed|Event loop is closed|cannot schedule new futures after"
    r"|Cannot send a request, as the client has been closed)"
)


class Blame:
    """Makes incidents of tracebacks, plain words and matched rules, for one catalog."""

    def __init__(self, names: NameResolver, recurrences: int) -> None:
        self.names = names
        self._recurrences = recurrences
        # A storm repeats one traceback, which is then read once.
        self.for_traceback = lru_cache(maxsize=128)(self._for_traceback)
        self._readers: dict[str, str | None] = {}

    def notes_on(self, incident: Incident) -> tuple[str, ...]:
        """Return what the skills folder adds to a failure's evidence."""
        if not incident.source_line:
            return ()
        if incident.id not in self._readers:
            self._readers[incident.id] = other_readers(incident, self.names.catalog)
        return tuple(filter(None, [self._readers[incident.id]]))

    def _for_traceback(self, text: str, named: EntryPoint | None, loading: bool) -> list[Incident]:
        found = failures_in(self.names.uncopied(text), self.names.paths, named, loading)
        distinct = map(self._named, {i.id: i for i in found}.values())
        return [
            self._awaiting_more(it) if it.repairable and _AT_SHUTDOWN.match(it.summary) else it
            for it in distinct
        ]

    def for_words(
        self,
        text: str,
        named: EntryPoint | None,
        kind: Kind | None = None,
        advice: str | None = None,
    ) -> Incident:
        """Return the incident for a failure that has no traceback."""
        ending = re.search(r"(?:^|: )([\w.]+(?:Error|Exception|Timeout)(?::.*|$))", text)
        raised = tracebacks.parse_line(ending[1]) if ending and kind in (None, "load") else None
        if not raised and (missing := re.search(r"No module named '[\w.]+'$", text)):
            raised = tracebacks.Raised("ModuleNotFoundError", missing[0])
        if raised and raised.name != "SyntaxError" and not advice:
            return self._named(from_exception(raised, self.names.paths, named, kind == "load"))
        return self._named(from_words(text, named, kind, advice))

    def for_rule(
        self, rule: FailureRule, match: re.Match[str], named: EntryPoint | None
    ) -> Incident:
        """Return the incident for a record that one of the host's failure rules matched."""
        groups = match.groupdict()
        if rule.secondhand and not groups.get("message"):
            return self._without_cause(rule, match.string, named)
        message = (groups.get("message") or "").lstrip(",;:- ")
        if not message or (rule.secondhand and _is_afterthought(groups["message"])):
            message = match.string
        if rule.kind == "warning":
            return self._warning(message, named, groups, rule.advice)
        if rule.certain:
            incident = self._named(from_words(message, named, rule.kind, rule.advice, certain=True))
        else:
            incident = self.for_words(message, named, rule.kind, rule.advice)
        if rule.recurring and incident.repairable:
            incident = self._awaiting_more(incident)
        line = groups.get("line") or ""
        return self._at_line(incident, int(line)) if line.isdecimal() else incident

    def _warning(
        self, message: str, named: EntryPoint | None, groups: dict[str, str], advice: str | None
    ) -> Incident:
        """Two warnings about one line are one incident, as one change answers both."""
        incident = from_words(message, named, "warning", advice or ONLY_WARNS, certain=True)
        if named and (number := groups.get("line") or "").isdecimal():
            source = groups.get("source") or self._source(named.file, int(number))
            id = fingerprint.of_warning(named.file, source or number)
            incident = incident.but(id=id, line=int(number), source_line=source or None)
        return self._named(incident)

    def _awaiting_more(self, incident: Incident) -> Incident:
        times = self._recurrences
        advice = environment.NOT_YET.format(times)
        return repairable_if_recurred(
            incident.but(repairable=False, advice=advice, repairable_at=times)
        )

    def _without_cause(self, rule: FailureRule, text: str, named: EntryPoint | None) -> Incident:
        if named:  # The line may list other skills too, which must not change this one's id.
            verb = "did not load" if rule.kind == "load" else "failed"
            text = f"{self.names.skill_name(named.file)} {verb}"
        incident = self.for_words(text, named, rule.kind, rule.advice)
        return incident.but(message="")

    def _at_line(self, incident: Incident, line: int) -> Incident:
        """A syntax error takes its line from the file, so as to get its traceback's id."""
        update: dict[str, object] = {"line": line}
        if incident.file and incident.kind == "syntax":
            source = self._source(incident.file, line)
            update["id"] = fingerprint.of_syntax(incident.file, source, incident.message)
        return incident.but(**update)

    def _named(self, incident: Incident) -> Incident:
        incident = at_shared_module(incident, self.names.catalog, self.names.paths.files)
        if incident.file is None:
            return incident
        function = incident.function or self._function_around(incident.file, incident)
        skill = self.names.skill_name(incident.file)
        if (skill, function) == (incident.skill, incident.function):
            return incident
        return incident.but(skill=skill, function=function)

    def _function_around(self, file: str, incident: Incident) -> str | None:
        """For a host that prints a line without its function, while that line is still there."""
        line = incident.line
        if (
            not line
            or incident.kind == "syntax"
            or self._source(file, line) != incident.source_line
        ):
            return None
        text = self.names.catalog.text(file) or ""
        outline = format_of(file, text).outline(file, text)
        around = [it for it in outline.definitions if it.kind == "function" and it.holds(line)]
        return around[-1].short_name if around else None

    def _source(self, file: str, line: int) -> str:
        return source_line(self.names.catalog.text(file) or "", line)


def _is_afterthought(message: str) -> bool:
    """As in "failed, retrying", where the rest of the line would make no summary."""
    return message.startswith((",", ";", "(")) and gives_no_cause(message)
