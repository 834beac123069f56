"""The Typer application: the list of commands, and the one handler for their failures."""

import os
import pkgutil
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from selffix.cli.help import Command, Group
from selffix.cli.output import print_json
from selffix.core.errors import SelffixError, UnavailableError, UsageError

_PANELS = {
    "Start": "init doctor demo",
    "Find and repair": "watch run worker mcp diagnose replay scan check propose",
    "Review": "queue show approve reject rollback confirm history review export bundle",
    "Look after": "status report trail notify open retry dismiss pause resume revert release",
}
_MODULES = {
    "doctor.command": "doctor",
    "demo.command": "demo",
    "review.command": "review",
    "check": "propose",
    "proposals": "queue show approve reject rollback confirm history",
    "control": "open retry dismiss pause resume revert release",
}
"""The commands that are not in a module of their own name."""


def application(asked: str = "") -> typer.Typer:
    """Return the application. If a command is `asked` for, no other is loaded."""
    app = typer.Typer(cls=Group, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_selffix)
    panels, modules = _by_command(_PANELS), _by_command(_MODULES)
    for name in [asked] if asked in panels else panels:
        command = pkgutil.resolve_name(f"selffix.cli.commands.{modules.get(name, name)}:{name}")
        app.command(cls=Command, rich_help_panel=panels[name])(command)
    return app


def _by_command(table: dict[str, str]) -> dict[str, str]:
    return {name: key for key, names in table.items() for name in names.split()}


def _version(ctx: typer.Context, asked: bool) -> None:
    if asked and not ctx.resilient_parsing:  # That is the shell, completing.
        from importlib.metadata import version

        from selffix.cli.terminal import say

        say(f"selffix {version('selffix')}")
        raise typer.Exit


def _selffix(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Repair the skills of a running host: prove each fix, and watch what happens next."""


def run(arguments: Sequence[str]) -> int:
    """Run one command, and turn any failure into one line and an exit code."""
    try:
        app = application(*arguments[:1])
        return int(app(list(arguments) or ["--help"], "selffix", standalone_mode=False) or 0)
    except SelffixError as error:
        failure = error
    except typer.TyperException as error:
        failure = UsageError("usage", f"{error.format_message()} (see --help)")
    except typer.Abort:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        failure = UnavailableError("system", str(error))
    except Exception as error:  # noqa: BLE001 (scripts are promised JSON and an exit code)
        from selffix.core.masking.masker import Masker
        from selffix.core.settings import Settings

        mask = Masker(Settings()).mask
        _complain(mask(traceback.format_exc()))
        failure = UnavailableError("bug", mask(f"a bug in selffix; please report it: {error!r}"))
    if "--json" in arguments:
        print_json({"error": {"code": failure.code, "message": failure.message}})
    _complain(f"selffix: {failure.message}", "red")
    return failure.exit_code


def _complain(text: str, style: str = "") -> None:
    from selffix.cli.terminal import err, escaped

    err.print(escaped(text, style))
