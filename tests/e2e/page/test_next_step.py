"""The page always gives a next step."""

import re

from playwright.sync_api import expect

from tests.support.site import DIVIDES, GUARDED, MENDED, ZERO, Beats

DATED = r"\d\d \w{3} \d{4} \d\d:\d\d UTC"


def test_a_file_mended_by_hand_is_followed_until_its_incident_is_past(site, reviewer):
    id = site.propose()
    editor = reviewer.page.context.new_page()
    editor.goto(f"{reviewer.url}/proposals/{id}/edit")
    page = reviewer.visit(f"/proposals/{id}")
    site.write("half.py", f"{MENDED}# By hand.\n")
    reviewer.follow("a")
    for part in (page.locator("#outlook"), editor.locator("#notice")):
        expect(part).to_contain_text(re.compile(r"any edit was kept.*whether the failure is gone"))
    expect(editor.get_by_role("button", name="Re-check")).to_be_disabled()

    Beats(site).until(lambda: not site.incidents())
    reviewer.sees("#outlook", "The incident is closed: ")
    reviewer.follow("i")
    reviewer.click("link", "Past")
    reviewer.sees("#incidents", re.compile(f"From {DATED} to {DATED}"))


def test_health_tells_since_when_a_skill_fails_what_it_cost_and_where_to_go(site, reviewer, model):
    site.use(model)
    model.fix(GUARDED)
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    site.call("share", 1, 0, error=site.traceback("share.py", "total / people", ZERO))
    [proposal] = beats.until(site.pending)
    page = reviewer.visit("/health")
    reviewer.sees(".skills", re.compile(f"Since {DATED}"))
    reviewer.sees(".skills", "Spent: 1 model call, 150 tokens")
    reviewer.sees("#spent", "1 model call, 150 tokens")
    reviewer.sees(".skills .times", re.compile(r"\d\d:00 UTC now"))
    links = [it.get_attribute("href") for it in page.locator(".skills a").all()]
    assert links[:2] == [f"/incidents/{proposal['incident']}", f"/proposals/{proposal['id']}"]


def test_an_edit_has_line_numbers_keeps_the_cause_and_is_linked_from_the_old(site, reviewer):
    page = reviewer.visit(f"/proposals/{(old := site.propose())}")
    cause = page.locator("#change .lead").inner_text()
    reviewer.follow("e")
    page.fill("#content", MENDED + "# More.\n" * 40)
    assert page.inner_text(".numbered pre").split() == [str(n) for n in range(1, 49)]
    assert page.eval_on_selector("#content", "it => it.scrollHeight <= it.clientHeight")
    reviewer.follow("Control+Enter")
    reviewer.sees("#change .lead", cause)

    site.run("reject", new := site.pending()[0]["id"])
    reviewer.visit(f"/proposals/{old}")
    expect(page.locator("#decision")).not_to_contain_text("edit was kept")
    reviewer.click("link", "Open the proposal that replaced it")
    assert page.url.endswith(new)


def test_on_a_phone_every_page_fits_and_the_logo_has_a_name(site, reviewer):
    id, page = site.propose(), reviewer.page
    page.set_viewport_size({"width": 360, "height": 740})
    lists = "/", "/incidents", "/health"
    for path in (*lists, f"/proposals/{id}", f"/proposals/{id}/edit", "/wrong-answer"):
        reviewer.visit(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    expect(page.locator(".brand")).to_have_accessible_name("selffix: the queue")
