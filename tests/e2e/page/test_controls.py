"""The operator has the last word: to dismiss, to confirm and to report."""

from playwright.sync_api import expect

from tests.support.browser import without_complaints
from tests.support.site import DIVIDES, ZERO, Beats

TEST = "from share import handle\n\n\ndef test_it():\n    assert handle(7, 2) == {}\n"


def test_an_incident_is_dismissed_for_a_time_and_brought_back(site, reviewer):
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    site.fail("share.py", "total / people", ZERO)
    [stuck] = beats.until(lambda: [it for it in site.incidents() if it["state"] == "stuck"])
    page = reviewer.visit(f"/incidents/{stuck['id']}")
    reviewer.send("d", "Known, and harmless.")
    reviewer.sees("#notice", "Dismissed.")
    expect(page.locator("#places .count")).to_have_count(0)
    [dismissal] = [it["dismissal"] for it in site.json("status")["dismissed"]]
    assert (dismissal["by"], dismissal["reason"]) == ("operator", "Known, and harmless.")
    assert dismissal["until"]

    reviewer.follow("i")
    reviewer.click("link", "Dismissed")
    reviewer.click("link", "Known, and harmless.")
    reviewer.click("button", "Bring it back")
    reviewer.sees("#notice", "Brought back.")
    assert [it["id"] for it in site.incidents()] == [stuck["id"]]

    sent = {"csrf": page.locator("[name=csrf]").first.input_value()}  # As from an older tab.
    again = page.request.post(f"{reviewer.url}/incidents/{stuck['id']}/bring-back", form=sent)
    assert again.status == 409 and "it is no longer dismissed" in again.text()


def test_a_rejection_dismisses_its_incident_for_good(site, reviewer):
    page = reviewer.visit(f"/proposals/{site.propose()}")
    page.keyboard.press("r")
    page.get_by_label("The incident").select_option(label="Dismiss it for good")
    page.get_by_label("Reason").fill("It is retired.")
    reviewer.follow("Control+Enter")
    reviewer.sees("#notice", "Rejected, and its incident is dismissed.")
    reviewer.sees("#outlook", "No new draft is coming")
    [dismissed] = site.json("status")["dismissed"]
    assert dismissed["dismissal"] == {"by": "operator", "reason": "It is retired.", "until": None}


def test_an_applied_fix_is_confirmed_in_the_reviewers_name(site, reviewer):
    page = reviewer.visit(f"/proposals/{(id := site.propose())}")
    expect(page.locator("#confirm")).to_have_count(0)
    reviewer.follow("a")
    reviewer.follow("c")
    reviewer.sees("#notice", "Confirmed.")
    expect(page.locator("#confirm")).to_have_count(0)
    shown = site.json("show", id)
    assert (shown["state"], shown["confirmed_by"]) == ("healed", "operator")


def test_a_wrong_answer_is_reported_with_a_test_that_has_to_fail(site, reviewer):
    site.configure(sandbox="bubblewrap")
    site.write("share.py", DIVIDES)
    reviewer.restart()
    reviewer.sign_in()
    page = reviewer.visit("/health")
    reviewer.click("link", "Wrong answer?")
    page.get_by_label("What is wrong").fill("It should round up.")
    page.get_by_label("A test that it fails").fill(TEST.format(3.5))
    reviewer.follow("Control+Enter")
    reviewer.sees("#refused", "the test does not show a wrong answer")
    expect(page.locator("#test")).to_have_value(TEST.format(3.5))

    page.fill("#test", TEST.format(4))
    reviewer.follow("Control+Enter")
    reviewer.sees("#notice", "Your report was taken. No model is configured")
    reviewer.sees("#evidence", "The report by operator It should round up.")
    assert [(it["file"], it["reported_by"]) for it in site.incidents()] == [
        ("share.py", "operator")
    ]
    reviewer.follow("i")
    reviewer.follow("w")
    expect(page.locator("#says")).to_have_value("")


def test_a_wrong_answer_is_reported_in_words_without_javascript(site, reviewer, browser):
    site.write("share.py", DIVIDES)
    with without_complaints(browser, java_script_enabled=False) as page:
        reviewer.sign_in(page)
        page.goto(f"{reviewer.url}/wrong-answer")
        page.get_by_label("File").select_option("share.py")
        page.get_by_label("What is wrong").fill("It should round up.")
        page.get_by_role("button", name="Report").click()
        expect(page.locator("h1")).to_have_text("Reported wrong: It should round up.")
