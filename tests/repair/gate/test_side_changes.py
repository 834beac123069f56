"""A model's draft may change what feeds the failing function, and guard its siblings."""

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


LISTENS = """class Plugin:
    def start(self, host):
        host.on("copied", self.record)

    def record(self, path):
        self.times[path] = 1

    def wipe(self):
        self.files.clear()

    def on_album(self):
        known = self.times.values()
        return min(known)
"""


@pytest.mark.parametrize(("listener", "free"), [("record", True), ("wipe", False)])
def test_a_method_that_sets_what_the_failing_one_reads_may_be_called_more(listener, free):
    new = edited(LISTENS, "host):\n", f'host):\n        host.on("linked", self.{listener})\n')
    incident = INCIDENT.but(line=13, function="on_album", message="empty")
    assert ("caution no-side-changes" not in ruling(LISTENS, new, incident=incident)) == free
