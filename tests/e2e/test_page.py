"""A reviewer at a real browser, against a running `selffix watch --listen`."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.browser import chromium, sign_in_link
from tests.support.site import MENDED, NAME_ERROR, PATIENCE_S, TYPO, until

SCRIPT = "<script>alert(1)</script>"
expect.set_options(timeout=PATIENCE_S * 1000)


class Reviewer:
    """One sidecar and one browser. Each step breaks a skill of its own."""

    def __init__(self, site, browser):
        self.site, self.browser = site, browser
        self.link = until(lambda: sign_in_link(site.watch_output()))
        self.url = self.link.partition("/sign-in")[0]

    def signed_in(self, **options):
        page = self.browser.new_context(**options).new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.goto(self.link)
        return page

    def break_skill(self, file, text=TYPO, logged="a skill failed"):
        self.site.write(file, text)
        self.site.say(f"{logged}\n{self.site.traceback(file, 'numbr', NAME_ERROR)}", "ERROR")

    def open_fix(self, page, file, **how):
        def offered():
            listed = page.request.get(f"{self.url}/api/proposals").json()["proposals"]
            return next((it["id"] for it in listed if it["file"] == file), None)

        self.break_skill(file, **how)
        page.goto(f"{self.url}/proposals/{until(offered)}")


def test_a_reviewer_decides_in_the_browser(site):
    """One test, so that its steps share a sidecar and a browser however the suite is divided."""
    site.configure(sandbox="none", watch={"beat_s": 0.25})
    site.watch("--listen", "0")
    with chromium() as browser:
        reviewer = Reviewer(site, browser)
        with without_complaints(reviewer.signed_in()) as page:
            a_fix_appears_by_itself_and_is_approved_and_rolled_back_by_key(reviewer, page)
            a_refused_edit_comes_back_and_a_good_one_keeps_the_files_bom_and_crlf(reviewer, page)
            markup_in_a_log_a_skill_a_file_name_and_a_reason_stays_text(reviewer, page)
            a_page_follows_anothers_decision_and_says_when_it_is_cut_off(reviewer, page)
        a_rejection_needs_no_javascript(reviewer)


@contextmanager
def without_complaints(page):
    """The test fails on any script error, breach of the content policy, or alert."""
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    yield page
    page.context.close()
    expected = ("409 (Conflict)", "ERR_INTERNET_DISCONNECTED")
    assert [it for it in complaints if not str(it).endswith(expected)] == []


def a_fix_appears_by_itself_and_is_approved_and_rolled_back_by_key(reviewer, page):
    page.keyboard.press("/")
    page.keyboard.type("half typed")
    reviewer.break_skill("keys.py")
    expect(page.locator("[data-row]", has_text="keys.py")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("half typed")

    page.goto(f"{reviewer.url}/?q=keys.py")
    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.keyboard.press("Alt+a")
    page.dispatch_event("body", "keydown", {"key": "a", "repeat": True})
    assert page.locator("[aria-busy]").count() == 0
    assert reviewer.site.read("keys.py") == TYPO
    page.keyboard.press("a")
    expect(page.locator(".notices")).to_contain_text("Approved")
    assert reviewer.site.read("keys.py") == MENDED

    page.keyboard.press("b")
    page.keyboard.type("It should round up.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#state")).to_have_text("Rolled back")
    assert reviewer.site.read("keys.py") == TYPO


def a_rejection_needs_no_javascript(reviewer):
    page = reviewer.signed_in(java_script_enabled=False)
    reviewer.open_fix(page, "plain.py")
    page.locator("#open-reject").click()
    page.locator("#approve button").click(force=True)  # Behind the dialog, so it does nothing.
    page.get_by_label("Reason").fill("Wrong name.")
    page.get_by_role("dialog").get_by_role("button", name="Reject").click()
    expect(page.locator("#decision")).to_contain_text("Rejected: Wrong name.")
    assert reviewer.site.read("plain.py") == TYPO
    page.context.close()


def a_refused_edit_comes_back_and_a_good_one_keeps_the_files_bom_and_crlf(reviewer, page):
    def saved(text):
        return "\ufeff" + f"\n{text}".replace("\n", "\r\n")

    reviewer.open_fix(page, "edited.py", text=saved(TYPO))
    first = page.url
    page.keyboard.press("e")
    editor, broken = page.locator("#content"), f"\n{MENDED}def </textarea>\n"
    expect(editor).to_have_value(f"\n{MENDED}")
    editor.fill(broken)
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
    assert reviewer.site.read("edited.py") == saved(mine)


def markup_in_a_log_a_skill_a_file_name_and_a_reason_stays_text(reviewer, page):
    file = "<img src=x onerror=alert(1)>.py"
    reviewer.open_fix(page, file, text=f"{TYPO}# {SCRIPT}\n", logged=f"failed for {SCRIPT}")
    page.keyboard.press("r")
    page.keyboard.type(f"a bad {SCRIPT}")
    page.keyboard.press("Control+Enter")
    for part in ("#decision", "#evidence", ".diff", "#timeline"):
        expect(page.locator(part)).to_contain_text(SCRIPT)
    assert page.locator("main script, main img").count() == 0
    for path in ("/?state=past", "/incidents", "/health"):
        page.goto(reviewer.url + path)
        expect(page.locator("main")).to_contain_text("<img src=x")
        assert page.locator("main script, main img").count() == 0


def a_page_follows_anothers_decision_and_says_when_it_is_cut_off(reviewer, page):
    reviewer.open_fix(page, "shared.py")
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
