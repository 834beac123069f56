"""What `status` would say, as one more check."""

from selffix.cli.doctor.result import Result
from selffix.cli.health_snapshot import snapshot
from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.wording import Json

# The others, such as a `watch` that is yet to start or a failing skill, are why selffix is run.
_FAILURES = {"dead", "stalled", "store", "database"}


def check_health(settings: Settings) -> tuple[Json | None, Result]:
    """The verdict, unless the settings leave none to be had, and what it means for `doctor`."""
    try:
        verdict = snapshot(settings)["health"]
    except (UsageError, OSError) as error:
        return None, Result(name="health", status="failed", detail=str(error))
    if not (reasons := verdict["reasons"]):
        return verdict, Result(name="health", status="ok", detail="nothing is wrong")
    failed = any(reason["code"] in _FAILURES for reason in reasons)
    detail = f"{verdict['state']}: " + ". ".join(reason["detail"] for reason in reasons)
    return verdict, Result(name="health", status="failed" if failed else "warning", detail=detail)
