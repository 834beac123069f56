"""The checks behind `selffix doctor`. Each uses the real thing, and leaves nothing behind."""

from collections.abc import Callable, Iterator

from selffix.cli.doctor.fleet import check_database
from selffix.cli.doctor.folders import check_skills, check_state
from selffix.cli.doctor.host import check_logs, check_reload
from selffix.cli.doctor.result import Remark, Result
from selffix.cli.doctor.sandbox import check_sandbox
from selffix.core.errors import SelffixError
from selffix.core.settings import Settings
from selffix.repair.draft import try_model
from selffix.views.notify.sending import check_urls


def check_model(settings: Settings) -> Iterator[Remark]:
    if not settings.model:
        yield "warning", "none is set, so only rule-made fixes are offered; name one with --model"
        return
    try_model(settings)
    yield "ok", f"{settings.model} answers"


def check_notify(settings: Settings) -> Iterator[Remark]:
    if settings.notify.urls:
        check_urls(settings.notify)
        yield "ok", "every URL is well formed; `selffix notify` sends a test message"


_Checks = dict[str, Callable[[Settings], Iterator[Remark]]]
_OF_WATCHING: _Checks = {
    "skills": check_skills,
    "state": check_state,
    "logs": check_logs,
    "reload": check_reload,
    "notify": check_notify,
}
_OF_REPAIRING: _Checks = {"sandbox": check_sandbox, "model": check_model}


def _checks_for(settings: Settings) -> _Checks:
    """In a fleet, nodes watch and workers repair."""
    if not settings.database:
        return _OF_WATCHING | _OF_REPAIRING
    return {"database": check_database} | (_OF_WATCHING if settings.has_host else _OF_REPAIRING)


def check_up(settings: Settings, report: Callable[[str], None]) -> Iterator[Result]:
    """Run every check, whichever fail. `report` hears when a slow one starts."""
    for name, check in _checks_for(settings).items():
        if name in _OF_REPAIRING:
            report(f"trying the {name}")
        try:
            for status, detail in check(settings):
                yield Result(name=name, status=status, detail=detail)
        except (SelffixError, OSError) as error:
            yield Result(name=name, status="failed", detail=str(error))
