"""Judge a person's own draft."""

from collections.abc import Callable

from selffix.cases import subject_of
from selffix.catalog import Catalog
from selffix.errors import RefusedError
from selffix.records.drafts import Draft
from selffix.records.incidents import Diagnosis, Incident
from selffix.records.verdicts import Check, Finding, Verdict
from selffix.sandboxes import open_sandbox
from selffix.settings import Settings
from selffix.verify import verify
from selffix.verify.reading import as_strict_as_the_log

_MOST_INCIDENTS = 5


def check_draft(
    settings: Settings,
    catalog: Catalog,
    draft: Draft,
    found: Diagnosis,
    warn: Callable[[str], None],
) -> Verdict:
    """Of several faults in the file, the draft need mend only one."""
    try:
        subject = subject_of(catalog, draft.file, None, found.calls)
    except RefusedError as error:
        finding = Finding(rule=error.code, message=error.message, severity="reject")
        return Verdict(verdict="reject", proof=None, findings=(finding,))
    sandbox = open_sandbox(settings, warn)
    rejected: list[tuple[Incident, Verdict]] = []
    for incident in _faults(found, draft.file):
        subject = subject_of(catalog, draft.file, incident, found.calls)
        verdict = verify(subject, draft, sandbox, as_strict_as_the_log(subject, settings))
        if verdict.verdict != "reject":
            left = (_not_mended(other) for other, _ in rejected)
            return verdict.but(checks=(*verdict.checks, *left))
        rejected.append((incident, verdict))
    return rejected[0][1] if rejected else verify(subject, draft, sandbox, settings)


def _faults(found: Diagnosis, file: str) -> list[Incident]:
    own = [
        incident for incident in found.incidents if incident.file == file and incident.repairable
    ]
    return sorted(own, key=lambda incident: -incident.count)[:_MOST_INCIDENTS]


def _not_mended(incident: Incident) -> Check:
    return Check(name="another fault", result="failed", detail=f"not mended: {incident.summary}")
