import pytest

from tests.support.site import DIVIDES, MENDED, NAME_ERROR, TYPO, ZERO, Beats

BIG = "// 2"
NEW_WAY = "TypeError: unsupported operand type(s) for //: 'str' and 'int'"
UNBRANCHED = "def handle(number):\n    return numbr // 2\n"
UNPARSED = MENDED.replace("number // 2", "number ?? 2")


def syntax_error(site):
    frame = '  File "/srv/skills/half.py", line 4\n    def handle(number)\n'
    trace = f"Traceback (most recent call last):\n{frame}SyntaxError: expected ':'"
    site.say(f"could not load skill half\n{trace}", "ERROR")


def applied(site, text=TYPO, **probation):
    site.configure(probation=probation)
    id, beats = site.propose(text), Beats(site)
    site.json("approve", id)
    return id, beats


def ending(site, beats, id):
    beats.until(lambda: site.state(id) not in ("awaiting-reload", "probation"))
    return site.json("show", id)


@pytest.mark.parametrize(
    ("before_load", "after_load", "state"),
    [
        ([], ["half answered in 0.1 ms"], "healed"),
        ([], [], "unverified"),
        (["half answered in 0.1 ms"], [], "unverified"),
        ([], ["share answered in 0.1 ms"], "unverified"),
    ],
)
def test_healed_needs_a_success_of_what_failed_on_the_new_code(
    site, before_load, after_load, state
):
    site.write("share.py", DIVIDES)
    id, beats = applied(site, UNBRANCHED, duration_s=0.2)
    for line in (*before_load, "loaded skill half", *after_load):
        site.say(line)
    assert ending(site, beats, id)["state"] == state and "numbr" not in site.read("half.py")
    assert site.incidents() == []


def test_old_code_failing_before_the_load_is_not_held_against_the_fix(site):
    id, beats = applied(site)
    site.fail("half.py", BIG, NEW_WAY)
    beats.beat()
    assert site.state(id) == "awaiting-reload"
    site.say("loaded skill half")
    beats.beat()
    assert site.state(id) == "probation"


def test_lines_written_before_the_swap_but_read_after_it_do_not_count(site):
    site.configure(reload={"command": "true"})
    id, beats = site.propose(), Beats(site)
    site.say("loaded skill half")
    site.fail("half.py", "numbr", NAME_ERROR)
    site.json("approve", id)
    beats.beat()
    assert site.state(id) == "probation"


def test_the_same_failure_returning_rolls_back_and_that_fix_is_not_offered_again(site):
    id, beats = applied(site)
    failure = site.log.read_text()
    site.say("loaded skill half")
    with site.log.open("a") as log:
        log.write(failure)
    assert "the same failure returned" in ending(site, beats, id)["note"]
    beats.until(lambda: site.incidents()[0]["state"] == "stuck")
    assert (site.read("half.py"), site.pending()) == (TYPO, [])


def test_a_new_failure_rolls_back_and_leaves_no_incident_of_its_own(site):
    id, beats = applied(site)
    site.say("loaded skill half")
    site.fail("half.py", BIG, NEW_WAY)
    assert "fails in a new way: TypeError" in ending(site, beats, id)["note"]
    assert (site.read("half.py"), len(site.incidents())) == (TYPO, 1)


def test_a_draft_that_the_host_cannot_load_is_rolled_back_with_no_load_line(site):
    id, beats = applied(site)
    syntax_error(site)
    assert "does not load" in ending(site, beats, id)["note"]
    assert site.read("half.py") == TYPO


def test_an_outage_another_skills_fault_or_a_fault_known_before_rolls_nothing_back(site):
    site.write("share.py", DIVIDES)
    id, beats = site.propose(), Beats(site)
    site.fail("half.py", "number / 2", "OverflowError: too large")
    beats.beat()
    site.json("approve", id)
    site.say("loaded skill half")
    site.fail("half.py", "number / 2", "OverflowError: too large")
    site.fail("half.py", BIG, "ConnectionRefusedError: [Errno 111] Connection refused")
    site.fail("share.py", "total / people", ZERO)
    beats.beat()
    assert (site.state(id), len(site.incidents())) == ("probation", 4)


@pytest.mark.parametrize(
    ("check", "state"), [("grep -q numbr skills/half.py", "rolled-back"), ("false", "unverified")]
)
def test_only_a_post_check_that_newly_fails_rolls_back(site, check, state):
    id, beats = applied(site, checks=[check], duration_s=0.2)
    site.say("loaded skill half")
    assert ending(site, beats, id)["state"] == state


def test_a_post_check_may_fail_while_the_host_comes_up(site):
    (site.folder / "up").touch()
    site.configure(reload={"command": "rm -f up"})
    id, beats = applied(site, checks=["test -e up"], check_grace_s=1000)
    beats.beat()
    assert site.state(id) == "probation"


def test_a_failure_while_nothing_watched_is_found_on_restart(site):
    id, _ = applied(site)
    site.say("loaded skill half")
    site.fail("half.py", BIG, NEW_WAY)
    assert ending(site, Beats(site), id)["state"] == "rolled-back"


def test_an_edit_during_probation_is_never_rolled_over(site):
    id, beats = applied(site)
    site.say("loaded skill half")
    site.fail("half.py", BIG, NEW_WAY)
    site.write("half.py", MENDED + "# mine\n")
    assert ending(site, beats, id)["state"] == "superseded"
    assert site.read("half.py") == MENDED + "# mine\n"


def test_a_fix_that_is_never_seen_to_load_ends_unverified(site):
    id, beats = applied(site, reload_wait_s=0.1)
    assert "never seen to load" in ending(site, beats, id)["note"]


def test_a_version_that_loads_is_not_rolled_back_to_one_that_did_not(site, model):
    site.use(model)
    site.write("half.py", UNPARSED)
    model.fix(MENDED)
    beats = Beats(site)
    (proposal,) = beats.until(site.pending)
    site.json("pause")
    site.json("approve", proposal["id"])
    site.say("loaded skill half")
    site.fail("half.py", BIG, NEW_WAY)
    ended = ending(site, beats, proposal["id"])
    assert (ended["state"], site.read("half.py")) == ("unverified", MENDED)
    assert ended["timeline"][-1]["event"] == "needs-a-person"
    with beats.workspace.store.read() as tx:
        (follow_up,) = tx.tickets.all("open")
    assert follow_up.budget == proposal["incident"] != follow_up.incident.id


def test_success_on_the_input_that_failed_shows_that_the_host_has_reloaded(site):
    site.write("half.py", TYPO)
    site.call("half", 200, error=site.traceback("half.py", "numbr", NAME_ERROR))
    id, beats = applied(site)
    site.call("half", 4, result=2)
    beats.beat()
    assert site.state(id) == "awaiting-reload"
    site.call("half", 200, result=100)
    beats.beat()
    assert site.state(id) == "probation"


def test_reloading_another_user_of_the_file_does_not_start_probation(site):
    site.write("other.py", "import half\n")
    id, beats = applied(site)
    site.say("loaded skill other")
    beats.beat()
    assert site.state(id) == "awaiting-reload"


def test_old_code_failing_on_a_line_quoted_from_the_new_file_costs_no_model_call(site, model):
    site.use(model)
    id, beats = applied(site, duration_s=0.1)
    site.fail("half.py", "number / 2", NEW_WAY)
    beats.beat()
    site.say("loaded skill half")
    ending(site, beats, id)
    beats.beat()
    [stays] = site.incidents()
    assert (stays["state"], stays["edited_since"], model.requests) == ("stuck", True, [])
