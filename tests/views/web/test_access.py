import re

import pytest

from selffix.core.errors import UsageError
from selffix.store.workspace import Workspace
from selffix.views.web.middleware import MAX_BODY_BYTES
from selffix.views.web.tokens import Tokens
from tests.support.server import TOKEN, bearer, failure, serving
from tests.support.site import Clock

PAGE = {"Accept": "text/html"}


def csrf_of(site, browser):
    tokens = Tokens(Workspace.join(site.settings), TOKEN)
    return tokens.session(browser.cookies[tokens.cookie]).csrf


def test_nothing_about_the_skills_is_told_without_a_token(site):
    with serving(site) as client:
        described = client.get("/openapi.json", headers=bearer()).json()["paths"]
        assert "/" not in described
        asked = [(method, path) for path, methods in described.items() for method in methods]
        asked += [("get", path) for path in ("/", "/openapi.json", "/nothing")]
        for headers in ({}, bearer("wrong"), {"Authorization": "Bearer"}):
            answers = {p: client.request(m, p, headers=headers).status_code for m, p in asked}
            assert [path for path, status in answers.items() if status != 401] == ["/healthz"]
        assert failure(client.get("/api/status", params={"token": TOKEN})) == (401, "unauthorized")
        assert client.get("/static/base.css").is_success
        assert client.get("/static/%2e%2e/rendering.py").status_code == 404


def test_every_answer_has_the_protective_headers(site):
    with serving(site) as client:
        answers = [client.get(path) for path in ("/", "/healthz", "/api/status")]
        answers += [client.get(path, headers=bearer()) for path in ("/static/base.css", "/docs")]
    assert [answer.status_code for answer in answers[-2:]] == [200, 404]
    for headers in (answer.headers for answer in answers):
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert not re.search(r"unsafe|http|\*", headers["content-security-policy"])
        assert headers["x-content-type-options"] == "nosniff"
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "same-origin")


def test_signing_in_swaps_the_token_for_a_cookie_and_leads_to_the_wanted_page(site):
    with serving(site) as browser:
        assert browser.get("/proposals/ab12", headers=PAGE).status_code == 401
        assert browser.get("/favicon.ico").status_code == 401
        assert browser.post("/sign-in", data={"token": "wrông"}).status_code == 401
        answer = browser.get("/sign-in", params={"token": TOKEN})
        assert (answer.status_code, answer.headers["location"]) == (303, "/proposals/ab12")
        cookie = answer.headers.get_list("set-cookie")[0]
        assert "HttpOnly" in cookie
        assert "SameSite=lax" in cookie
        assert TOKEN not in cookie
        assert browser.get("/api/status").status_code == 200

        [(name, session)] = browser.cookies.items()
        browser.post("/sign-out", data={"csrf": csrf_of(site, browser)})
        assert browser.get("/", headers={"Cookie": f"{name}={session}"}).status_code == 401
        assert Tokens(Workspace.join(site.settings), TOKEN).session(session) is None
        assert browser.get(f"{browser.base_url}//example.com", headers=PAGE).status_code == 401
        assert browser.post("/sign-in", data={"token": TOKEN}).headers["location"] == "/"


@pytest.mark.parametrize(
    ("referer", "wanted"),
    [("/proposals/ab12/edit?q=a+b", "/proposals/ab12/edit?q=a+b"), ("//example.com", "/")],
)
def test_a_form_sent_while_signed_out_leads_back_to_its_page(site, referer, wanted):
    with serving(site) as browser:
        headers = PAGE | {"Referer": f"{browser.base_url}{referer}"}
        assert browser.post("/proposals/ab12/edit", headers=headers).status_code == 401
        assert browser.post("/sign-in", data={"token": TOKEN}).headers["location"] == wanted


def test_a_browser_changes_nothing_without_its_csrf_token_and_origin(site):
    site.configure(web={"url": "http://selffix.example.com/"})
    with serving(site) as browser:
        browser.post("/sign-in", data={"token": TOKEN})
        good = {"csrf": csrf_of(site, browser)}
        for form, origin, code in [
            ({}, {}, "csrf"),
            ({"csrf": "é"}, {}, "csrf"),
            (good, {"Origin": "null"}, "bad-origin"),
            (good, {"Origin": "http://127.0.0.1:1"}, "bad-origin"),
        ]:
            assert failure(browser.post("/api/pause", data=form, headers=origin)) == (403, code)
        assert browser.post("/sign-out", headers={"Origin": "null"}).status_code == 403
        assert not site.json("status")["paused"]
        for origin in (str(browser.base_url).rstrip("/"), "http://selffix.example.com"):
            assert browser.post("/api/pause", data=good, headers={"Origin": origin}).is_success
        assert browser.post("/api/resume", headers={"X-CSRF-Token": good["csrf"]}).is_success


def test_the_server_answers_only_to_its_own_names(site):
    site.configure(web={"url": "https://selffix.example.com", "hosts": ["Review.example.com"]})
    own = ["localhost:1", "[::1]:80", "10.1.2.3", "selffix.example.com", "review.example.com.:443"]
    inner = ["selffix:8080", "selffix.bots.svc", "selffix.bots.svc.cluster.local"]
    strange = ["other.example.com", "localhost.example.com", "127.0.0.1.example.com", "a@localhost"]
    with serving(site) as client:

        def answered(path, headers):
            asked = {
                h: client.get(path, headers=headers | {"Host": h}) for h in own + inner + strange
            }
            return [host for host, answer in asked.items() if answer.status_code != 403]

        assert answered("/sign-in", {}) == own
        assert answered("/api/proposals", bearer()) == own
        assert answered("/healthz", {}) == own + inner + strange
        assert "Secure" in client.post("/sign-in", data={"token": TOKEN}).headers["set-cookie"]


def test_a_body_is_bounded_however_it_is_sent(site):
    with serving(site) as client:
        for content in (b"x" * (MAX_BODY_BYTES + 1), iter([b"x" * MAX_BODY_BYTES, b"x"])):
            answer = client.post("/api/pause", content=content, headers=bearer())
            assert failure(answer) == (413, "too-large")
        assert client.post("/sign-in", data={"token": "x" * 5000}).status_code == 413


def test_a_named_token_signs_the_trail_until_it_is_removed(site):
    site.configure(web={"tokens_file": "team.toml"})
    team = site.folder / "team.toml"
    team.write_bytes(b'\xef\xbb\xbfon-call = "first-token"\r\nrelease = "second-token"')
    with serving(site) as client:
        client.post("/api/pause", headers=bearer("second-token"))
        client.post("/api/resume", headers=bearer())
        assert [it["actor"] for it in site.json("trail")["entries"]] == ["release", "operator"]
        client.post("/sign-in", data={"token": "first-token"})
        assert client.get("/api/proposals").is_success

        team.write_text('release = "second-token"')
        assert client.get("/api/proposals").status_code == 401
        team.write_text("release = ")
        assert client.get("/api/proposals", headers=bearer("second-token")).status_code == 401
        assert client.get("/api/proposals", headers=bearer()).is_success


@pytest.mark.parametrize(
    "text",
    ['a = ""', "a = 1", 'a = "s"\nb = "s"', 'selffix = "t"', 'auto = "t"', 'a = "two words"'],
)
def test_a_wrong_tokens_file_is_refused_at_the_start(site, text):
    site.configure(web={"tokens_file": "team.toml"})
    (site.folder / "team.toml").write_text(text)
    with pytest.raises(UsageError, match=r"team\.toml"):
        Tokens(Workspace.claim(site.settings), None)


def test_a_session_outlasts_a_restart_but_not_its_time_its_token_or_its_sidecar(site):
    workspace = Workspace.claim(site.settings, clock := Clock())
    first = Tokens(workspace, TOKEN)
    session = first.open_session(TOKEN)
    neighbour = Tokens(Workspace(site.settings.but(state=site.folder), workspace.store), TOKEN)

    assert Tokens(workspace, TOKEN).session(session).name == "operator"
    assert Tokens(workspace, "another").session(session) is None
    assert first.session(f"9{session}") is None
    assert neighbour.session(session) is None
    assert neighbour.cookie != first.cookie
    clock.skipped_s = site.settings.web.session_s + 1
    assert first.session(session) is None
