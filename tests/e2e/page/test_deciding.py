"""A reviewer at a real browser, against a running `selffix watch --listen`."""

from playwright.sync_api import expect

from tests.support.browser import sign_in_link, without_complaints
from tests.support.site import MENDED, NAME_ERROR, TYPO, until

SCRIPT = "<script>alert(1)</script>"


class Watched:
    """One running sidecar. Each step breaks a skill of its own."""

    def __init__(self, site):
        self.site = site
        self.link = until(lambda: sign_in_link(site.watch_output()))
        self.url = self.link.partition("/sign-in")[0]

    def break_skill(self, file, text=TYPO, logged="a skill failed"):
        self.site.write(file, text)
        self.site.say(f"{logged}\n{self.site.traceback(file, 'numbr', NAME_ERROR)}", "ERROR")

    def open_fix(self, page, file, **how):
        def offered():
            listed = page.request.get(f"{self.url}/api/proposals").json()["proposals"]
            return next((it["id"] for it in listed if it["file"] == file), None)

        self.break_skill(file, **how)
        page.goto(f"{self.url}/proposals/{until(offered)}")


def test_a_reviewer_decides_in_the_browser(site, browser):
    """One test, so that its steps share a sidecar however the suite is divided."""
    site.configure(sandbox="none", watch={"beat_s": 0.25})
    site.watch("--listen", "0")
    watched = Watched(site)
    with without_complaints(browser) as page:
        page.goto(watched.link)
        a_fix_appears_by_itself_and_is_approved_and_rolled_back_by_key(watched, page)
        a_refused_edit_comes_back_and_a_good_one_keeps_the_files_bom_and_crlf(watched, page)
        markup_in_a_log_a_skill_a_file_name_and_a_reason_stays_text(watched, page)
        a_page_follows_anothers_decision_and_says_when_it_is_cut_off(watched, page)
    with without_complaints(browser, java_script_enabled=False) as page:
        page.goto(watched.link)
        a_filter_and_a_rejection_need_no_javascript(watched, page)


def a_fix_appears_by_itself_and_is_approved_and_rolled_back_by_key(watched, page):
    page.keyboard.press("/")
    page.keyboard.type("half typed")
    watched.break_skill("keys.py")
    expect(page.locator("[data-row]", has_text="keys.py")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("half typed")

    page.goto(f"{watched.url}/?q=keys.py")
    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.keyboard.press("Alt+a")
    page.dispatch_event("body", "keydown", {"key": "a", "repeat": True})
    assert page.locator("[aria-busy]").count() == 0
    assert watched.site.read("keys.py") == TYPO
    with page.expect_navigation():
        page.keyboard.press("a")
    expect(page.locator(".notices")).to_contain_text("Approved")
    assert watched.site.read("keys.py") == MENDED

    page.keyboard.press("b")
    page.keyboard.type("It should round up.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#state")).to_have_text("Rolled back")
    assert watched.site.read("keys.py") == TYPO


def a_filter_and_a_rejection_need_no_javascript(watched, page):
    watched.open_fix(page, "plain.py")
    page.goto(watched.url)
    page.get_by_role("searchbox").fill("plain")
    page.get_by_role("button", name="Filter").click()
    page.locator("[data-row]").click()
    page.locator("#open-reject").click()
    page.locator("#approve button").click(force=True)  # Behind the dialog, so it does nothing.
    page.get_by_label("Reason").fill("Wrong name.")
    page.get_by_role("dialog").get_by_role("button", name="Reject").click()
    expect(page.locator("#decision")).to_contain_text("Rejected: Wrong name.")
    assert watched.site.read("plain.py") == TYPO
    page.get_by_role("link", name="Back to the queue").click()
    expect(page.get_by_role("searchbox")).to_have_value("plain")


def a_refused_edit_comes_back_and_a_good_one_keeps_the_files_bom_and_crlf(watched, page):
    def saved(text):
        return "\ufeff" + f"\n{text}".replace("\n", "\r\n")

    watched.open_fix(page, "edited.py", text=saved(TYPO))
    first = page.url
    with page.expect_navigation():
        page.keyboard.press("e")
    editor, broken = page.locator("#content"), f"\n{MENDED}def </textarea>\n"
    expect(editor).to_have_value(f"\n{MENDED}")
    editor.fill(broken)
    with page.expect_navigation():
        page.get_by_role("button", name="Re-check").click()
    expect(page.locator(".finding").first).to_contain_text("line 9")
    expect(editor).to_have_value(broken)

    mine = MENDED.replace("number // 2", "(number + 0) // 2")
    editor.fill(f"\n{mine}")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".notices")).to_contain_text("Your edit was checked")
    assert not page.url.startswith(first)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".notices")).to_contain_text("Approved")
    assert watched.site.read("edited.py") == saved(mine)


def markup_in_a_log_a_skill_a_file_name_and_a_reason_stays_text(watched, page):
    file = "<img src=x onerror=alert(1)>.py"
    watched.open_fix(page, file, text=f"{TYPO}# {SCRIPT}\n", logged=f"failed for {SCRIPT}")
    page.keyboard.press("r")
    page.keyboard.type(f"a bad {SCRIPT}")
    page.keyboard.press("Control+Enter")
    for part in ("#decision", "#evidence", ".diff", "#timeline"):
        expect(page.locator(part)).to_contain_text(SCRIPT)
    assert page.locator("main script, main img").count() == 0
    for path in ("/?state=past", "/incidents", "/health"):
        page.goto(watched.url + path)
        expect(page.locator("main")).to_contain_text("<img src=x")
        assert page.locator("main script, main img").count() == 0


def a_page_follows_anothers_decision_and_says_when_it_is_cut_off(watched, page):
    watched.open_fix(page, "shared.py")
    page.keyboard.press("r")
    page.keyboard.type("Half a thought")
    csrf = page.locator("#approve [name=csrf]").input_value()
    page.request.post(f"{page.url}/approve", form={"csrf": csrf})
    expect(page.locator("#state")).to_have_text("Awaiting reload")
    expect(page.locator("#approve")).to_have_count(0)
    expect(page.locator("#reject-text")).to_be_focused()
    expect(page.locator("#reject-text")).to_have_value("Half a thought")

    page.context.set_offline(True)
    expect(page.locator("#connection")).to_contain_text("does not answer")
