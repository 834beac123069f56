"""Turn records into the JSON that scripts depend on. Its names are never changed or removed.

Text from logs is masked. `content`, `diff` and `test` hold the real bytes.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from selffix.core.captured_text import code_at, variables
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Turn
from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Example, Verdict
from selffix.core.settings import Settings
from selffix.core.wording import Json, cause, stamp
from selffix.skills.catalog import Catalog
from selffix.skills.redact import texts_of

if TYPE_CHECKING:
    from selffix.core.records.proposals import Proposal
    from selffix.core.records.tickets import Ticket, TrailEntry
    from selffix.detect.scan import ScanResult

_VALUE_CHARS = 2000


class PublicJson:
    """Writes records as public JSON, masking the secrets that it has met in any of them."""

    def __init__(self, settings: Settings) -> None:
        self._masker = Masker(settings)
        self.mask = self._masker.mask
        self._settings = settings

    def incident(self, incident: Incident) -> Json:
        """Return an incident's JSON."""
        self._learn_secrets_of(incident.file, incident)
        evidence = [self.mask(text) for text in incident.evidence]
        names = {"id", "skill", "file", "kind", "count", "repairable", "line", "function"}
        return incident.model_dump(mode="json", include={*names, "first_seen", "last_seen"}) | {
            "summary": self.mask(incident.summary),
            "advice": incident.advice and self.mask(incident.advice),
            "evidence": evidence,
            "reported_by": incident.report and incident.report.by,
            "values": self._values(incident),
            "severity": incident.severity,
            "persistence": incident.persistence,
            "affected": list(incident.affected),
            "correlation_id": incident.correlation_id and self.mask(incident.correlation_id),
        }

    def _values(self, incident: Incident) -> list[Json]:
        """The frames of its latest capture, outermost first."""
        return [
            {
                **frame.model_dump(include={"file", "function", "line"}),
                "code": self.mask(code_at(incident, frame)),
                "variables": {
                    name: self.mask(text)
                    for name, text in variables(capture, frame, _VALUE_CHARS).items()
                },
            }
            for capture in incident.captures[-1:]
            for frame in capture.frames
        ]

    def ticket(self, ticket: "Ticket") -> Json:
        """Return the JSON of a stored incident, with its state."""
        shown = self.incident(ticket.incident)  # First, as it learns the secrets.
        stop = ticket.stop if ticket.state == "stuck" else None
        standing = {
            "state": ticket.state,
            "note": self.mask(ticket.full_note),
            "edited_since": ticket.edited,
            "recovering": ticket.recovering,
            "stop": stop and {"reason": stop.reason, "words": self.mask(stop.words)},
        }
        return (
            shown
            | standing
            | {"change": self._change(ticket), "dismissal": self._dismissal(ticket)}
        )

    def verdict(self, verdict: Verdict) -> Json:
        """Return the JSON of what the gate and the sandbox found."""
        for file in {verdict.file, *(finding.file for finding in verdict.findings)}:
            self._learn_secrets_of(file)
        test = verdict.test
        self._masker.learn([test.text] if test else [])
        return {
            "verdict": verdict.verdict,
            "proof": verdict.proof,
            "findings": [
                {
                    "rule": f.rule,
                    "message": self.mask(f.message),
                    "severity": f.severity,
                    "line": f.line,
                    "file": f.file,
                }
                for f in verdict.findings
            ],
            "checks": [
                {"name": check.name, "result": check.result, "detail": self.mask(check.detail)}
                for check in verdict.checks
            ],
            "invariants": [
                it.model_dump() | {"detail": self.mask(it.detail)} for it in verdict.invariants
            ],
            "failing_input": self._example(verdict.failing_input),
            "counterexample": self._example(verdict.counterexample),
            "test": test and test.text,
            "test_by": test and test.by,
            "values_from": _values_from(verdict),
            "cases": [
                dict(case)
                | {it: self.mask(getattr(case, it)) for it in ("name", "before", "after")}
                for case in verdict.cases
            ],
            "lines_not_run": {file: list(it) for file, it in verdict.lines_not_run.items() if it},
        }

    def transcript(self, turns: Iterable[Turn]) -> list[Json]:
        """Return an investigation's JSON. Ask for its proposal's or incident's first."""
        return [
            {"by": it.by, "tool": self.mask(it.tool), "text": self.mask(it.text)} for it in turns
        ]

    def proposal(self, proposal: "Proposal") -> Json:
        """Return a proposal's JSON, with its verdict and diff."""
        fix = proposal.fix
        self._masker.learn(texts_of(fix.originals, fix.incident.inputs, fix))
        for file in {fix.blamed, *fix.files}:
            self._learn_secrets_of(file, fix.incident)
        return {
            "id": proposal.id,
            "incident": fix.incident.id,
            "skill": fix.incident.skill,
            "summary": self.mask(fix.incident.summary),
            "file": fix.file,
            "base_sha256": fix.edits[0].base_sha256,
            "state": proposal.state,
            "note": self.mask(proposal.note),
            "confirmed_by": proposal.journal.confirmed_by,
            "source": fix.source,
            "agent": fix.agent and self.mask(fix.agent),
            "explanation": self.mask(fix.explanation),
            "cause": self.mask(cause(fix)),
            **self.verdict(fix.verdict),
            "values_from": _values_from(fix.verdict, logged=bool(fix.incident.inputs)),
            "spent": fix.spent.model_dump(),
            **proposal.model_dump(mode="json", include={"created"}),
            "content": fix.content,
            "edits": [
                {"file": it.file, "base_sha256": it.base_sha256, "content": it.content}
                for it in fix.edits
            ],
            "diff": fix.diff,
        }

    def skill(self, result: "ScanResult") -> Json:
        """Return the JSON of one scanned skill."""
        for file in {found.file for found in result.found}:
            self._learn_secrets_of(file)
        problems = [
            found.problem.model_dump(include={"line", "code"})
            | {
                "file": found.file,
                "message": self.mask(found.problem.message),
                "severity": found.severity,
            }
            for found in result.found
        ]
        return result.skill.model_dump(include={"name", "file"}) | {
            "ok": result.ok,
            "problems": problems,
        }

    def entry(self, entry: "TrailEntry", ticket: "Ticket | None" = None) -> Json:
        """Return a trail entry's JSON. Its `ticket`'s inputs may show a word to be a secret."""
        self._learn_secrets_of(entry.file, ticket.incident if ticket else None)
        return entry.model_dump(mode="json", exclude={"id"}) | {
            "detail": self.mask(entry.detail),
            "correlation_id": entry.correlation_id and self.mask(entry.correlation_id),
        }

    def _change(self, ticket: "Ticket") -> Json | None:
        if (change := ticket.change) is None:
            return None
        return {
            "file": change.file,
            "time": stamp(int(change.made)),
            "description": self.mask(change.description),
            "revertible": change.kept,
        }

    def _dismissal(self, ticket: "Ticket") -> Json | None:
        if (it := ticket.dismissal) is None:
            return None
        return {"by": it.by, "reason": self.mask(it.reason), "until": it.until and stamp(it.until)}

    def _example(self, example: Example | None) -> Json | None:
        return {name: self.mask(text) for name, text in example} if example else None

    def _learn_secrets_of(self, file: str | None, incident: Incident | None = None) -> None:
        """Learn the secrets in the source and the failing calls, to mask them in logs too."""
        calls = incident.inputs if incident else ()
        files = {file, *(call.file for call in calls)} if file else set()
        code = self._catalog.code(files) if self._settings.skills.is_dir() else {}
        self._masker.learn(texts_of(code, calls, incident))

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(self._settings)


def _values_from(verdict: Verdict, *, logged: bool = True) -> list[str]:
    """Whose values the skill ran on. In release 0.1.0, a model wrote a call that no log held."""
    owners = ["host" if logged else "model"] if verdict.failing_call else []
    authors = ("host" if it.captured else verdict.test.by for it in verdict.cases if verdict.test)
    return list(dict.fromkeys([*owners, *authors, *verdict.values_from]))
