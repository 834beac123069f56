"""`selffix bundle`: pack an incident for another machine."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from selffix.cli.commands.diagnose import diagnosis_of
from selffix.cli.commands.export import Output
from selffix.cli.options import JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.terminal import say
from selffix.core.errors import UsageError

if TYPE_CHECKING:
    from selffix.core.records.incidents import Call, Incident
    from selffix.core.records.verdicts import Reproduction
    from selffix.core.settings import Settings
    from selffix.store.transaction import Transaction

Found = list[tuple["Incident", dict[str, str], "Reproduction | None"]]
"""Incidents, each with the texts that failed if a fix may have changed them, and with its test."""


@with_settings("log")
def bundle(
    settings: "Settings",
    id: Annotated[str, Argument(metavar="ID", help="An incident's or a proposal's id.")],
    output: Output = None,
    json: JsonFlag = False,
) -> None:
    """Write an incident as one masked file that `selffix replay` runs on another machine."""
    from selffix.core.wording import counted
    from selffix.store.workspace import Workspace
    from selffix.views.export.bundle import SUFFIX, pack

    workspace = Workspace.join(settings)
    with workspace.store.read() as tx:
        found, calls = _stored(tx, id), tx.calls.to(tx.calls.files())
    if not found:
        found, calls = _logged(workspace.settings, id)
    elif not calls and "-" not in settings.log:  # Only `watch` stores good calls.
        with suppress(UsageError):
            calls = _logged(workspace.settings, id)[1]
    if len(found) != 1:
        problem = f"{id!r} matches several ids" if found else f"no incident or proposal {id!r}"
        cure = "`selffix status` lists incidents; for one in an excerpt, add --log"
        raise UsageError("unknown-id", f"{problem}; {cure}")
    [(incident, originals, test)] = found
    made = pack(workspace.settings, incident, calls, originals, test, warn)
    path = output or Path(incident.id + SUFFIX)
    path.touch(mode=0o600)
    path.write_bytes(made.as_bytes())
    if json:
        counts = {"records": len(made.incident.evidence), "masked": len(made.placeholders)}
        counts["calls"] = len(made.incident.inputs) + len(made.calls)
        print_json({"path": str(path), "files": [*made.files], "test": bool(test)} | counts)
    else:
        say(f"Wrote {path}. It holds:")
        evidence = counted(len(made.incident.evidence), "log record")
        inputs = counted(len(made.incident.inputs), "failing call")
        for part in (*made.files, f"{evidence}, {inputs}, {counted(len(made.calls), 'good call')}"):
            say(f"  {part}")
        if test:
            say("  the fix's test")
        say(f"Values masked: {len(made.placeholders)}.")
        say("Masking goes by patterns, so read it before you share it.")


def _stored(tx: "Transaction", id: str) -> Found:
    from selffix.core.records.proposals import APPLIED

    fixes = [it.fix for it in tx.proposals.starting(id)]
    found: Found = [(fix.incident, fix.originals, fix.verdict.test) for fix in fixes]
    mended = {it.fix.incident.id: it.fix.originals for it in tx.proposals.all(*APPLIED)}
    tests = {it.fix.incident.id: test for it in tx.proposals.all() if (test := it.fix.verdict.test)}
    incidents = (ticket.incident for ticket in tx.tickets.starting(id))
    return found + [(it, mended.get(it.id, {}), tests.get(it.id)) for it in incidents]


def _logged(settings: "Settings", id: str) -> tuple[Found, list["Call"]]:
    from selffix.skills.catalog import Catalog

    excerpt = diagnosis_of(settings, Catalog(settings))
    return [(it, {}, None) for it in excerpt.incidents if it.id.startswith(id)], excerpt.calls
