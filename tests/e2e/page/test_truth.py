"""The page never says what is not so."""

from playwright.sync_api import expect

from tests.support.site import DIVIDES, GUARDED, ZERO, Beats, until

REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"


def test_the_notice_of_an_approval_goes_when_the_fix_is_rolled_back(site, reviewer):
    page = reviewer.visit(f"/proposals/{(id := site.propose())}")
    reviewer.follow("a")
    reviewer.sees("#notice", "Approved. The fix was written")
    site.run("rollback", id)
    reviewer.sees("#state", "Rolled back")
    expect(page.locator("#notice")).to_be_empty()


def test_a_reason_that_comes_too_late_is_not_said_to_be_heard(site, reviewer):
    page = reviewer.visit(f"/proposals/{(id := site.propose())}")
    page.keyboard.press("r")
    page.request.post(f"{page.url}/reject", form={"csrf": page.input_value("#approve input")})
    reviewer.sees("#state", "Rejected")
    page.keyboard.type("It is quite wrong.")
    reviewer.follow("Control+Enter")
    reviewer.sees(".notices", "Already decided by operator. You changed nothing.")
    expect(page.locator(".notices blockquote")).to_have_text(["It is quite wrong."])
    assert site.json("show", id)["note"] == "no reason was given"


def test_without_a_model_no_draft_is_promised(site, reviewer):
    beats = Beats(site)
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    [stuck] = beats.until(lambda: [it for it in site.incidents() if it["state"] == "stuck"])
    page = reviewer.visit(f"/incidents/{stuck['id']}")
    reviewer.sees("#retry", "there may be no draft")
    reviewer.send("h")
    reviewer.sees("#notice .warn", "there may be no draft")
    beats.until(lambda: site.incidents()[0]["state"] == "stuck")
    reviewer.sees("#state", "Needs a person")
    expect(page.locator("#notice")).to_be_empty()


def test_health_follows_a_skill_that_is_broken_by_an_edit_and_reverted(site, reviewer):
    site.configure(reload={"command": "true"}, probation={"duration_s": 0.01})
    site.write("share.py", GUARDED)
    beats = Beats(site)
    for people in range(5):
        site.call("share", 60, people, result=60 / people if people else 0)
    beats.beat()
    page = reviewer.visit("/health")
    reviewer.sees(".filters", "Healthy (1)")

    site.write("share.py", GUARDED.replace("people):", "people)"))
    [proposal] = beats.until(site.pending)
    reviewer.sees(".skills .badge", "Does not load")
    expect(page.locator(".skills")).not_to_contain_text("0%")
    expect(page.locator(".filters")).to_contain_text("Healthy (0)")
    expect(page.locator(".filters")).to_contain_text("Failing (1)")

    site.json("approve", proposal["id"])
    site.call("share", 4, 2, result=2)
    beats.until(lambda: site.state(proposal["id"]) == "healed")
    reviewer.sees(".skills .badge", "Healthy")


def test_a_service_that_is_back_after_two_outages_needs_no_person(site, reviewer):
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    error = site.traceback("share.py", "total / people", REFUSED)
    for outcome in ({"error": error}, {"result": 2}) * 2:
        site.call("share", 4, 2, **outcome)
        beats.beat()
    page = reviewer.visit(f"/incidents/{until(site.incidents)[0]['id']}")
    reviewer.sees("#state", "Working again, being watched")
    expect(page.locator("#advice")).to_have_count(0)
    assert site.json("report")["needs_a_person"] == []
    site.call("share", 4, 2, error=error)
    beats.beat()
    reviewer.sees("#state", "Needs a person")


def test_a_failure_of_a_deleted_skill_says_that_the_file_is_gone(site, reviewer):
    path, beats = site.write("share.py", DIVIDES), Beats(site)
    error = site.traceback("share.py", "total / people", ZERO)
    path.unlink()
    beats.skip(2)
    site.say(f"a skill failed\n{error}", "ERROR")
    beats.until(site.incidents)
    page = reviewer.visit("/incidents")
    reviewer.sees("#incidents", "share.py was deleted, but the host still runs it")
    expect(page.locator("main")).not_to_contain_text("--skills")
