import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from selffix.cli.app import run
from selffix.cli.commands.doctor.checks import check_health
from selffix.store.watch_lock import WatchLock
from selffix.views.web import schemas
from tests.support import several
from tests.support.server import bearer, failure, serving
from tests.support.site import MENDED, TYPO, Beats


@pytest.fixture
def api(site):
    site.configure(sandbox="none")
    with serving(site, headers=bearer()) as client:
        yield client


def described(shape, answer):
    """The answer, once it is shown to have the fields of its description and no others."""
    assert answer.is_success, answer.text
    shape.model_validate(answer.json(), extra="forbid")
    return answer.json()


def test_a_proposal_is_read_approved_and_rolled_back(site, api):
    id = site.propose()
    path = f"/api/proposals/{id}"
    assert described(schemas.Proposals, api.get("/api/proposals")) == site.json("queue")
    assert described(schemas.ProposalInFull, api.get(path[:-2])) == site.json("show", id)
    assert len(described(schemas.Status, api.get("/api/status"))["proposals"]) == 1
    assert failure(api.post(f"{path}/rollback")) == (409, "pending")

    assert api.post(f"{path}/approve").json()["state"] == "awaiting-reload"
    assert site.read("half.py") == MENDED
    assert api.get("/api/proposals").json() == {"proposals": []}
    assert api.get("/api/proposals?state=all").json() == site.json("history")
    assert failure(api.post(f"{path}/reject")) == (409, "awaiting-reload")

    undone = api.post(f"{path}/rollback", json={"reason": "too slow"}).json()
    assert (undone["state"], undone["note"]) == ("rolled-back", "too slow")
    assert site.read("half.py") == TYPO


def test_a_proposal_is_edited_and_another_draft_is_asked_for(site, api, model):
    first = site.propose()
    edit = f"/api/proposals/{first}/edit"
    assert failure(api.post(edit, json={"content": "def ("})) == (409, "rejected")
    second = api.post(edit, json={"content": f"{MENDED}# Checked.\n"}).json()
    assert [proposal["id"] for proposal in site.pending()] == [second["id"]]

    redraft = f"/api/proposals/{second['id']}/redraft"
    assert failure(api.post(redraft, json={"hint": "round up"})) == (409, "hint-refused")
    site.use(model)
    Beats(site).close()
    api.post(redraft, json={"hint": "round up"})
    [incident] = described(schemas.Incidents, api.get("/api/incidents"))["incidents"]
    path = f"/api/incidents/{incident['id']}"
    assert api.post(f"{path}/retry").json()["incidents"][0]["state"] == "open"
    timeline = described(schemas.IncidentInFull, api.get(path))["timeline"]
    assert [it["detail"] for it in timeline if it["event"] == "retry"] == ["round up", ""]
    assert api.get("/api/incidents?state=closed&state=stuck").json() == {"incidents": []}
    assert api.post(f"{path}/dismiss").json()["incidents"][0]["state"] == "dismissed"


def test_an_incident_is_dismissed_with_its_proposal_and_brought_back(site, api):
    path = f"/api/proposals/{site.propose()}"
    assert failure(api.post(f"{path}/reject", json={"for": "soon"})) == (422, "usage")
    rejected = api.post(f"{path}/reject", json={"for": "7d", "reason": "retired"})
    incident = described(schemas.ProposalInFull, rejected)["incident_now"]
    assert incident["dismissal"]["by"] == "operator" and incident["dismissal"]["until"]
    assert api.get("/api/incidents").json() == {"incidents": []}
    assert described(schemas.Status, api.get("/api/status"))["dismissed"] == [incident]
    metrics = api.get("/metrics").text
    assert "selffix_dismissed_incidents 1.0" in metrics
    assert 'selffix_incidents{severity="high"} 0.0' in metrics

    path = f"/api/incidents/{incident['id']}"
    assert api.post(f"{path}/dismiss").json()["incidents"][0]["dismissal"]["until"] is None
    assert api.post(f"{path}/retry").json()["incidents"][0]["state"] == "open"


def test_a_wrong_answer_is_reported(site, api):
    site.write("half.py", MENDED)
    body = {"file": "half.py", "says": "It rounds above 100."}
    [incident] = described(schemas.Incidents, api.post("/api/incidents", json=body))["incidents"]
    assert (incident["reported_by"], incident["evidence"]) == ("operator", [body["says"]])
    assert failure(api.post("/api/incidents", json=body | {"test": "x"})) == (503, "no-sandbox")


def test_an_applied_fix_is_confirmed_in_the_name_of_the_token(site, api):
    path = f"/api/proposals/{site.propose()}"
    assert failure(api.post(f"{path}/confirm")) == (409, "pending")
    api.post(f"{path}/approve")
    confirmed = described(schemas.ProposalInFull, api.post(f"{path}/confirm"))
    assert (confirmed["state"], confirmed["confirmed_by"]) == ("healed", "operator")


def test_a_wrong_request_gets_a_status_a_code_and_a_reason(api):
    json = {"Content-Type": "application/json"}
    for method, path, body, expected in [
        ("GET", "proposals/none", None, (404, "unknown-id")),
        ("POST", "proposals/none/approve", None, (404, "unknown-id")),
        ("POST", "incidents/none/retry", None, (404, "unknown-id")),
        ("GET", "nothing", None, (404, "not-found")),
        ("GET", "pause", None, (405, "method-not-allowed")),
        ("GET", "proposals?state=nice", None, (422, "usage")),
        ("GET", "report?since=ever", None, (422, "usage")),
        ("POST", "proposals/none/edit", None, (422, "usage")),
        ("POST", "proposals/none/edit", rb'{"content": "\ud800"}', (422, "usage")),
        ("POST", "proposals/none/reject", b"{", (422, "usage")),
        ("POST", "proposals/none/reject", b'{"raeson": "x"}', (422, "usage")),
    ]:
        assert failure(api.request(method, f"/api/{path}", content=body, headers=json)) == expected
    assert api.get("/api/report?since=36h").json()["headline"].startswith("Last 36")


def test_a_broken_store_is_a_503_and_no_false_figures(site, api):
    (site.settings.state_dir / "selffix.db").write_bytes(b"not a database" * 100)
    assert failure(api.get("/api/proposals")) == (503, "store")
    assert api.get("/healthz").status_code == 503
    assert "selffix_incidents" not in api.get("/metrics").text


def test_reviewers_who_approve_at_once_cause_one_swap(site):
    site.configure(sandbox="none", reload={"command": "sh -c 'echo >> reloads'"})
    id, together = site.propose(), threading.Barrier(4)
    with serving(site, headers=bearer()) as api, ThreadPoolExecutor(4) as reviewers:

        def approve(by_api):
            together.wait()
            if by_api:
                return api.post(f"/api/proposals/{id}/approve").status_code
            return run(["approve", id])

        assert list(reviewers.map(approve, [True, True, True, False])) == [200, 200, 200, 0]
    assert (site.folder / "reloads").read_text() == "\n"
    assert [it["event"] for it in site.json("show", id)["timeline"]].count("applying") == 1


def samples(api, name):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return [it for family in families if family.name == name for it in family.samples]


def test_every_view_of_health_agrees(site):
    site.configure(sandbox="none")
    odd = 'a"} 1\\n'
    site.write(f"{odd}.py", MENDED)
    beats = Beats(site)

    def agreed():
        verdict, probe = api.get("/api/status").json()["health"], api.get("/healthz")
        assert verdict == site.json("status")["health"] == check_health(site.settings)[0]
        assert probe.json() == {"state": verdict["state"]}
        lit = {
            s.labels["part"]: s.labels["state"] for s in samples(api, "selffix_health") if s.value
        }
        assert lit == {part: verdict[part] for part in ("sidecar", "skills")}
        return verdict["state"], probe.status_code

    with serving(site, beats.workspace, headers=bearer()) as api:
        with WatchLock(site.skills):
            assert agreed() == ("ok", 200)
            site.fail(f"{odd}.py", "number / 2", "RuntimeError: no")
            api.post("/api/pause")
            beats.beat()
            assert agreed() == ("degraded", 200)
            assert [it.labels["skill"] for it in samples(api, "selffix_skill_state")] == [odd]
            beats.clock.skipped_s = 10**6
            assert api.head("/healthz").status_code == 503
            beats.clock.skipped_s = 0
        assert agreed() == ("down", 503)


def test_a_malformed_request_is_told_what_to_send(api):
    def message(answer):
        return answer.json()["error"]["message"]

    as_form = api.post("/api/proposals/ab/reject", data={"reason": "x"})
    assert "send Content-Type: application/json" in message(as_form)
    assert message(api.get("/api/proposals?state=x")).startswith("state: Input should be 'pending'")
    assert api.get("/api/pause").headers["allow"] == "POST"
    for path in ("/", "/metrics"):
        assert (api.head(path).status_code, api.head(path).content) == (200, b"")


def test_a_later_file_of_a_proposal_is_edited(site, api):
    id, invoice = several.proposed(site), several.MOVED["invoice.py"].replace('"."', '","')
    body = {"content": several.MOVED["money.py"], "others": {"invoice.py": invoice}}
    edited = described(schemas.ProposalInFull, api.post(f"/api/proposals/{id}/edit", json=body))
    assert {it["file"]: it["content"] for it in edited["edits"]} == several.MOVED | body["others"]
