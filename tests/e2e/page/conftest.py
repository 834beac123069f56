from contextlib import closing

import pytest

from tests.support.browser import Reviewer, chromium, without_complaints


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while it is open, Playwright holds this thread's event loop."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def reviewer(site, browser):
    site.configure(sandbox="none")
    with without_complaints(browser) as page, closing(Reviewer(site, page)) as reviewer:
        yield reviewer
