"""The values that a shell offers at Tab. Nothing here makes state, and nothing complains."""

import copy
import inspect
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args, get_origin

from typer import Context

from selffix.core.errors import SelffixError

if TYPE_CHECKING:
    from selffix.core.records.incidents import Incident
    from selffix.core.settings import Settings
    from selffix.store.transaction import Transaction

_MOST = 40
_LONGEST = 70


def completing_ids(parameter: inspect.Parameter) -> inspect.Parameter:
    """Return a command's parameter, with completion added if it is the argument `id`."""
    if parameter.name != "id" or get_origin(parameter.annotation) is not Annotated:
        return parameter
    kind, argument = get_args(parameter.annotation)
    argument = copy.copy(argument)
    argument.autocompletion = ids
    return parameter.replace(annotation=Annotated[kind, argument])


def ids(ctx: Context, incomplete: str) -> list[tuple[str, str]]:
    """Return the ids that the command could act on, each with a description."""
    from selffix.store.sqlite import has_store
    from selffix.store.transaction import Store
    from selffix.views.public_json import PublicJson

    try:
        settings = _settings(ctx)
        if not has_store(settings.state_dir):
            return []
        with Store(settings.state_dir).read() as tx:
            found = _fitting(tx, ctx.info_name)
    except (SelffixError, OSError):
        return []
    public = PublicJson(settings)
    latest = [(id, it) for id, it in found.items() if id.startswith(incomplete)][-_MOST:]
    return [
        (id, _plain_words(f"{it.file or ''} {public.incident(it)['summary']}")) for id, it in latest
    ]


def hosts(ctx: Context) -> list[str]:
    """Return the names of the built-in hosts and of those in the settings."""
    from selffix.core.settings.profiles import host_names

    try:
        own = [name for name in _settings(ctx).hosts if re.fullmatch(r"[\w.-]+", name)]
    except (SelffixError, OSError):
        own = []
    return sorted({*host_names(), *own})


def sandboxes() -> list[str]:
    """Return the values that `--sandbox` takes."""
    from selffix.core.settings import Settings

    return list(get_args(Settings.model_fields["sandbox"].annotation))


def _fitting(tx: "Transaction", command: str | None) -> dict[str, "Incident"]:
    """The ids that the command could act on."""
    from selffix.core.records.proposals import APPLIED

    match command:
        case "retry" | "dismiss" | "revert" | "bundle":
            return {ticket.incident.id: ticket.incident for ticket in tx.tickets.unsolved()}
        case "approve" | "reject" | "review":
            proposals = tx.proposals.all("pending")
        case "rollback" | "confirm":
            proposals = tx.proposals.all(*APPLIED)
        case _:
            proposals = tx.proposals.all()
    return {proposal.queued_id: proposal.fix.incident for proposal in proposals}


def _settings(ctx: Context) -> "Settings":
    """With the flags typed so far, in which the shell has not yet expanded `~`."""
    from selffix.core.settings.load import load_settings

    given = {name: ctx.params.get(name) for name in ("skills", "state", "config")}
    flags = {name: Path(value).expanduser() for name, value in given.items() if value}
    config = flags.pop("config", None)
    return load_settings(flags, config)


def _plain_words(description: str) -> str:
    """Zsh evaluates a description twice, and typer reads it as Rich markup."""
    return " ".join(re.findall(r"[\w.,/-]+", description))[:_LONGEST]
