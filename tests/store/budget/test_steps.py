import pytest

from selffix.core.records.base import sha256
from selffix.core.wording import DAY_S, HOUR_S
from selffix.store.budget import budget_status
from selffix.store.budget.reserve import proposals_made, renew_if_held
from selffix.store.transitions import ticket_for
from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO, ZERO, Beats

PRICED = "openai/gpt-4o"


@pytest.fixture(autouse=True)
def no_sandbox(site, model):
    site.use(model)
    site.configure(sandbox="none")


def failing(site, *files, text=DIVIDES, code="total / people", error=ZERO):
    for file in files:
        site.write(file, text)
    beats = Beats(site)
    for file in files:
        site.fail(file, code, error)
    for _ in files:
        beats.beat()
    return beats


def typos(site, *files):
    return failing(site, *files, text=TYPO, code="numbr", error=NAME_ERROR)


def trail(beats, *events):
    with beats.workspace.store.read() as tx:
        return [entry for entry in tx.trail.after(0) if not events or entry.event in events]


def news(beats):
    entries = trail(beats, "budget", "budget-recovered")
    return [(entry.event, entry.facts["cap"], entry.facts["step"]) for entry in entries]


def stands(beats):
    with beats.workspace.store.read() as tx:
        return budget_status(tx, beats.workspace.settings)


@pytest.mark.parametrize(
    ("cap", "limit", "usage"),
    [
        ("calls_per_day", 1, (100, 50)),
        ("tokens_per_day", 3000, (900, 2000)),
        ("usd_per_day", 0.02, (700, 1800)),
    ],
)
def test_a_breach_is_reported_once_leaves_all_quiet_and_recovers(site, model, cap, limit, usage):
    site.configure(model=PRICED, budget={cap: limit})
    model.reply("Perhaps.", usage=usage)
    beats = failing(site, "share.py")
    before, beats = trail(beats), Beats(site)
    for _ in range(3):
        site.fail("share.py", "total / people", ZERO)
        beats.skip(HOUR_S)
    assert (beats.repairs, trail(beats), len(model.requests)) == (0, before, 1)
    assert 0 < stands(beats).forcing("model-free").used <= limit
    model.fix(GUARDED)
    beats.skip(DAY_S)
    assert [proposal["content"] for proposal in site.pending()] == [GUARDED]
    assert news(beats)[:2] == [("budget", cap, "model-free"), ("budget-recovered", cap, "normal")]


def test_the_reply_is_limited_to_what_the_money_pays_for(site, model):
    site.configure(model=PRICED, budget={"usd_per_incident": 0.005})
    model.fix(GUARDED, usage=(400, 100))
    (call,) = trail(failing(site, "share.py"), "model-call")
    assert model.requests[0]["max_tokens"] < 0.005 / 1e-5
    assert call.facts["usd"] == pytest.approx(400 * 2.5e-6 + 100 * 1e-5)


def test_the_steps_come_in_order_and_rules_still_mend(site, model):
    site.configure(budget={"calls_per_day": 2, "main_share": 0.5, "fallback_model": "openai/small"})
    for _ in range(3):
        model.reply("Perhaps.")
    failing(site, "share.py").beat()
    beats = typos(site, "half.py")
    assert [body["model"] for body in model.requests] == ["scripted", "small"]
    assert [step for _, _, step in news(beats)] == ["fallback-model", "model-free"]
    assert [proposal["content"] for proposal in site.pending()] == [MENDED]


def test_replay_goes_on_with_an_unpriced_fallback_when_the_money_is_gone(site, model):
    site.configure(model=PRICED, budget={"usd_per_day": 0, "fallback_model": "openai/small"})
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    model.fix(GUARDED)
    result = site.run("replay", "--json")
    assert [body["model"] for body in model.requests] == ["small"]
    assert [proposal["content"] for proposal in result.json["proposals"]] == [GUARDED]
    assert "fallback-model" in result.err and "price of openai/small is unknown" in result.err


def test_a_dead_model_gets_few_requests_however_many_incidents_wait(site, model):
    site.configure(budget={"failed_calls_per_hour": 2})
    beats = failing(site, "a.py", "b.py", "c.py", "d.py")
    for _ in range(3):
        beats.skip(600)
    assert len(model.requests) == 2
    assert news(beats) == [("budget", "failed_calls_per_hour", "model-free")]


def test_an_incidents_own_cap_is_reported_once(site, model):
    site.configure(budget={"calls_per_incident": 1})
    model.reply("Perhaps.")
    beats = failing(site, "share.py")
    site.json("replay")
    assert news(beats) == [("budget", "calls_per_incident", "model-free")]


def test_a_fix_that_never_lasts_is_given_up_until_a_retry(site):
    site.configure(budget={"proposals_per_incident": 2})
    beats = typos(site, "half.py")
    for edit in range(4):
        site.write("half.py", f"{TYPO}# {edit}\n")
        site.fail("half.py", "numbr", NAME_ERROR)
        beats.beat()
    (incident,) = site.incidents()
    made = site.json("history")["proposals"]
    assert (len(made), incident["state"], len(news(beats))) == (2, "stuck", 1)
    site.json("retry", incident["id"])
    assert beats.until(site.pending)


def test_only_a_fix_that_has_held_for_a_day_renews_the_budget(site):
    beats = typos(site, "half.py")
    incident, made = site.pending()[0]["incident"], []
    with beats.workspace.store.write() as tx:
        tx.trail.add("healed", incident=incident)
    for wait_s in (HOUR_S, DAY_S):
        beats.clock.skipped_s += wait_s
        with beats.workspace.store.write() as tx:
            renew_if_held(tx, tx.tickets.get(incident))
            made.append(proposals_made(tx, incident))
    assert made == [1, 0]


def test_a_fix_of_a_fix_spends_the_first_incidents_budget(site):
    beats = typos(site, "half.py")
    (proposal,) = site.pending()
    site.json("approve", proposal["id"])
    with beats.workspace.store.read() as tx:
        second = tx.tickets.get(proposal["incident"]).incident.but(id="second")
        budgets = [ticket_for(tx, second, sha256(text)).budget for text in (MENDED, "edited")]
    assert budgets == [proposal["incident"], "second"]


def test_the_swap_cap_holds_back_auto_but_not_a_person(site):
    site.configure(sandbox="bubblewrap", auto="loads", budget={"swaps_per_hour": 1})
    beats = typos(site, "a.py", "b.py", "c.py")
    first, _ = site.pending()
    site.json("approve", first["id"])
    beats.beat()
    assert len(site.pending()) == 1
    assert news(beats) == [("budget", "swaps_per_hour", "review-only")]
    beats.skip(HOUR_S)
    assert [site.read(file) for file in ("a.py", "b.py", "c.py")] == [MENDED] * 3


def test_without_sandbox_time_nothing_is_drafted_until_it_recovers(site):
    site.configure(sandbox="bubblewrap", budget={"sandbox_s_per_day": 120.001})
    beats = typos(site, "a.py", "b.py")
    assert (beats.repairs, len(trail(beats, "sandbox-run")), len(site.pending())) == (1, 1, 1)
    assert "review-only" in site.json("replay")["incidents"][0]["note"]
    site.configure(budget={"sandbox_s_per_day": 600})
    beats = Beats(site)
    assert beats.until(lambda: len(site.pending()) == 2)
    assert [event for event, _, _ in news(beats)] == ["budget", "budget-recovered"]


def test_a_replay_that_ends_badly_leaves_its_calls_under_the_hosts_id(site, model):
    site.write("share.py", DIVIDES)
    error = site.traceback("share.py", "total / people", ZERO)
    site.call("share", 1, 0, error=ZERO, traceback=error, correlation_id="req-7")
    model.reply("Perhaps.")
    assert site.run("replay").code == 3
    calls = trail(Beats(site), "model-call")
    assert [call.facts["result"] for call in calls] == ["answered", "model-request"]
    assert {(call.file, call.correlation_id) for call in calls} == {("share.py", "req-7")}
