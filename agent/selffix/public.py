"""The JSON that scripts depend on. Names here are never changed or removed (see docs/cli.md).

Text from logs is masked. `content` and `diff` hold the real bytes.
"""

from typing import Any

from selffix.masking import Masker
from selffix.records.incidents import Incident
from selffix.records.proposals import Proposal
from selffix.records.tickets import Ticket, TrailEntry
from selffix.records.verdicts import Verdict
from selffix.review.diff import unified_diff
from selffix.settings import Settings

Json = dict[str, Any]


class Public:
    def __init__(self, settings: Settings) -> None:
        self.mask = Masker(settings).mask

    def incident(self, incident: Incident) -> Json:
        evidence = [self.mask(text) for text in incident.evidence]
        names = {"id", "skill", "file", "kind", "count", "repairable", "line", "function"}
        return incident.model_dump(mode="json", include={*names, "first_seen", "last_seen"}) | {
            "summary": self.mask(incident.summary),
            "advice": incident.advice and self.mask(incident.advice),
            "evidence": evidence,
        }

    def ticket(self, ticket: Ticket) -> Json:
        return self.incident(ticket.incident) | {
            "state": ticket.state,
            "note": self.mask(ticket.note),
        }

    def verdict(self, verdict: Verdict) -> Json:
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
            **self.verdict(fix.verdict),
            "spent": fix.spent.model_dump(),
            "created": proposal.created and proposal.created.isoformat(),
            "content": fix.content,
            "diff": unified_diff(fix.file, fix.original, fix.content),
        }

    def entry(self, entry: TrailEntry) -> Json:
        return entry.model_dump(mode="json", exclude={"id"}) | {"detail": self.mask(entry.detail)}
