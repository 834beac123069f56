"""Check a person's own draft with the gate and the sandbox, for `selffix check`."""

from collections.abc import Callable
from typing import get_args

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Diagnosis, Incident
from selffix.core.records.verdicts import UNPROVEN, Check, Finding, Ruling, Verdict
from selffix.core.settings import Settings
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.snapshot import snapshot_of
from selffix.repair.verify import verify
from selffix.repair.verify.static_problems import as_strict_as_the_log
from selffix.skills.catalog import Catalog

_MOST_INCIDENTS = 5


def check_draft(
    settings: Settings,
    catalog: Catalog,
    draft: Draft,
    found: Diagnosis,
    warn: Callable[[str], None],
) -> Verdict:
    """Verify a draft against the faults found in its file. It need mend only one of them."""
    try:
        snapshot = snapshot_of(catalog, draft.file, None, found.calls)
    except RefusedError as error:
        finding = Finding(rule=error.code, message=error.message, severity="reject")
        return Verdict(verdict="reject", proof=None, findings=(finding,))
    sandbox = open_sandbox(settings, warn)
    verdicts: list[tuple[str, Verdict]] = []
    for incident in _faults(found, draft.file):
        snapshot = snapshot_of(catalog, draft.file, incident, found.calls)
        strictness = as_strict_as_the_log(snapshot, settings)
        verdicts.append((incident.summary, verify(snapshot, draft, sandbox, strictness)))
    return _overall(verdicts) if verdicts else verify(snapshot, draft, sandbox, settings)


def _overall(verdicts: list[tuple[str, Verdict]]) -> Verdict:
    """The harshest counts, leaving out those that only say that their fault was not mended."""
    proven = any(it.verdict != "reject" and not it.unproven for _, it in verdicts)
    left = [summary for summary, verdict in verdicts if _only_unmended(verdict, proven)]
    others = [verdict for _, verdict in verdicts if not _only_unmended(verdict, proven)]
    if not others:
        return verdicts[0][1]
    harshest = max(others, key=lambda verdict: get_args(Ruling).index(verdict.verdict))
    notes = (Check(name="another fault", result="failed", detail=f"not mended: {s}") for s in left)
    return harshest.but(checks=(*harshest.checks, *notes))


def _only_unmended(verdict: Verdict, another_proven: bool) -> bool:
    rules = {finding.rule for finding in verdict.findings}
    if verdict.verdict == "reject":
        return rules == {"still-fails"}
    return another_proven and rules == {UNPROVEN}


def _faults(found: Diagnosis, file: str) -> list[Incident]:
    own = [it for it in found.incidents if it.file == file and it.repairable]
    return sorted(own, key=lambda incident: -incident.count)[:_MOST_INCIDENTS]
