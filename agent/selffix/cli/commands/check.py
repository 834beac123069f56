"""`selffix check`: judge a draft that a person wrote."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from selffix.cli.commands.diagnose import diagnosis_of
from selffix.cli.display import show_checks
from selffix.cli.options import SANDBOX, JsonFlag, with_settings
from selffix.cli.terminal import badge, out, print_json, progress, say, warn
from selffix.core.wording import proof_told

if TYPE_CHECKING:
    from selffix.core.settings import Settings


@with_settings("log", *SANDBOX)
def check(
    settings: "Settings",
    draft: Annotated[
        Path, Argument(metavar="DRAFT", help="The file that would replace the skill's.")
    ],
    file: Annotated[str, Option(metavar="REL", help="The skill file, in the skills folder.")],
    strict: Annotated[
        bool, Option("--strict", help="Fail on `caution` too, and so on an unproven draft.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Put a draft through the gate and the sandbox, with --log as evidence."""
    from selffix.core.records.drafts import Draft
    from selffix.review.check import check_draft
    from selffix.skills.catalog import Catalog, read_text
    from selffix.views.public_json import PublicJson

    catalog, content = Catalog(settings), read_text(draft, str(draft))
    own = Draft(file=Path(file).as_posix(), content=content, source="person")
    with progress() as tell:
        tell(f"checking the draft of {own.file}")
        verdict = check_draft(settings, catalog, own, diagnosis_of(settings, catalog), warn)
    shown = PublicJson(settings).verdict(verdict)
    if json:
        print_json(shown)
    else:
        show_checks(shown)
        out.print(Text.assemble("\n", badge(verdict.verdict), f", proof {verdict.proof or 'none'}"))
        if verdict.verdict != "reject":
            say(proof_told(shown))
    if verdict.verdict == "reject" or (strict and verdict.verdict == "caution"):
        raise Exit(1)
