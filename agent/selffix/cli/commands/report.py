"""`selffix report`: sum up a period."""

import time
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from selffix.cli.commands.proposals import warn_unless_a_node
from selffix.cli.options import JsonFlag, with_settings
from selffix.cli.output import print_json
from selffix.cli.terminal import say
from selffix.core.wording import seconds_since

if TYPE_CHECKING:
    from selffix.core.settings import Settings


Format = Literal["text", "markdown", "json"]
Since = Annotated[str, Option(metavar="WHEN", help="90m, 36h, 7d, 2w or an ISO date.")]


@with_settings()
def report(
    settings: "Settings",
    since: Since = "7d",
    format: Annotated[Format, Option(help="The output format.")] = "text",
    json: JsonFlag = False,
) -> None:
    """Say what broke, what healed and how fast, and what needs a person."""
    from selffix.review.freshness import refresh
    from selffix.store.workspace import Workspace
    from selffix.views.report.build import compile_report
    from selffix.views.report.render import as_markdown, as_text

    since_s = seconds_since(since, time.time())
    workspace = Workspace.join(settings)
    warn_unless_a_node(workspace.settings)
    if workspace.settings.skills.is_dir():
        refresh(workspace)  # There may be no `watch` to end stale proposals and dismissals.
    compiled = compile_report(workspace, since_s)
    if json or format == "json":
        print_json(compiled.model_dump(mode="json"))
    else:
        say((as_markdown if format == "markdown" else as_text)(compiled).rstrip())
