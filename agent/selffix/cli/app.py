"""The Typer application: the list of commands, and the one handler for their failures."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from selffix.cli.commands import (
    bundle,
    check,
    control,
    diagnose,
    export,
    init,
    mcp,
    notify,
    proposals,
    replay,
    report,
    scan,
    status,
    trail,
    watch,
    worker,
)
from selffix.cli.commands import run as run_host
from selffix.cli.commands.demo import command as demo
from selffix.cli.commands.doctor import command as doctor
from selffix.cli.commands.review import command as review
from selffix.cli.help import Command, Group
from selffix.cli.terminal import err, escaped, print_json, say
from selffix.core.errors import SelffixError, UnavailableError, UsageError

app = typer.Typer(cls=Group, no_args_is_help=True, pretty_exceptions_enable=False)

_PANELS = {
    "Start": (init.init, doctor.doctor, demo.demo),
    "Find and repair": (
        *(watch.watch, run_host.run, worker.worker, mcp.mcp),
        *(diagnose.diagnose, replay.replay, scan.scan, check.check, check.propose),
    ),
    "Review": (
        *(proposals.queue, proposals.show, proposals.approve, proposals.reject, proposals.rollback),
        *(proposals.confirm, proposals.history, review.review, export.export, bundle.bundle),
    ),
    "Look after": (
        *(status.status, report.report, trail.trail, notify.notify),
        *(control.open, control.retry, control.dismiss, control.pause, control.resume),
        *(control.revert, control.release),
    ),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(cls=Command, rich_help_panel=_panel)(_command)


def _version(ctx: typer.Context, asked: bool) -> None:
    if asked and not ctx.resilient_parsing:  # That is the shell, completing.
        from importlib.metadata import version

        say(f"selffix {version('selffix')}")
        raise typer.Exit


@app.callback()
def _selffix(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Repair the skills of a running host: prove each fix, and watch what happens next."""


def main() -> None:
    """Run the `selffix` program, and exit."""
    # Left alone, the collector spends a fifth of a short command on walking what was imported.
    gc.set_threshold(5000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and turn any failure into one line and an exit code."""
    try:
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
        err.print(escaped(mask(traceback.format_exc())))
        failure = UnavailableError("bug", mask(f"a bug in selffix; please report it: {error!r}"))
    if "--json" in arguments:
        print_json({"error": {"code": failure.code, "message": failure.message}})
    err.print(escaped(f"selffix: {failure.message}", "red"))
    return failure.exit_code
