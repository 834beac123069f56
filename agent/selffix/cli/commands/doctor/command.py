"""`selffix doctor`: try everything that `watch` will need."""

from typing import TYPE_CHECKING

from typer import Exit

from selffix.cli.options import REPAIR, JsonFlag, with_settings
from selffix.cli.output import print_json
from selffix.cli.terminal import escaped, out, progress, say
from selffix.core.errors import UnavailableError

if TYPE_CHECKING:
    from selffix.cli.commands.doctor.result import DoctorResult
    from selffix.core.settings import Settings

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


@with_settings(*REPAIR)
def doctor(settings: "Settings", json: JsonFlag = False) -> None:
    """Try the logs, folders, sandbox, reload and model, and say how to mend each."""
    from selffix.cli.commands.doctor.checks import check_health, check_up

    with progress() as report:
        results = list(check_up(settings, report))
    verdict, health = check_health(settings)
    results.append(health)
    failed = sum(result.status == "failed" for result in results)
    if json:
        checks = [result.model_dump() for result in results]
        print_json({"ok": not failed, "checks": checks, "health": verdict})
    else:
        for result in results:
            _print(result)
        ready = "Ready: selffix watch" if verdict and verdict["sidecar"] == "down" else "Ready."
        say(f"\n{failed} of {len(results)} checks failed." if failed else f"\n{ready}")
    if failed:
        raise Exit(UnavailableError.exit_code)


def _print(result: "DoctorResult") -> None:
    status = escaped(f"{result.status:<8}", _STYLES[result.status])
    out.print(status, escaped(f"{result.name:<8}", "bold"), escaped(result.detail))
