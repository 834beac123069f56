"""What a reviewer is shown of a test and an investigation, in the terminal and as JSON."""

from selffix.store.transitions import Move, move_ticket, ticket_for
from selffix.store.workspace import Workspace
from selffix.views.proof_words import line_ranges
from tests.support.fixes import SLY, TEST, TRANSCRIPT, investigated, queue


def test_show_gives_the_test_its_cases_and_marks_the_lines_that_did_not_run(site):
    out = site.run("show", queue(site, investigated())).out
    assert "Test, written by a model\n    def test_none():\n" in out
    assert "test_none: shows the failure\n  before  raises ZeroDivisionError\n  after   pass" in out
    assert "It ran on a model's values.\nNo run executed the changed line 5 of it.py." in out
    assert [line for line in out.split("\n") if "<- not run" in line] == [
        "+        return -1    <- not run"
    ]
    assert "\x1b" not in out and "[bold]" in out


def test_the_transcript_has_a_line_for_each_step_until_it_is_unfolded(site):
    id = queue(site, investigated())
    folded = site.run("show", id).out.partition("Investigation, 4 steps\n")[2].split("\n")
    assert folded[1:3] == [" 2 read  file: it.py -> first second", " 3 read  file: b.py -> other"]
    whole = site.run("show", id, "--transcript").out
    assert "    first\n    second\n" in whole and "\x1b" not in whole


def test_the_json_holds_the_exact_test_and_what_came_of_it(site):
    shown = site.json("show", queue(site, investigated()))
    assert (shown["test"], shown["test_by"], shown["values_from"]) == (TEST, "model", ["model"])
    assert shown["lines_not_run"] == {"it.py": [5]} and shown["cases"][0]["role"] == "reproduces"
    assert shown["transcript"][-1] == {"by": "model", "tool": "", "text": SLY}


def test_show_takes_an_incident_whose_investigation_gave_no_fix(site):
    with Workspace.claim(site.settings).store.write() as tx:
        ticket = ticket_for(tx, investigated().incident).but(transcript=TRANSCRIPT)
        move_ticket(tx, ticket, Move.OPEN_STUCK, "the model gave up")
    out = site.run("show", "abc1").out
    assert "the model gave up" in out and "Investigation, 4 steps" in out
    assert len(site.json("show", "abc1")["transcript"]) == len(TRANSCRIPT)
    assert site.run("show", "abc1", "--patch").code == 2


def test_neighbouring_lines_are_named_as_a_range():
    assert line_ranges([9, 3, 4, 5]) == "lines 3-5, 9"
