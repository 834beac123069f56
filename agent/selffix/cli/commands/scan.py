"""`selffix scan`: find broken skills without a log."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from rich.text import Text
from typer import Argument, Exit, Option

from selffix.cli.commands.replay import Enqueue, finish, repair_inline
from selffix.cli.options import SANDBOX, JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.cli.terminal import badge, escaped, out, say
from selffix.core.errors import UsageError

if TYPE_CHECKING:
    from selffix.core.records.incidents import Incident
    from selffix.core.settings import Settings
    from selffix.detect.scan import ScanResult
    from selffix.sidecar.replay import ReplayRun
    from selffix.skills.catalog import Catalog
    from selffix.views.public_json import PublicJson

Format = Literal["text", "json", "github", "sarif"]
Paths = Annotated[
    list[Path] | None,
    Argument(metavar="[PATH]...", help="Report only the skills that hold or use these."),
]


@with_settings("model", "api_base", *SANDBOX)
def scan(
    settings: "Settings",
    paths: Paths = None,
    format: Annotated[Format, Option(help="The output format.")] = "text",
    draft: Annotated[bool, Option("--draft", help="Also repair, as `replay` does.")] = False,
    enqueue: Enqueue = False,
    json: JsonFlag = False,
) -> None:
    """Find broken skills by reading them. Runs no skill, and needs no log, model or sandbox."""
    from selffix.detect import scan as scanning
    from selffix.skills.catalog import Catalog
    from selffix.views.public_json import PublicJson

    json = json or format == "json"
    if format in ("github", "sarif") and (json or draft or enqueue):
        raise UsageError("usage", f"--format {format} goes without --json, --draft and --enqueue")
    catalog, public = Catalog(settings), PublicJson(settings)
    results = scanning.scan(catalog, settings, scanning.hosted_skills(catalog, settings))
    if not results:
        warn(f"{settings.skills} holds no skill that the host {settings.host} loads")
    if paths:
        results = scanning.touching(catalog, results, paths)
    skills = list(map(public.skill, results))
    if format in ("github", "sarif"):
        _annotate(skills, settings.skills, format)
    elif not json:
        _show(skills)
    if draft or enqueue:
        run = _repair(settings, _incidents(catalog, settings, results), public, enqueue=enqueue)
        finish({"skills": skills}, list(map(public.proposal, run.proposals)), run, json=json)
    elif json:
        print_json({"skills": skills, "proposals": []})
    if not all(result.ok for result in results):
        raise Exit(1)


def _repair(
    settings: "Settings", incidents: list["Incident"], public: "PublicJson", *, enqueue: bool
) -> "ReplayRun":
    run = repair_inline(settings, incidents, (), enqueue=enqueue)
    for incident in incidents:
        if note := run.notes.get(incident.id):
            warn(public.mask(f"{incident.file}: {note}"))
    return run


def _incidents(
    catalog: "Catalog", settings: "Settings", results: list["ScanResult"]
) -> list["Incident"]:
    from selffix.detect.scan import incidents_of

    problems = {
        file: [found.problem for found in result.found if found.file == file]
        for result in results
        for file in {found.file for found in result.found} & set(result.skill.files)
    }
    return list(incidents_of(catalog, settings, problems, ["error", "fault"]))


def _annotate(skills: list[dict[str, Any]], folder: Path, format: Format) -> None:
    from selffix.views.annotations import annotations, sarif, workflow_command

    found = annotations(skills, folder)
    if format == "sarif":
        print_json(sarif(found))
    else:
        for annotation in found:
            say(workflow_command(annotation))


def _show(skills: list[dict[str, Any]]) -> None:
    lines = {
        (f"{p['file']}:{p['line'] or 1}: ", p["severity"], f" {p['message']} [{p['code']}]"): None
        for skill in skills
        for p in skill["problems"]
    }
    for place, severity, message in lines:
        out.print(Text.assemble(escaped(place, "cyan"), badge(severity), ":", escaped(message)))
    broken = sum(not skill["ok"] for skill in skills)
    say(f"{len(skills)} scanned, {broken} would not load.", "bold")
