"""Which new conditions turn away only an input that lacks what the failing line needs."""

from textwrap import indent

import pytest

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate.change import DraftChange
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.values import guards_narrowly

WORK = 'rain = round(data["rain"]["hour"])'
BACK = "if {}:\n    return\n" + WORK


def skill(work):
    return f"def report(self, data, town):\n{indent(work, '    ')}\n    self.say(town, rain)\n"


def is_narrow(new, old=WORK):
    snapshot = Snapshot(file="a.py", files={"a.py": skill(old)})
    draft = Draft(file="a.py", content=skill(new), source="model")
    rewrite = Rewrite(DraftChange(snapshot, draft, Settings()))
    return guards_narrowly(rewrite, 2, rewrite.successors(2))


@pytest.mark.parametrize(
    "new",
    [
        BACK.format("data is None"),
        BACK.format('"rain" not in data'),
        BACK.format('not data or not data.get("rain")'),
        BACK.format('data["rain"]["hour"] in ("unknown", "", None)'),
        BACK.format('len(data["rain"]) == 0'),
        f'if data.get("rain"):\n    {WORK}\nelse:\n    rain = 0',
        f'{WORK} if "rain" in data else 0',
        'rain = round(data["rain"]["hour"] or 0)',
        'fell = data.get("rain")\nif fell is None:\n    return\nrain = round(fell["hour"])',
    ],
)
def test_a_guard_for_a_missing_value_is_narrow(new):
    assert is_narrow(new)


@pytest.mark.parametrize(
    "new",
    [
        *map(BACK.format, ("data", "True", "data is not None", "data == data", "len(data) >= 0")),
        *map(BACK.format, ("not data or data", "data is None or True", "data not in ()")),
        *map(BACK.format, ("not town", "not self.enabled", '"snow" not in data')),
        BACK.format('not hasattr(data, "rain")'),
        BACK.format("not isinstance(data, int)"),
        f"if data is None:\n    {WORK}",
        f"if data is None:\n    rain = 0\nreturn\n{WORK}",
        f"if data is None:\n    return\nelse:\n    return\n{WORK}",
        f"if data is None:\n    pass\nelse:\n    return\n{WORK}",
        f"{WORK} if not data else 0",
        'rain = round(data["rain"]["hour"] and 0)',
        'rain = round(data.get("snow") or 0)',
        f"try:\n    {WORK}\nexcept KeyError:\n    return",
        f"off = None\nif off is None:\n    return\n{WORK}",
        f"data = None\nif data is None:\n    return\n{WORK}",
    ],
)
def test_any_other_way_round_the_work_is_not(new):
    assert not is_narrow(new)


@pytest.mark.parametrize(
    ("more", "narrow"), [("data and", True), ("not data or", True), ("not data and", False)]
)
def test_an_old_condition_may_be_cut_short_for_a_missing_value(more, narrow):
    old = 'if data["rain"] > 3:\n    town += "!"'
    assert is_narrow(old.replace("if ", f"if {more} "), old) == narrow
