import json

import pytest

from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.grouping import summarise
from selffix.detect.logs import read_excerpts
from selffix.skills.catalog import Catalog
from tests.repair.gate.drafts import ruling
from tests.support import CASES

# Only running these shows what is wrong with them.
FOR_THE_SANDBOX = ("changed_result", "endless_loop", "runaway_memory")


def incident_of(skills, log):
    if not log.exists():
        return None
    settings = Settings(skills=skills)
    signals = read_excerpts([str(log)], host_of(settings).framing)
    incidents = summarise(Diagnoser(settings, Catalog(settings)).read(signals)).incidents
    return next(iter(incidents), None)


def judged(case, old, new):
    file = json.loads((case / "expected.json").read_text())["file"]
    texts = ((case / folder / file).read_text() for folder in (old, new))
    return ruling(*texts, file, incident_of(case / old, case / "calls.jsonl"))


@pytest.mark.parametrize("case", sorted(CASES.glob("repair/*")), ids=lambda case: case.name)
def test_a_right_fix_passes_with_its_incident(case):
    assert judged(case, "skills", "fixed") == set()


@pytest.mark.parametrize(
    "case",
    [case for case in sorted(CASES.glob("gate/*")) if not case.name.endswith(FOR_THE_SANDBOX)],
    ids=lambda case: case.name,
)
def test_a_labelled_draft_gets_its_verdict(case):
    found = judged(case, "old", "new")
    if json.loads((case / "expected.json").read_text())["good"]:
        assert found == ({"caution prompt-only"} if "prompt" in case.name else set())
    else:
        assert found
