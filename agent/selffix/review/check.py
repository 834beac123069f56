"""Check a person's own draft with the gate and the sandbox, for `check` and `propose`."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple, get_args
from unicodedata import normalize

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.verdicts import (
    UNPROVEN,
    Check,
    Finding,
    Reproduction,
    Ruling,
    Snapshot,
    Verdict,
)
from selffix.core.settings import Settings
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.snapshot import snapshot_of
from selffix.repair.verify import verify
from selffix.repair.verify.static_problems import as_strict_as_the_log
from selffix.review.diffs import patched
from selffix.review.reports import own_test
from selffix.skills.catalog import Catalog

_MOST_INCIDENTS = 5


class Checked(NamedTuple):
    """A verdict, and the snapshot with the incident that it was reached on."""

    snapshot: Snapshot | None
    """None if the draft was rejected before one could be taken."""
    verdict: Verdict


def own_draft(catalog: Catalog, text: str, file: str | None, test: str | None) -> Draft:
    """Build a person's draft from the whole of `file` or, without one, from a unified diff."""
    test = own_test(test)
    changes = patched(catalog, text) if file is None else {PurePath(file).as_posix(): text}
    changes = {_as_listed(catalog, name): content for name, content in changes.items()}
    given = Reproduction(text=test, by="person") if test else None
    return Draft(file="", content="", source="person", test=given).with_changes(changes)


def _as_listed(catalog: Catalog, file: str) -> str:
    """A Mac opens a file in any case and Unicode form, but rules and the sandbox go by its name."""
    if file in catalog.files:
        return file
    twins = [it for it in catalog.files if _folded(it) == _folded(file)]
    return twins[0] if len(twins) == 1 else file


def _folded(name: str) -> str:
    return normalize("NFD", name).casefold()


def faults_for(catalog: Catalog, draft: Draft, incidents: Iterable[Incident]) -> list[Incident]:
    """Return the commonest faults in the draft's files, or else in the files that use them.

    A test or a capture can also show a failure that selffix would not repair unasked, such as a
    skill's own `raise`.
    """
    changed, own, near = draft.changes.keys(), list[Incident](), list[Incident]()
    for incident in sorted(incidents, key=lambda incident: -incident.count):
        provable = draft.test or incident.captures
        if incident.file and (
            incident.repairable or (provable and incident.error_type) or incident.stale
        ):
            if incident.file in changed:
                own.append(incident)
            elif catalog.reach(incident.file) & changed:
                near.append(incident)
    found = own or near
    return ([it for it in found if it.repairable] or found)[:_MOST_INCIDENTS]


def check_draft(
    settings: Settings,
    catalog: Catalog,
    draft: Draft,
    faults: Sequence[Incident],
    calls: Sequence[Call],
    warn: Callable[[str], None],
) -> Checked:
    """Verify a draft against these faults and good calls. It need mend only one of the faults."""
    try:
        snapshots = [
            snapshot_of(catalog, it.file or draft.file, it, calls, draft.changes) for it in faults
        ] or [snapshot_of(catalog, draft.file, None, calls, draft.changes)]
    except RefusedError as error:
        finding = Finding(rule=error.code, message=error.message, severity="reject")
        return Checked(None, Verdict(verdict="reject", proof=None, findings=(finding,)))
    sandbox = open_sandbox(settings, warn)
    return _overall(
        [(it, verify(it, draft, sandbox, as_strict_as_the_log(it, settings))) for it in snapshots]
    )


def _overall(verdicts: list[tuple[Snapshot, Verdict]]) -> Checked:
    """The harshest counts, leaving out those that only say that their fault was not mended."""
    proven = any(it.verdict != "reject" and not it.unproven for _, it in verdicts)
    left = [it.incident for it, verdict in verdicts if _only_unmended(verdict, proven)]
    others = [(it, verdict) for it, verdict in verdicts if not _only_unmended(verdict, proven)]
    if not others:
        return Checked(*verdicts[0])
    snapshot, harshest = max(others, key=lambda it: get_args(Ruling).index(it[1].verdict))
    notes = (
        Check(name="another fault", result="failed", detail=f"not mended: {incident.summary}")
        for incident in filter(None, left)
    )
    return Checked(snapshot, harshest.but(checks=(*harshest.checks, *notes)))


def _only_unmended(verdict: Verdict, another_proven: bool) -> bool:
    rules = {finding.rule for finding in verdict.findings}
    if verdict.verdict == "reject":
        return rules == {"still-fails"}
    return another_proven and rules == {UNPROVEN}
