"""Rows that held a fact only in their text are read into data."""

import pytest

from selffix.core.records.incidents import Missing
from selffix.core.records.tickets import Ticket, TrailEntry
from tests.support.drafting import case_of

CHANGE = {
    "file": "average.py",
    "description": "an edit",
    "made": 1,
    "seen": 1,
    "before": "a",
    "after": "b",
    "kept": True,
}
BLAME = (
    "it began after an edit changed average.py, and `selffix revert 1` offers the version before"
)


def stored(note):
    row = {"incident": case_of().incident.model_dump(), "budget": "1", "state": "stuck"}
    return Ticket.model_validate(row | {"note": note, "change": CHANGE})


@pytest.mark.parametrize("note", [BLAME, f"no fix; {BLAME}"])
def test_a_note_that_holds_the_blame_shows_it_once(note):
    assert stored(note).full_note == note


@pytest.mark.parametrize(
    ("note", "suggests"), [("`selffix retry` allows more", True), ("no", False)]
)
def test_a_note_tells_whether_a_retry_was_suggested(note, suggests):
    assert stored(note).suggests_retry is suggests


@pytest.mark.parametrize(("detail", "rollback"), [("approved", False), ("rolling back: bad", True)])
def test_an_applying_entry_tells_a_swap_from_a_rollback(detail, rollback):
    row = dict.fromkeys(("incident", "proposal", "file", "correlation_id"))
    row |= {"id": 1, "time": 0, "event": "applying", "detail": detail, "actor": "ann", "facts": {}}
    assert TrailEntry.model_validate(row).facts == {"rollback": rollback}


@pytest.mark.parametrize(
    ("cause", "missing"),
    [("package requests", Missing("package", "requests")), ("dns", None), (None, None)],
)
def test_a_cause_tells_what_is_missing(cause, missing):
    assert case_of(incident={"cause": cause}).incident.missing == missing
