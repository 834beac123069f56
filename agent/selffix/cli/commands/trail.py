"""`selffix trail`: read the audit trail."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Argument, Option

from selffix.cli import display
from selffix.cli.options import JsonFlag, with_settings
from selffix.cli.output import print_json
from selffix.cli.review_queue import open_queue
from selffix.cli.terminal import badge, escaped, indented, out, say
from selffix.core import wording

if TYPE_CHECKING:
    from selffix.core.settings import Settings

Id = Annotated[
    str | None,
    Argument(metavar="[ID]", help="A correlation id, incident or proposal, or the start of one."),
]
Limit = Annotated[
    int, Option(min=1, max=10**9, metavar="N", help="Show only the latest N entries.")
]


@with_settings()
def trail(settings: "Settings", id: Id = None, limit: Limit = 100, json: JsonFlag = False) -> None:
    """Show the audit trail, or its entries about one failure."""
    from selffix.store.queries import latest
    from selffix.views.public_json import PublicJson

    workspace = open_queue(settings).workspace
    with workspace.store.read() as tx:
        found = latest(tx, limit + 1, id)
        tickets = {it.incident: tx.tickets.get(it.incident or "") for it in found}
    public = PublicJson(workspace.settings)
    entries = [public.entry(entry, tickets[entry.incident]) for entry in found[-limit:]]
    more = len(found) > limit
    if json:
        print_json({"entries": entries, "more": more})
        return
    if more:
        say(f"These are the latest {limit} entries; --limit shows more.", "dim")
    if not entries:
        say("The trail is empty.")
    _show(entries)


def _show(entries: Sequence[wording.Json]) -> None:
    heading = None
    for entry in entries:
        if heading != (heading := _heading(entry)):
            say(heading, "bold")
        when = escaped(f"  {display.local_time(entry['time'])}  ", "dim")
        proposal = escaped(f"  proposal {entry['proposal']}" if entry["proposal"] else "")
        out.print(Text.assemble(when, badge(entry["event"]), proposal))
        indented(display.detail_with_actor(entry), 4)


def _heading(entry: wording.Json) -> str:
    if not entry["incident"]:
        return str(entry["file"] or "selffix")
    id = entry["correlation_id"]
    thread = f"correlation id {id}" if id else "the host gave no correlation id"
    return f"incident {entry['incident']}  {entry['file'] or 'no skill'}  ({thread})"
