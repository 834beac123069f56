"""The JSON that scripts depend on. Names here are never changed or removed (see docs/cli.md).

Text from logs is masked. `content` and `diff` hold the real bytes.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

from selffix.catalog import read_text
from selffix.diff import unified_diff
from selffix.errors import UsageError
from selffix.masking import Masker
from selffix.records.incidents import Incident
from selffix.records.proposals import Proposal
from selffix.records.tickets import Ticket, TrailEntry
from selffix.records.verdicts import Example, Verdict
from selffix.settings import Settings
from selffix.wording import Json, cause, stamp

if TYPE_CHECKING:
    from selffix.scan import Report


class Public:
    def __init__(self, settings: Settings) -> None:
        self.mask = Masker(settings).mask
        self._skills = settings.skills

    def incident(self, incident: Incident) -> Json:
        self._learn_secrets_of(incident.file)
        evidence = [self.mask(text) for text in incident.evidence]
        names = {"id", "skill", "file", "kind", "count", "repairable", "line", "function"}
        return incident.model_dump(mode="json", include={*names, "first_seen", "last_seen"}) | {
            "summary": self.mask(incident.summary),
            "advice": incident.advice and self.mask(incident.advice),
            "evidence": evidence,
            "severity": incident.severity,
            "persistence": incident.persistence,
            "affected": list(incident.affected),
            "correlation_id": incident.correlation_id and self.mask(incident.correlation_id),
        }

    def ticket(self, ticket: Ticket) -> Json:
        standing = {"state": ticket.state, "note": self.mask(ticket.note)}
        return self.incident(ticket.incident) | standing | {"change": self._change(ticket)}

    def verdict(self, verdict: Verdict) -> Json:
        self._learn_secrets_of(verdict.file)
        return {
            "verdict": verdict.verdict,
            "proof": verdict.proof,
            "findings": [
                {
                    "rule": f.rule,
                    "message": self.mask(f.message),
                    "severity": f.severity,
                    "line": f.line,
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
        }

    def proposal(self, proposal: Proposal) -> Json:
        fix = proposal.fix
        self.mask(fix.original)  # So that a secret in the source is known when the log repeats it.
        return {
            "id": proposal.id,
            "incident": fix.incident.id,
            "skill": fix.incident.skill,
            "summary": self.mask(fix.incident.summary),
            "file": fix.file,
            "base_sha256": fix.hashes[fix.file],
            "state": proposal.state,
            "note": self.mask(proposal.note),
            "source": fix.source,
            "explanation": self.mask(fix.explanation),
            "cause": self.mask(cause(fix)),
            **self.verdict(fix.verdict),
            "spent": fix.spent.model_dump(),
            **proposal.model_dump(mode="json", include={"created"}),
            "content": fix.content,
            "diff": unified_diff(fix.file, fix.original, fix.content),
        }

    def skill(self, report: "Report") -> Json:
        problems = [
            found.problem.model_dump(include={"line", "code"})
            | {
                "file": found.file,
                "message": self.mask(found.problem.message),
                "severity": found.severity,
            }
            for found in report.found
        ]
        return report.skill.model_dump(include={"name", "file"}) | {
            "ok": report.ok,
            "problems": problems,
        }

    def entry(self, entry: TrailEntry) -> Json:
        return entry.model_dump(mode="json", exclude={"id"}) | {
            "detail": self.mask(entry.detail),
            "correlation_id": entry.correlation_id and self.mask(entry.correlation_id),
        }

    def _change(self, ticket: Ticket) -> Json | None:
        if (change := ticket.change) is None:
            return None
        return {
            "file": change.file,
            "time": stamp(int(change.made)),
            "description": self.mask(change.description),
            "revertible": change.kept,
        }

    def _example(self, example: Example | None) -> Json | None:
        return {name: self.mask(text) for name, text in example} if example else None

    def _learn_secrets_of(self, file: str | None) -> None:
        """A value that the source shows to be a secret is then masked where a log repeats it."""
        if file:
            with suppress(UsageError):
                self.mask(read_text(self._skills / file, file))
