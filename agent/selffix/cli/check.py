from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from selffix.cli.diagnose import diagnosis_of
from selffix.cli.options import SANDBOX, Json, with_settings
from selffix.cli.terminal import out, print_json, progress, warn
from selffix.cli.views import badge, show_checks
from selffix.errors import RefusedError

if TYPE_CHECKING:
    from selffix.records.verdicts import Verdict
    from selffix.settings import Settings


@with_settings("log", *SANDBOX)
def check(
    settings: "Settings",
    draft: Annotated[
        Path, Argument(metavar="DRAFT", help="The file that would replace the skill's.")
    ],
    file: Annotated[str, Option(metavar="REL", help="The skill file, in the skills folder.")],
    strict: Annotated[bool, Option("--strict", help="Fail on `caution` too.")] = False,
    json: Json = False,
) -> None:
    """Put a draft through the gate and the sandbox, with --log as evidence."""
    from selffix.catalog import read_text
    from selffix.public import Public

    verdict = _judge(settings, Path(file).as_posix(), read_text(draft, str(draft)))
    shown = Public(settings).verdict(verdict)
    if json:
        print_json(shown)
    else:
        show_checks(shown)
        out.print(Text.assemble("\n", badge(verdict.verdict), f", proof {verdict.proof or 'none'}"))
    if verdict.verdict == "reject" or (strict and verdict.verdict == "caution"):
        raise Exit(1)


def _judge(settings: "Settings", file: str, content: str) -> "Verdict":
    from selffix.cases import subject_of
    from selffix.catalog import Catalog
    from selffix.records.drafts import Draft
    from selffix.records.verdicts import Finding, Verdict
    from selffix.sandboxes import open_sandbox
    from selffix.verify import verify

    catalog = Catalog(settings)
    found = diagnosis_of(settings, catalog)
    own = [incident for incident in found.incidents if incident.file == file]
    incident = max(own, key=lambda incident: (incident.repairable, incident.count), default=None)
    try:
        subject = subject_of(catalog, file, incident, found.calls)
    except RefusedError as error:
        finding = Finding(rule=error.code, message=error.message, severity="reject")
        return Verdict(verdict="reject", proof=None, findings=(finding,))
    sandbox = open_sandbox(settings, warn)
    with progress() as tell:
        tell(f"checking the draft of {file}")
        return verify(
            subject, Draft(file=file, content=content, source="person"), sandbox, settings
        )
