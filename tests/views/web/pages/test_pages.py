import html
import re

import pytest

from selffix.core.records.drafts import Stop
from selffix.store.transitions import Move, move_ticket, ticket_for
from selffix.store.workspace import Workspace
from tests.support import several
from tests.support.fixes import SLY, TRANSCRIPT, fix_of, investigated, queue
from tests.support.server import bearer, serving
from tests.support.site import DIVIDES, GUARDED, MENDED, TYPO, ZERO, Beats


@pytest.fixture
def client(site):
    site.configure(sandbox="none")
    with serving(site, headers=bearer()) as client:
        client.follow_redirects = True
        yield client


def said(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text)).split())


def test_the_queue_filters_and_a_decision_moves_a_proposal_to_the_past(site, client):
    id = site.propose()
    listed = {
        "": True,
        "q=HALF+nameerror&severity=high&source=mechanical&verdict=pass": True,
        "page=99": True,
        "q=other": False,
        "severity=low": False,
        "source=model": False,
        "verdict=caution": False,
        "state=on-trial": False,
        "state=past": False,
    }
    assert {query: id in client.get(f"/?{query}").text for query in listed} == listed
    assert "Nothing matches" in said(client.get("/?q=other"))

    assert "so there may be no other draft" in said(client.get(f"/proposals/{id}"))
    answer = client.post(f"/proposals/{id}/redraft", data={"hint": "Round up."})
    assert "the hint was not taken" in said(answer)
    assert "only another rule could" in said(client.post(f"/proposals/{id}/redraft"))
    assert id in client.get("/?state=rejected").text
    assert id not in client.get("/?state=healed").text
    assert "Approved" not in said(client.get(f"/proposals/{id}?did=approve"))


def test_an_empty_queue_says_why(site, client):
    assert "Nothing waits for review" in said(client.get("/"))
    site.run("pause")
    assert "Repairs are paused" in said(client.get("/"))
    site.configure(log=[])
    with serving(site, headers=bearer()) as deaf:
        assert "No log is being read" in said(deaf.get("/"))
        assert "No log is being read" in said(deaf.get("/health"))


def test_approving_after_the_file_changed_says_so_and_keeps_the_file(site, client):
    id = site.propose()
    site.write("half.py", TYPO + "# mine\n")
    answer = client.post(f"/proposals/{id}/approve")
    assert answer.status_code == 409
    assert "half.py changed after the draft was made" in said(answer)
    assert f"{id}/approve" not in answer.text
    assert site.read("half.py") == TYPO + "# mine\n"

    late = client.post(f"/proposals/{id}/edit", data={"content": MENDED + "# typed\n"})
    assert late.status_code == 409
    assert "# typed" in late.text


def test_a_models_draft_shows_its_cause_cost_and_findings(site, client, model):
    site.use(model)
    model.fix(GUARDED + "\n\ndef fee():\n    return 30\n")
    site.write("share.py", DIVIDES + "\n\ndef fee():\n    return 3\n")
    site.fail("share.py", "total / people", ZERO)
    [proposal] = site.json("replay", "--enqueue")["proposals"]
    page = said(client.get(f"/proposals/{proposal['id']}"))
    assert "handle fails with ZeroDivisionError at line 5." in page
    assert "1 model call, 150 tokens" in page
    assert "9+ return 30 ! Caution:" in page


def test_the_second_reviewer_is_told_who_decided(site, client):
    id = site.propose()
    site.run("approve", id)
    assert "Already decided by" in said(client.post(f"/proposals/{id}/approve"))


def test_a_reason_that_is_too_long_is_refused_and_given_back_whole(site, client):
    id, reason = site.propose(), "No. " * 1200
    answer = client.post(f"/proposals/{id}/reject", data={"reason": reason})
    assert "shorten it to 4,000" in said(answer) and f"{reason}</textarea>" in answer.text
    assert site.state(id) == "pending"


def test_a_page_says_who_approved_and_who_rolled_back(site, client, monkeypatch):
    monkeypatch.setenv("LOGNAME", "on-call")
    client.post(f"/proposals/{(id := site.propose())}/approve")
    site.run("rollback", id)
    page = said(client.get(f"/proposals/{id}"))
    assert page.count("Approved by operator") == page.count("Rolled back by on-call") == 2
    assert "Applying" not in page
    assert site.json("trail", id)["entries"][-1]["actor"] == "on-call"


def test_a_fix_on_trial_shows_the_time_left_and_then_the_failure_that_undid_it(site, client):
    site.configure(reload={"command": "true"})
    id, beats = site.propose(), Beats(site)
    site.run("approve", id)
    assert "for about 5 min more" in said(client.get(f"/proposals/{id}"))
    assert "1 on trial" in said(client.get("/health?q=half")).partition("Fixes held")[2]
    site.fail("half.py", "number // 2", "NameError: a new one")
    beats.until(lambda: site.state(id) == "rolled-back")
    pages = [said(client.get(f"/proposals/{id}"))]
    with beats.workspace.store.write() as tx:  # As the first release stored a rollback.
        undone = tx.proposals.get(id)
        bare = tuple(it.but(failure=None) for it in undone.observed.sightings)
        tx.proposals.put_observed(undone, undone.observed.but(sightings=bare))
        tx.proposals.put_journal(undone, undone.journal.but(broke=()))
    for page in (*pages, said(client.get(f"/proposals/{id}"))):
        regression = page.partition("What failed after the swap")[2]
        assert "NameError: a new one" in regression.partition("The fix")[0]


def test_a_secret_is_masked_on_the_lines_that_do_not_change(site, client):
    old = 'PASSWORD = "swordfish"\nSECRET = "the-old-one"\n'
    id = queue(site, fix_of("it.py", old, old.replace("old", "new")))
    page = said(client.get(f"/proposals/{id}"))
    assert 'PASSWORD = "(masked)"' in page and "swordfish" not in page
    assert 'SECRET = "the-new-one"' in page


def test_an_incident_with_no_proposal_says_why_and_takes_a_hint(site, client, model):
    beats = Beats(site)
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    [stuck] = beats.until(lambda: [it for it in site.incidents() if it["state"] == "stuck"])
    assert stuck["note"].replace("`", "") in said(client.get("/incidents"))
    assert "1 incident with no proposal" in said(client.get("/"))

    site.use(model)
    Beats(site).close()
    answer = client.post(f"/incidents/{stuck['id']}/retry", data={"hint": "Return 0."})
    assert "Return 0." in said(answer)
    assert site.incidents()[0]["state"] == "open"
    assert client.post(f"/incidents/{stuck['id']}/revert").status_code == 409


def test_a_change_that_broke_a_skill_can_be_reverted(site, client):
    sound = DIVIDES.replace("total / people", "total / (people or 1)")
    site.write("share.py", sound)
    beats = Beats(site)
    site.write("share.py", DIVIDES)
    beats.skip(120)
    site.fail("share.py", "total / people", ZERO)
    [incident] = beats.until(lambda: [it for it in site.incidents() if it["change"]])
    site.run("reject", beats.until(site.pending)[0]["id"])
    assert "Propose a revert" in said(client.get(f"/incidents/{incident['id']}"))

    answer = client.post(f"/incidents/{incident['id']}/revert")
    assert "The earlier version was checked" in said(answer)
    assert [it["content"] for it in site.pending()] == [sound]
    assert "Propose a revert" not in said(client.get(f"/incidents/{incident['id']}"))


def test_health_charts_the_worst_skills_first_and_marks_swaps(site, client):
    for number in range(60):
        site.write(f"quiet{number}.py", MENDED)
    beats = Beats(site)
    site.run("approve", id := site.propose())
    site.run("rollback", id)
    site.call("half", 4, result=2, duration_ms=30)
    beats.beat()
    page = client.get("/health")
    assert page.text.count('scope="row"') == 50
    assert re.search(r"failures of half; a swap at \S+ UTC; a rollback at", page.text)
    assert "Latency of half" in page.text
    assert client.get("/health?q=quiet59").text.count('scope="row"') == 1


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/proposals/ffff", 404, "no proposal 'ffff'"),
        ("/incidents/ffff", 404, "no incident 'ffff'"),
        ("/?state=<b>", 422, "the state '<b>'"),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_so(client, path, status, words):
    answer = client.get(path)
    assert answer.status_code == status
    assert words in said(answer)


def test_a_proposal_shows_its_test_cases_and_folded_transcript_as_text(site, client):
    page = client.get(f"/proposals/{queue(site, investigated())}")
    text = said(page)
    assert "The test written by a model" in text and "It ran on a model's values." in text
    assert "test_none shows the failure Beforeraises ZeroDivisionError Afterpasses" in text
    assert "return -1not run" in text and page.text.count('class="unrun"') == 1
    assert "2. read file: it.py -> first second" in text and page.text.count('class="step"') == 4
    assert SLY[:25] in text and SLY[:25] not in page.text and "\x1b" not in page.text


def test_each_file_of_a_fix_has_its_diff_and_its_editor(site, client):
    id = several.proposed(site)
    cards = client.get(f"/proposals/{id}").text.split('<div class="card diff">')[1:]
    assert [re.search("<code>(.*?)<", card)[1] for card in cards[:3]] == [*several.MOVED]
    assert client.get(f"/proposals/{id}/edit").text.count("<textarea") == 3

    money, cart, invoice = several.MOVED.values()
    form = {"content": money, "others": [cart, invoice + "print(totl)\n"]}
    cards = client.post(f"/proposals/{id}/edit", data=form).text.split('<div class="card diff">')
    assert ["no-new-errors" in card for card in cards[1:]] == [False, False, True]
    form["others"][1] = invoice.replace('"."', '","')
    assert "Your edit was checked" in said(client.post(f"/proposals/{id}/edit", data=form))
    assert [it["content"] for it in site.pending()[0]["edits"]] == [money, *form["others"]]


def test_an_incident_shows_the_models_question_and_how_to_answer(site, client):
    with Workspace.claim(site.settings).store.write() as tx:
        ticket = ticket_for(tx, investigated().incident)
        ticket = ticket.but(transcript=TRANSCRIPT, stop=Stop(reason="question", words=SLY))
        move_ticket(tx, ticket, Move.OPEN_STUCK, "the model asks")
    assert "Has a question" in said(client.get("/incidents"))
    page = client.get("/incidents/abc123")
    assert f"The model asks {SLY[:25]}" in said(page) and SLY[:25] not in page.text
    assert "Your answer" in said(page) and "The investigation 4 steps" in said(page)
    assert client.get("/api/incidents/abc123").json()["stop"] == dict(ticket.stop)


def test_captured_values_stand_beside_the_failing_line_as_text(site, host, client):
    skill = "def handle(reply, token):\n    return reply['temp']\n"
    host.run("import skill; call(skill.handle, {'now': {'temp': '<b>'}}, 'f3Zq81LmPx')", skill)
    (proposal,) = site.json("replay", "--enqueue")["proposals"]
    for path in (f"/proposals/{proposal['id']}", f"/incidents/{proposal['incident']}"):
        page = client.get(path)
        shown = "return reply['temp'] reply{'now': {'temp': '<b>'}}token'(masked)'"
        assert shown in said(page)
        assert "&lt;b&gt;" in page.text
