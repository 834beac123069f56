"""A small broken skill, as a case."""

from selffix.core.records.drafts import Case, Usage
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.repair.draft.context import RepairContext
from selffix.repair.sandboxes.base import NoSandbox

BROKEN = 'UNIT = "h"\n\n\ndef run(hours):\n    return f"{sum(hours) / len(hours)}{UNIT}"\n'
FIXED = BROKEN.replace("/ len(hours)", "/ max(len(hours), 1)")
PADDING = "".join(f"\n\ndef scale_{n}(value):\n    return value * {n} + 1000\n" for n in range(150))


def case_of(source=BROKEN, others=None, incident=None, **fields):
    usual = {
        "id": "1",
        "skill": "average",
        "file": "average.py",
        "kind": "runtime",
        "summary": "ZeroDivisionError: division by zero",
        "count": 1,
        "repairable": True,
        "error_type": "ZeroDivisionError",
        "message": "division by zero",
        "function": "run",
        "line": 5,
    }
    return Case(
        file="average.py",
        files={"average.py": source} | (others or {}),
        incident=Incident(**usual | (incident or {})),
        **{"allowance": Usage(calls=6, tokens=60_000)} | fields,
    )


def settings_for(model, **fields):
    drafting = {"reproduce": False} | fields.get("drafting", {})
    return Settings(
        **{"model": model.name, "api_base": model.url} | fields | {"drafting": drafting}
    )


def context_for(model, case=None, **fields):
    return RepairContext(
        case or case_of(), settings_for(model, **fields), NoSandbox(), lambda _: None
    )
