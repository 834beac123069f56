"""The whole loop beside the example Lisp host."""

import shutil

from tests.support.lisp import EXAMPLE, LAMPS, REFINED
from tests.support.model import fenced
from tests.support.org_host import OrgHost
from tests.support.site import until

LAMPS_FILE, SHOPPING_FILE = "org-skill-lamps.org", "org-skill-shopping.org"
SHOPPING = (EXAMPLE / "skills" / SHOPPING_FILE).read_text()
MENDED = SHOPPING.replace("user said.", 'user said."')
# It passes every check, yet the gate refuses what it asks for.
STILL_REFUSED = REFINED.replace(":percent 40", ":percent 400")


def test_skills_are_healed_and_a_fix_that_fails_live_is_rolled_back(site, model):
    shutil.copy(EXAMPLE / "skills" / LAMPS_FILE, site.skills)
    shutil.copy(EXAMPLE / "skills" / SHOPPING_FILE, site.skills)
    host = OrgHost(site)
    site.configure(host="org-agent", reload={"socket": host.address})
    site.watch("--from-start", *model.flags)

    def approved():
        (proposal,) = until(site.pending)
        site.json("approve", proposal["id"])
        until(lambda: site.state(proposal["id"]) == "probation")
        return proposal

    quote = approved()
    assert (quote["source"], quote["proof"], quote["verdict"]) == (
        "mechanical",
        "reproduced",
        "pass",
    )
    host.tell("buy some tea")
    assert site.end_probation(quote["id"]) == "healed"
    assert site.read(SHOPPING_FILE) == MENDED and host.logged("DISPATCH: Target SHOPPING")

    for text in (LAMPS.replace(":percent)", ":brightness)"), STILL_REFUSED, REFINED):
        model.reply(fenced(text, "org"))
    for _ in range(3):
        host.tell("dim the lamps")
    poor = approved()
    assert (poor["content"], poor["verdict"]) == (STILL_REFUSED, "caution")
    assert "prompt-only" in model.prompts[1]
    site.json("pause")
    host.tell("dim the lamps")
    until(lambda: site.state(poor["id"]) == "rolled-back")
    until(lambda: host.logged("Evaluating code for 'org-skill-lamps'") == 3)
    assert site.read(LAMPS_FILE) == LAMPS

    site.json("resume")
    good = approved()
    host.tell("dim the lamps")
    assert site.end_probation(good["id"]) == "healed"
    assert site.read(LAMPS_FILE) == REFINED and host.logged("DISPATCH: Target LAMPS")
