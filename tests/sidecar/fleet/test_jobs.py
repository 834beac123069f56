import pytest

from selffix.core.settings import Settings
from selffix.review.hints import safe_to_share
from selffix.sidecar.dispatch import pack_attempt
from selffix.sidecar.fleet import faults, handover
from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO, ZERO

STALE_TRACEBACK = f"""Traceback (most recent call last):
  File "/srv/skills/half.py", line 6, in handle
    return numbr // 2
{NAME_ERROR}"""


def test_other_bytes_get_their_own_draft_which_goes_stale_when_no_node_has_them(fleet):
    other = TYPO + "# a newer release\n"
    a, b = fleet.failing("a", "b")
    [c] = fleet.failing("c", text=other)
    fleet.work()
    fleet.beat(a, b, c)
    queued = {p["content"]: [it["node"] for it in p["rollout"]] for p in fleet.reviewer.pending()}
    assert queued == {MENDED: ["a", "b"], other.replace("numbr", "number"): ["c"]}

    c.write("half.py", MENDED)
    c.beat()
    assert [proposal["count"] for proposal in fleet.reviewer.pending()] == [2]


def test_a_draft_turned_down_for_one_node_is_offered_to_none(fleet):
    [a] = fleet.failing("a")
    fleet.reviewer.json("reject", fleet.propose(a), "-m", "no")
    [b] = fleet.failing("b")
    fleet.work()
    fleet.beat(a, b)
    assert [it["state"] for it in fleet.reviewer.incidents()] == ["stuck"]
    assert not fleet.reviewer.pending() and not fleet.asked

    fleet.reviewer.json("retry", fleet.reviewer.incidents()[0]["id"])
    b.beat()
    assert fleet.asked


def test_a_node_that_was_forgotten_asks_again_for_its_fault(fleet):
    [a] = fleet.failing("a")
    fleet.outlast(7, fleet.node("other"))
    assert [it["name"] for it in fleet.reviewer.json("status")["fleet"]] == ["other"]
    fleet.work()
    a.beat()
    assert fleet.parts(fleet.propose(a)) == {"a": "pending"}


def test_a_fault_that_a_worker_gives_up_while_a_node_packs_it_is_not_tried_again(
    fleet, monkeypatch
):
    def quicker(*arguments):
        monkeypatch.setattr(faults, "pack_attempt", pack_attempt)
        a.beat()
        fleet.work()
        return pack_attempt(*arguments)

    a, b = fleet.node("a", DIVIDES), fleet.node("b", DIVIDES)
    monkeypatch.setattr(faults, "pack_attempt", quicker)
    for node in (a, b):
        node.fail("half.py", "total / people", ZERO)
    b.beat()
    fleet.work()
    assert fleet.events().count("drafting") == 1


def test_a_fault_that_the_file_no_longer_has_is_closed_on_its_node(fleet):
    a = fleet.node("a", MENDED)
    a.say(f"a skill failed\n{STALE_TRACEBACK}", "ERROR")
    a.beat()
    fleet.work()
    a.beat()
    assert [entry.event for entry in a.beats.news][-1] == "gone" and not fleet.asked


def test_a_fix_that_healed_is_remembered_when_it_is_overwritten(fleet):
    [a] = fleet.failing("a")
    id = fleet.approve(a)
    a.beat()
    a.call("half", 200, result=100)
    fleet.serve_probation(a)
    assert fleet.proposal(id).state == "healed"

    a.write("half.py", TYPO)
    a.beat()
    a.break_down()
    assert a.text == TYPO
    assert fleet.proposal(fleet.propose(a)).fix.source == "memory"


@pytest.fixture
def dividing(fleet, model):
    def fail_on(name, text, **settings):
        node = fleet.node(name, text, **settings)
        node.fail("half.py", "total / people", ZERO)
        node.beat()
        return node

    caps = {"budget": {"calls_per_day": 1}, "drafting": {"reproduce": False}}
    fleet.settings = Settings(sandbox="none", model=model.name, api_base=model.url, **caps)
    model.fix(GUARDED)
    return fail_on


def test_all_nodes_spend_one_budget(fleet, model, dividing):
    dividing("a", DIVIDES)
    fleet.work()
    dividing("b", DIVIDES + "# a newer release\n")
    fleet.work()
    assert len(model.requests) == 1
    assert any("calls_per_day" in it["note"] for it in fleet.reviewer.incidents())


def test_an_attempt_that_is_run_again_passes_no_cap_and_only_the_last_is_filed(
    fleet, model, dividing
):
    dividing("a", DIVIDES)
    [fault] = fleet.asked
    lost, again = fleet.jobs.attempt(fault), fleet.jobs.attempt(fault)
    assert (lost.outcome.result, again.outcome.result) == ("offered", "over-budget")
    for attempt in (lost, again, again):
        fleet.jobs.file(attempt)
    assert len(model.requests) == 1 and not fleet.reviewer.pending()
    assert fleet.events().count("over-budget") == 1


def test_a_dismissal_stops_the_worker_that_holds_the_job_and_its_call_stays_charged(
    fleet, model, dividing, monkeypatch
):
    node, answer = dividing("a", DIVIDES), model.answer
    [incident] = fleet.reviewer.incidents()
    fleet.settings = fleet.settings.but(budget=Settings().budget)

    def dismiss_meanwhile(*request):
        fleet.reviewer.json("dismiss", incident["id"])
        return answer(*request)

    with monkeypatch.context() as patch:
        patch.setattr(model, "answer", dismiss_meanwhile)
        fleet.work()
    node.beat()
    status = fleet.reviewer.json("status")
    assert (status["proposals"], status["incidents"], fleet.asked) == ([], [], {})
    assert len(status["dismissed"]) == len(model.requests) == status["spent_today"]["calls"] == 1

    model.fix(GUARDED)
    fleet.reviewer.json("retry", incident["id"])
    node.beat()
    assert fleet.proposal(fleet.propose(node)).fix.content == GUARDED


def test_no_model_sees_a_nodes_secrets_and_the_database_gets_only_those_in_the_case(
    fleet, model, dividing, tmp_path, monkeypatch
):
    (tmp_path / "tokens.toml").write_text('one = "reviewers-word"\nother = "unsaid-word"\n')
    hook = "json://127.0.0.1:1/hook/a1b2c3d4e5f6"
    held = ["opensesame", "reviewers-word", "hunter%402", "from-the-environment", hook, "cut-in-"]
    with monkeypatch.context() as patch:
        patch.setenv("HOST_TOKEN", "from-the-environment")
        dividing(
            "a",
            DIVIDES + f"# {' '.join(held)}...\n",
            database=fleet.url.replace("selffix@", "selffix:hunter%402@"),
            secrets={"values": ["opensesame", "cut-in-unsaid-half", "unsaid-value"]},
            web={"tokens_file": str(tmp_path / "tokens.toml")},
            notify={"urls": [hook], "digest_s": 3600},
        )
    fleet.work()
    assert "total / people" in model.prompts[0]
    assert [secret for secret in held if secret in model.prompts[0]] == []
    assert "unsaid" not in fleet.stored() and "hunter@2" not in fleet.stored()


def test_a_nodes_secrets_file_is_masked_for_the_worker_and_stays_on_the_node(
    fleet, model, dividing, tmp_path
):
    (kept := tmp_path / "house.yaml").write_text("door: periwinkle\nother: unsaid-word\n")
    node = dividing("a", DIVIDES + "# periwinkle\n", secrets={"files": [str(kept)]})
    assert safe_to_share(node.beats.workspace, "try unsaid-word") == "try (masked)"
    fleet.work()
    assert "total / people" in model.prompts[0] and "periwinkle" not in model.prompts[0]
    assert "unsaid" not in fleet.stored()


def test_a_reviewers_hint_reaches_the_workers_model(fleet, model, dividing):
    fleet.settings = fleet.settings.but(budget=Settings().budget)
    id = fleet.propose(node := dividing("a", DIVIDES))
    model.fix(GUARDED + "# again\n")
    fleet.reviewer.json("reject", id, "-m", "no")
    fleet.reviewer.json("retry", id, "--hint", "nobody pays nothing")
    node.beat()
    fleet.work()
    assert ["nobody pays nothing" in prompt for prompt in model.prompts[:2]] == [False, True]


def test_pruning_forgets_a_fault_that_is_long_over(fleet):
    [a] = fleet.failing("a")
    fleet.propose(a)
    a.write("half.py", MENDED)
    a.beat()
    fleet.work()
    with fleet.store.read() as tx:
        [proposal] = tx.proposals.all()
    fleet.jobs.prune(before=fleet.clock.time() + 1)
    with fleet.store.read() as tx:
        assert not tx.proposals.all()
        assert proposal.fix.incident.id not in handover.requested_faults(tx)
