"""The page never loses typed text."""

from playwright.sync_api import expect

from tests.support.site import MENDED, until

BROKEN = f"{MENDED}def (\n"
MINE = MENDED.replace("number // 2", "(number + 0) // 2")


def test_a_refused_edit_is_not_left_unwarned_and_is_there_on_the_way_back(site, reviewer):
    page = reviewer.visit(f"/proposals/{site.propose()}/edit")
    page.fill("#content", BROKEN)
    reviewer.follow("Control+Enter")
    reviewer.sees("#refused", "did not pass the checks")
    asked = reviewer.answer_questions(agree=True)
    reviewer.click("link", "Health")
    assert asked == ["beforeunload"]

    page.go_back()
    expect(page.locator("#content")).to_have_value(BROKEN)
    page.get_by_role("button", name="Discard it").click()
    page.reload()
    expect(page.locator("#content")).to_have_value(MENDED)


def test_an_edit_and_a_reason_outlast_a_restart_and_are_forgotten_once_sent(site, reviewer):
    page = reviewer.visit(f"/proposals/{site.propose()}/edit?q=half")
    page.fill("#content", MINE)
    reviewer.restart()
    reviewer.follow("Control+Enter")
    reviewer.sees("main", "You were signed out, so nothing was sent")
    page.get_by_label("Token").fill(reviewer.token)
    reviewer.follow("Enter")
    expect(page.locator("#content")).to_have_value(MINE)
    assert page.url.endswith("/edit?q=half")
    reviewer.click("button", "Re-check")
    [edited] = site.pending()
    assert edited["content"] == MINE

    reviewer.restart()
    reviewer.send("r", "Not like this.")
    reviewer.page = page = page.context.new_page()  # Where the printed link opens.
    reviewer.sign_in()
    expect(page.locator("#reject-text")).to_have_value("Not like this.")
    reviewer.follow("Control+Enter")
    assert site.json("show", edited["id"])["note"] == "Not like this."
    assert page.evaluate("localStorage.length") == 0


def test_words_that_are_refused_or_have_lost_their_dialog_are_shown(site, reviewer):
    page = reviewer.visit(f"/proposals/{(id := site.propose())}")
    reviewer.send("h", "Round up.")
    reviewer.sees("#refused", "the hint was not taken")
    expect(page.locator("#redraft-text")).to_have_value("Round up.")
    site.run("reject", id)
    page.reload()
    expect(page.locator(".notices blockquote")).to_have_text("Round up.")


def test_signing_out_asks_before_it_discards_text(site, reviewer):
    page = reviewer.visit(f"/proposals/{site.propose()}/edit")
    page.fill("#content", MINE)
    asked = reviewer.answer_questions(agree=False)
    page.get_by_role("button", name="Sign out").click()
    assert until(lambda: asked) == ["confirm"]
    expect(page.locator("#content")).to_have_value(MINE)
    reviewer.answer_questions(agree=True)
    reviewer.click("button", "Sign out")
    assert page.evaluate("localStorage.length") == 0
