from typing import TYPE_CHECKING, Annotated, Any

from rich.text import Text
from typer import Exit, Option

from selffix.cli.options import SANDBOX, Json, with_settings
from selffix.cli.replay import Enqueue, finish, repair_inline
from selffix.cli.terminal import out, plain, print_json, say, warn
from selffix.cli.views import badge

if TYPE_CHECKING:
    from selffix.catalog import Catalog
    from selffix.records.incidents import Incident
    from selffix.scan import Report
    from selffix.settings import Settings


@with_settings("model", "api_base", *SANDBOX)
def scan(
    settings: "Settings",
    draft: Annotated[bool, Option("--draft", help="Also repair, as `replay` does.")] = False,
    enqueue: Enqueue = False,
    json: Json = False,
) -> None:
    """Find broken skills by reading them. Runs no skill, and needs no log, model or sandbox."""
    from selffix import scan as scanning
    from selffix.catalog import Catalog
    from selffix.public import Public

    catalog, public = Catalog(settings), Public(settings)
    reports = scanning.scan(catalog, settings, scanning.hosted_skills(catalog, settings))
    if not reports:
        warn(f"{settings.skills} holds no skill that the host {settings.host} loads")
    skills = list(map(public.skill, reports))
    if not json:
        _show(skills)
    if draft or enqueue:
        incidents = _incidents(catalog, settings, reports)
        run = repair_inline(settings, incidents, (), enqueue=enqueue)
        for incident in incidents:
            if note := run.notes.get(incident.id):
                warn(public.mask(f"{incident.file}: {note}"))
        finish({"skills": skills}, list(map(public.proposal, run.proposals)), run, json=json)
    elif json:
        print_json({"skills": skills, "proposals": []})
    if not all(report.ok for report in reports):
        raise Exit(1)


def _incidents(
    catalog: "Catalog", settings: "Settings", reports: list["Report"]
) -> list["Incident"]:
    from selffix.scan.incidents import incidents_of

    problems = {
        file: [found.problem for found in report.found if found.file == file]
        for report in reports
        for file in {found.file for found in report.found} & set(report.skill.files)
    }
    return list(incidents_of(catalog, settings, problems, ["error", "fault"]))


def _show(skills: list[dict[str, Any]]) -> None:
    lines = {
        (f"{p['file']}:{p['line'] or 1}: ", p["severity"], f" {p['message']} [{p['code']}]"): None
        for skill in skills
        for p in skill["problems"]
    }
    for place, severity, message in lines:
        out.print(Text.assemble(plain(place, "cyan"), badge(severity), ":", plain(message)))
    broken = sum(not skill["ok"] for skill in skills)
    say(f"{len(skills)} scanned, {broken} would not load.", "bold")
