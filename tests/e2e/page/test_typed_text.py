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


def test_a_choice_outlasts_a_reload_and_a_refusal_and_is_forgotten_once_sent(site, reviewer):
    page = reviewer.visit(f"/proposals/{site.propose()}")
    page.keyboard.press("r")
    page.get_by_label("The incident").select_option("30d")
    page.get_by_label("Reason").fill("x" * 4001)
    page.reload()
    expect(page.locator("#dismiss-for")).to_have_value("30d")
    with page.expect_navigation() as refused:
        page.keyboard.press("Control+Enter")
    assert '<option value="30d" selected>' in refused.value.text()  # For a page without scripts.
    reviewer.sees("#refused", "shorten it")
    page.reload()
    page.get_by_label("Reason").fill("Retired.")
    reviewer.follow("Control+Enter")
    reviewer.sees("#notice", "its incident is dismissed")
    assert page.evaluate("localStorage.length") == 0


def test_a_chosen_file_outlasts_a_reload_but_not_a_link_to_another(site, reviewer):
    for file in ("half.py", "other.py"):
        site.write(file, MENDED)
    page = reviewer.visit("/wrong-answer")
    page.get_by_label("File").select_option("other.py")
    page.reload()
    expect(page.locator("#file")).to_have_value("other.py")
    reviewer.visit("/wrong-answer?file=half.py")
    expect(page.locator("#file")).to_have_value("half.py")
