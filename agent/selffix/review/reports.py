"""Open an incident on a person's word that a skill gives a wrong answer."""

import textwrap
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import PurePath

from pydantic import JsonValue

from selffix.core.errors import RefusedError, UnavailableError, UsageError
from selffix.core.records.base import sha256
from selffix.core.records.incidents import MOST_REPORT_CHARS, EntryPoint, Incident, Report
from selffix.core.records.tickets import Ticket
from selffix.core.text import with_unix_endings
from selffix.core.wording import printable_line, without_a_model
from selffix.review.hints import has_model
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_ticket, ticket_for
from selffix.store.workspace import Workspace

_SUMMARY_CHARS = 200


def open_report(
    workspace: Workspace,
    file: str,
    says: str,
    test: str | None,
    actor: str,
    warn: Callable[[str], None],
) -> Ticket:
    """Open an incident for a wrong answer of `file`. A `test` must be one that the file fails.

    The same words about the same file are the same incident, and may bring the test it lacked.
    """
    catalog = Catalog(workspace.settings)
    file, report = _skill_file(catalog, file), Report(by=actor, test=own_test(test))
    incident = _incident(catalog, file, _words(says), report, workspace.clock.time())
    if report.test:
        _refuse_unless_it_fails(catalog, incident, warn)
    with workspace.store.write() as tx:
        note = "" if has_model(workspace, tx) else without_a_model(incident.id)
        return _file(tx, incident, sha256(catalog.read(file)), note, actor)


def _skill_file(catalog: Catalog, given: str) -> str:
    file = PurePath(given).as_posix()
    if file not in catalog.files or not catalog.owner(file):
        cure = "give its path from there, as `selffix scan` lists it"
        raise UsageError("unknown-file", f"{given!r} is no skill's file in {catalog.root}; {cure}")
    return file


def _words(says: str) -> str:
    words = _plain(says).strip()
    if not 0 < len(words) <= MOST_REPORT_CHARS:
        raise UsageError("usage", f"say what is wrong, in 1 to {MOST_REPORT_CHARS} characters")
    return words


def own_test(text: str | None) -> str | None:
    """Return a person's test as it is run, or raise a UsageError if it is empty."""
    if text is not None and not (text := _plain(text)).strip():
        raise UsageError("bad-test", "the test is empty")
    return text


def _plain(text: str) -> str:
    return with_unix_endings(text).encode(errors="replace").decode()


def _incident(catalog: Catalog, file: str, words: str, report: Report, now: float) -> Incident:
    """The words are not its `message`, which the checks read as an error's."""
    skill, time = catalog.skill_of(file), datetime.fromtimestamp(now, UTC)
    # Cut between words: half a secret would not be masked.
    width = max(_SUMMARY_CHARS, len(words.split()[0]) + len(" ..."))
    gist = textwrap.shorten(words, width, break_on_hyphens=False, placeholder=" ...")
    return Incident(
        id=sha256(f"reported {file} {' '.join(words.split())}")[:12],
        skill=skill.name if skill else None,
        file=file,
        kind="bad-output",
        summary=f"Reported wrong: {printable_line(gist)}",
        count=1,
        repairable=True,
        entries=(EntryPoint(file=file),),
        evidence=(words,),
        first_seen=time,
        last_seen=time,
        report=report,
    )


def _refuse_unless_it_fails(
    catalog: Catalog, incident: Incident, warn: Callable[[str], None]
) -> None:
    # Here, so that a sidecar to which nobody reports does not hold them.
    from selffix.repair.sandboxes.choose import open_sandbox
    from selffix.repair.snapshot import snapshot_for_repair
    from selffix.repair.verify import try_report

    assert incident.file is not None
    sandbox = open_sandbox(catalog.settings, warn)
    if not sandbox.runs_code:
        cure = "install bubblewrap or Docker, or leave the test out"
        raise UnavailableError("no-sandbox", f"no sandbox can run the test; {cure}")
    snapshot = snapshot_for_repair(catalog, incident.file, incident)
    fails, why = try_report(snapshot, sandbox, catalog.settings)
    if not fails:
        message = f"nothing was opened, as the test does not show a wrong answer: {why}"
        raise RefusedError("test-passes" if fails is False else "bad-test", message)


def _file(tx: Transaction, new: Incident, digest: str, note: str, actor: str) -> Ticket:
    assert new.file is not None
    ticket = ticket_for(tx, new)
    incident = new if tx.tickets.get(new.id) is None else _again(ticket.incident, new)
    tx.occurrences.add(incident.id, 1)
    tx.versions.condemn(new.file, digest)
    news = incident.report != ticket.incident.report or ticket.failed_sha256 != digest
    ticket = ticket.but(incident=incident, seen_at=tx.now)
    detail = f"{incident.file}: {incident.summary}"
    if ticket.state == "proposed" or (ticket.state == "drafting" and not news):
        tx.tickets.put(ticket)
        tx.trail.add("reported", detail, actor=actor, incident=incident.id)
        return ticket
    # Neither a restart nor a quarantine is a cure for a wrong answer.
    ticket = ticket.but(escalated=("restart", "quarantine"), failed_sha256=digest, edited=False)
    how = Move.OPEN if ticket.state == "closed" else Move.REPORT
    facts: dict[str, JsonValue] = {"kind": incident.kind, "severity": incident.severity}
    ticket = ticket.but(tried=None, setbacks=0, retry_at=0)
    return move_ticket(tx, ticket, how, note, detail=detail, actor=actor, facts=facts)


def _again(known: Incident, new: Incident) -> Incident:
    """A report that comes without a test keeps the earlier one's."""
    report = new.report if new.report and new.report.test else known.report
    return new.but(count=known.count + 1, first_seen=known.first_seen, report=report)
