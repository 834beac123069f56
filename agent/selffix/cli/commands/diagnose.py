"""`selffix diagnose`: list the incidents in logs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from selffix.cli.options import JsonFlag, with_settings
from selffix.cli.output import print_json, warn
from selffix.core.errors import UsageError

if TYPE_CHECKING:
    from selffix.core.records.incidents import Diagnosis
    from selffix.core.settings import Settings
    from selffix.skills.catalog import Catalog

Logs = Annotated[
    list[str] | None,
    Argument(
        metavar="LOG...",
        help="Files, globs, - for standard input, or a bundle.",
        show_default=False,
    ),
]


@with_settings("log")
def diagnose(settings: "Settings", logs: Logs = None, json: JsonFlag = False) -> None:
    """List the incidents in log excerpts. Asks no model and writes nothing."""
    from selffix.skills.catalog import Catalog
    from selffix.views.export.bundle import bundle_among
    from selffix.views.public_json import PublicJson

    require_logs(settings)
    if bundle := bundle_among(settings.log):
        with bundle.unpacked(settings) as inside:
            incidents = [PublicJson(inside).incident(bundle.incident)]
    else:
        found = diagnosis_of(settings, Catalog(settings), with_calls=False)
        incidents = list(map(PublicJson(settings).incident, found.incidents))
    if json:
        print_json({"incidents": incidents})
    else:
        from selffix.cli.display import show_incidents

        show_incidents(incidents)


def require_logs(settings: "Settings") -> None:
    """Raise a UsageError if no log is named."""
    if not settings.log:
        raise UsageError("no-log", "name a log to read with --log, or set `log` in selffix.toml")


def diagnosis_of(
    settings: "Settings", catalog: "Catalog", *, with_calls: bool = True
) -> "Diagnosis":
    """Read the logs named in the settings once, and diagnose them."""
    from selffix.core.settings.profiles import host_of
    from selffix.detect.diagnose.excerpt import diagnose_excerpt
    from selffix.detect.diagnose.wanted_records import prefilter_for
    from selffix.detect.logs import read_excerpts

    signals = read_excerpts(
        _logs_so_far(settings), host_of(settings).framing, prefilter_for(settings, catalog), warn
    )
    return diagnose_excerpt(settings, catalog, signals, warn, with_calls=with_calls)


def _logs_so_far(settings: "Settings") -> Sequence[str]:
    """The logs, less the globs for those that the host need not write and has not written."""
    from selffix.detect.logs.file_names import expand
    from selffix.detect.readable import logs_are_optional

    matching = [pattern for pattern in settings.log if expand(pattern)]
    if not (matching and logs_are_optional(settings)):
        return settings.log
    for pattern in settings.log:
        if pattern not in matching:
            warn(f"no log matches {pattern} so far")
    return matching
