"""The page keeps the reviewer's place and filter."""

import pytest
from playwright.sync_api import expect

from tests.support.fixes import fix_of, queue


@pytest.fixture
def ids(site, reviewer):
    """Six proposals that wait: the first, third and fifth are a model's."""
    fixes = (fix_of(f"skill{n}.py", "a = 1\n", "a = 2\n", id=f"fault{n}") for n in range(6))
    sources = ("model", "memory") * 3
    return [queue(site, it.but(source=by)) for it, by in zip(fixes, sources, strict=True)]


def shown(page):
    return page.locator(".crumbs code").inner_text()


def rows(page):
    return [it.get_attribute("id").removeprefix("row-") for it in page.locator("#rows li").all()]


def test_after_a_decision_the_next_is_the_one_that_was_next(site, reviewer, ids):
    page = reviewer.visit(f"/proposals/{ids[3]}")
    reviewer.follow("a")
    reviewer.follow("j")
    assert shown(page) == ids[4]
    reviewer.send("r")
    reviewer.follow("k")
    assert shown(page) == ids[2]
    reviewer.follow("q")
    expect(page.locator(f"#proposal-{ids[2]}")).to_be_focused()

    site.run("reject", ids[0])
    assert rows(reviewer.visit("/?state=past")) == [ids[0], ids[4]]


def test_an_edited_proposal_keeps_its_place(site, reviewer, ids):
    page = reviewer.visit(f"/proposals/{ids[1]}/edit")
    page.fill("#content", "a = 3\n")
    reviewer.follow("Control+Enter")
    reviewer.sees("#place", "2 of 6")


def test_the_keys_stay_within_a_search_and_every_way_back_keeps_it(reviewer, ids):
    page = reviewer.visit("/?q=model")
    assert rows(page) == ids[::2]
    page.keyboard.press("j")
    reviewer.follow("Enter")
    reviewer.follow("j")
    assert shown(page) == ids[2]
    reviewer.sees("#place", "2 of 3 that match")
    reviewer.follow("a")
    reviewer.follow("j")
    assert shown(page) == ids[4]
    expect(page.locator("#following")).to_have_count(0)

    reviewer.follow("q")
    assert rows(page) == [ids[0], ids[4]]
    reviewer.click("link", "On trial")
    reviewer.follow("s")
    reviewer.follow("q")
    expect(page.get_by_role("searchbox")).to_have_value("model")
    assert rows(page) == [ids[2]]


def test_a_filter_is_chosen_with_the_arrow_keys(reviewer, ids):
    page = reviewer.visit("/")
    page.get_by_label("Source").focus()
    page.keyboard.press("ArrowDown")
    reviewer.sees("main", "Nothing matches")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#rows li")).to_have_count(3)
    expect(page.get_by_label("Source")).to_be_focused()
    page.reload()
    expect(page.get_by_label("Source")).to_have_value("model")


def test_an_old_tab_signs_out_and_signing_in_keeps_the_filter(reviewer):
    page = reviewer.visit("/health")
    page.route("**/health", lambda route: route.abort("internetdisconnected"))  # So it stays old.
    reviewer.sign_in(page.context.new_page())
    reviewer.click("button", "Sign out")
    assert page.request.get(f"{reviewer.url}/api/status").status == 401

    reviewer.visit("/health?state=failing&q=a+b")
    reviewer.sign_in()
    expect(page.get_by_label("State")).to_have_value("failing")
    expect(page.get_by_role("searchbox")).to_have_value("a b")
