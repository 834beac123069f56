import subprocess
import sys

import pytest

from selffix.cli.commands.doctor.checks import check_up
from selffix.core.settings import Settings
from selffix.core.settings.load import load_settings
from selffix.store.transaction import Store
from selffix.store.workspace import Workspace
from tests.support.server import bearer, serving


def test_one_node_sends_the_news_of_all(fleet, inbox):
    a, b = fleet.failing("a", "b", notify={"urls": [inbox.url("news")], "digest_s": 0})
    id = fleet.propose(a, b)

    def told():
        b.beat()
        with fleet.store.read() as tx:
            return any(progress["told"] for progress in tx.values.get("notified").values())

    a.beats.until(told)
    [message] = inbox.at("news")
    assert id in message["message"] and not (b.folder / "state/notify").exists()


def test_the_page_and_the_api_of_any_node_act_for_the_fleet(fleet):
    [a], other = fleet.failing("a"), fleet.node("other")
    id = fleet.propose(a)
    with serving(other, other.beats.workspace, headers=bearer()) as client:
        assert client.post(f"/api/proposals/{id}/approve").json()["state"] == "awaiting-reload"
        a.beat()
        assert "canary" in client.get(f"/proposals/{id}").text
        assert 'id="fleet"' in client.get("/health").text
        assert client.get(f"/incidents/{fleet.proposal(id).fix.incident.id}").status_code == 200
        assert [it["name"] for it in client.get("/api/status").json()["fleet"]] == ["a", "other"]
        assert id in client.get("/?state=on-trial").text
        assert client.get("/incidents?state=past").is_success
        report = {"file": "half.py", "says": "It is wrong."}
        answer = client.post("/wrong-answer", data=report, follow_redirects=True)
        assert "once this node has passed it to the fleet" in answer.text
    assert "a (canary)" in fleet.reviewer.run("status").out
    assert "a (canary)" in fleet.reviewer.run("show", id).out


def test_an_idle_node_writes_once_for_each_check_in_and_else_not_at_all(fleet, monkeypatch):
    node, writes, write = fleet.node("a"), [], Store.write
    monkeypatch.setattr(Store, "write", lambda it: writes.append(it.name) or write(it))
    node.beat()
    fleet.clock.skipped_s += 100
    node.beat()
    assert writes.count(fleet.store.name) == 1


def test_doctor_tries_the_database_and_asks_of_each_machine_only_what_its_job_needs(fleet):
    def checks(settings):
        return [(result.name, result.status) for result in check_up(settings, print)]

    node = fleet.node("a").settings
    assert checks(node) == [
        ("database", "ok"),
        ("database", "warning"),
        *((name, "ok") for name in ("skills", "state", "logs", "reload")),
    ]
    absent = fleet.url.replace("/test", "/absent")
    worker = Settings(database=absent, sandbox="none", skills="absent")
    assert checks(worker) == [("database", "failed"), ("sandbox", "warning"), ("model", "warning")]


def test_a_node_says_so_when_no_worker_has_ever_run_or_its_name_is_taken(bare_fleet):
    [a] = bare_fleet.failing("a")
    assert "selffix worker" in a.troubles
    assert "another node is named a" in bare_fleet.node("a").troubles


@pytest.mark.parametrize("url", ["me:hunter2@/fleet?", "me@/fleet?password=hunter2&"])
def test_the_password_is_neither_kept_nor_shown_and_the_rest_is_inherited(site, tmp_path, url):
    config, flag = tmp_path / "selffix.toml", f"postgresql://{url}host={tmp_path}/no-server"
    Workspace.claim(load_settings({"database": flag}, config)).store.close()
    results = [site.run(command, "--database", flag) for command in ("queue", "status")]
    assert [result.code for result in results] == [3, 0]
    stored = (tmp_path / "state/selffix.db").read_text("latin-1")
    assert "hunter2" not in f"{results} {stored}"
    assert "no-server" in site.run("queue").err


def test_without_the_extra_the_error_says_how_to_get_it(site):
    code = "import sys; sys.modules['dbos'] = None; from selffix.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "worker"], capture_output=True, text=True)
    assert done.returncode == 2 and "selffix[fleet]" in done.stderr
