"""The Chromium on PATH, kept off the network, and a reviewer who uses it."""

import re
import shutil
from contextlib import ExitStack, contextmanager

from playwright.sync_api import expect, sync_playwright

from selffix.cli.review_queue import queue_of
from selffix.store.workspace import Workspace
from selffix.views.web.server import Server, bind
from tests.support.site import PATIENCE_S

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_EXPECTED = ("401 (Unauthorized)", "409 (Conflict)", "ERR_INTERNET_DISCONNECTED")
_RESTARTING = ("ERR_CONNECTION_REFUSED", "ERR_CONNECTION_RESET", "ERR_EMPTY_RESPONSE")

expect.set_options(timeout=PATIENCE_S * 1000)


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "Chromium is not on PATH; scripts/setup installs it"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_OFFLINE)
        yield browser
        browser.close()


def sign_in_link(watch_output):
    found = re.search(r"http://\S+/sign-in\?token=\S+", watch_output)
    return found and found[0]


@contextmanager
def without_complaints(browser, **options):
    """Yield a page. The test fails on any script error, breach of the content policy, or alert."""
    complaints = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        context.on("console", lambda message: complaints.append(message.text))
        context.on("weberror", lambda it: complaints.append(str(it.error)))
        page = context.new_page()
        page.on(
            "dialog", lambda it: it.type == "alert" and (complaints.append("alert"), it.accept())
        )
        yield page
    assert [it for it in complaints if not it.endswith(_EXPECTED + _RESTARTING)] == []


class Reviewer:
    """A signed-in page, and a server in the test's own process, which starts in a moment."""

    def __init__(self, site, page):
        self.page, self._site = page, site
        self._running, self._starts, self._listen = ExitStack(), 0, "0"
        self.restart()
        self.sign_in()

    def restart(self):
        """Serve at the same address with a new token, as a restarted `watch` does."""
        self.close()
        self._starts += 1
        self.token = f"the-token-of-start-{self._starts}"
        listener = self._running.enter_context(bind(self._listen))
        queue = queue_of(Workspace.claim(self._site.settings))
        self.url = self._running.enter_context(Server(queue, listener, self.token)).url
        self._listen = self.url.rpartition(":")[2]

    def close(self):
        self._running.close()

    def sign_in(self, page=None):
        (page or self.page).goto(f"{self.url}/sign-in?token={self.token}")

    def visit(self, path):
        self.page.goto(self.url + path)
        return self.page

    def follow(self, key):
        """Press a key that leads to another page, and wait until that one listens."""
        with self.page.expect_navigation():
            self.page.keyboard.press(key)

    def click(self, role, name):
        """The same for a link or a button."""
        with self.page.expect_navigation():
            self.page.get_by_role(role, name=name).click()

    def send(self, key, text=""):
        """Open a dialog, type and send."""
        self.page.keyboard.press(key)
        self.page.keyboard.type(text)
        self.follow("Control+Enter")

    def sees(self, selector, text):
        """Wait for a text, with the page's next update brought forward."""
        self.page.dispatch_event("body", "visibilitychange")
        expect(self.page.locator(selector)).to_contain_text(text)

    def answer_questions(self, *, agree):
        """Answer the browser's own dialogs, and return the list of their kinds."""
        asked = []

        def answer(dialog):
            asked.append(dialog.type)
            (dialog.accept if agree else dialog.dismiss)()

        self.page.once("dialog", answer)
        return asked
