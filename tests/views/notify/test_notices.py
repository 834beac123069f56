import re

import pytest
from markdown_it import MarkdownIt

from selffix.core.masking.masker import Masker
from selffix.core.records.verdicts import Example, Verdict
from selffix.core.settings import Settings
from selffix.store.workspace import Workspace
from selffix.views.notify.notices import NoticeWriter, defanged, notification_of
from tests.support.fixes import failing, fix_of, queue
from tests.support.site import DIVIDES, GUARDED, TYPO


def told(site, event, *added, **about):
    store = Workspace.join(site.settings).store
    with store.write() as tx:
        for detail in added:
            tx.trail.add(event, detail, **about)
        entries = [entry for entry in tx.trail.after(0) if entry.event == event]
        news = list(filter(None, map(NoticeWriter(site.settings, tx).notice, entries)))
    return notification_of(news, site.settings) if news else None


def test_a_proposal_says_what_broke_the_proof_and_how_to_act_until_it_is_turned_down(site):
    site.configure(sandbox="none", listen="8080")
    id = site.propose(TYPO + 'PASSWORD = "swordfish"\n')
    message = told(site, "proposed")
    assert message.title == "selffix: a fix of half.py waits for review"
    broke, cause, proof, *actions = message.body.splitlines()
    assert "NameError: name 'numbr' is not defined" in broke
    assert cause == "Cause: 'numbr' is a misspelling of 'number'."
    assert proof.startswith("Proof: A static check finds the fault in the original and not")
    assert actions == [f"Run: selffix review {id}", f"Open: http://127.0.0.1:8080/proposals/{id}"]

    site.configure(web={"url": "https://fix.example.com"})
    body = told(site, "needs-a-person", "swordfish @here", incident=None, proposal=id).body
    assert "Why: (masked) \uff20here" in body
    assert body.endswith(f"https://fix.example.com/proposals/{id}")

    site.json("reject", id)
    assert told(site, "proposed") is None


def test_the_cause_quotes_no_argument_that_is_a_password(site):
    old, new = (text.replace("total", "password") for text in (DIVIDES, GUARDED))
    example = Example(input='handle("hunter22", 0)', before="fails", after="returns 0")
    verdict = Verdict(verdict="pass", proof="reproduced", failing_input=example)
    inputs = failing("it.py", "handle", "hunter22", 0)
    queue(site, fix_of("it.py", old, new, verdict, function="handle", line=5, **inputs))
    cause = """Cause: 'handle' fails at line 5, on 'handle("(masked)", 0)'."""
    assert cause in told(site, "proposed").body


def test_an_unproven_fix_is_named_as_such_with_what_would_prove_it(site):
    queue(site, fix_of("it.py", DIVIDES, GUARDED))
    message = told(site, "proposed")
    assert message.title == "selffix: an unproven fix of it.py waits for review"
    assert "with call records of the failure, would prove it" in message.body


def test_a_burst_is_one_short_digest(site):
    message = told(site, "budget", *map(str, range(30)))
    assert message.title == "selffix: 30 updates"
    assert message.body.splitlines()[7:] == [
        "- a budget is spent: selffix status",
        "and 22 more: selffix trail",
    ]


def test_a_report_names_its_file(site):
    body = told(site, "report", "2 healed", facts={"path": "/srv/report.md"}).body
    assert body == "In brief: 2 healed\nFile: /srv/report.md\nRun: selffix report"


@pytest.mark.parametrize(
    "text",
    [
        "@everyone <!channel> <@U1> <@&12> #general",
        "[here](https://example.com) ![](x) <https://example.com|here>",
        "**a** _b_ __c__ ~~d~~ ||e|| `f` \\* &lt; :fire:",
        "<script>alert(1)</script> www.example.com 10.1.2.3 mailto:me example\u3002com",
        "one\n\n# two\r\x1b[2J\u202e\ud800",
        "half.py.example.com example.half.py half.py/x",
    ],
)
def test_hostile_text_stays_text(text):
    line = f"Broke: {defanged(text, 'half.py')}"
    assert MarkdownIt().enable("strikethrough").render(line) == f"<p>{line}</p>\n"
    assert not re.search(r"[@<>#|]|:\S|[.\u3002][a-z]|(\d+\.){3}", line)
    assert line.isprintable()


def test_ordinary_text_reads_as_it_was_and_a_long_one_is_cut():
    text = "a/my_skill.py: KeyError: 'user_id' after 1.5 s (twice)."
    assert defanged(text, "a/my_skill.py") == text
    assert len(defanged("x" * 9000)) < 250


def test_urls_and_their_tokens_are_masked_but_not_their_hosts():
    urls = "ntfy://mytopic, mmost://chat.example.com/h00kh00kh00k json://me:letmein@localhost"
    settings = Settings(notify={"urls": urls})
    masked = Masker(settings).mask("ntfy://mytopic /hooks/h00kh00kh00k letmein chat.example.com")
    assert re.sub(r"__MASKED_\d__", "X", masked) == "X /hooks/X X chat.example.com"
    assert "mytopic" not in repr(settings)
