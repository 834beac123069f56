"""A model's draft may guard a sibling of the failing function, and do nothing else there."""

import pytest

from tests.repair.gate.drafts import FAILURE, edited, ruling

HOOKS = """class Plugin:
    def on_page(self, page):
        return self.feed.add(page)

    def on_end(self, site):
        self.writer.flush(site)
"""
INCIDENT = FAILURE.but(line=3, function="on_page", message="no attribute 'feed'", inputs=())


@pytest.mark.parametrize(
    ("condition", "then", "free"),
    [
        ("not self.enabled", "return", True),
        ("not self.enabled", "return site", True),
        ("not self.enabled", "self.public = True", False),
        ("self.busy", "return", False),
    ],
)
def test_only_the_same_guard_is_free_in_a_sibling(condition, then, free):
    guard = "        if {}:\n            {}\n".format
    new = edited(HOOKS, "page):\n", "page):\n" + guard("not self.enabled", "return page"))
    new = edited(new, "site):\n", "site):\n" + guard(condition, then))
    assert ("caution no-side-changes" not in ruling(HOOKS, new, incident=INCIDENT)) == free
