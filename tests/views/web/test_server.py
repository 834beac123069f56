import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from selffix.cli.review_queue import queue_of
from selffix.core.errors import UsageError
from selffix.store.workspace import Workspace
from selffix.views.web.server import Server, bind, with_port
from tests.support.server import TOKEN, bearer, client_of
from tests.support.site import DIVIDES, GUARDED, MENDED, ZERO, until


@pytest.mark.parametrize("listen", ["0", ":0", "localhost:0", "127.0.0.1:0"])
def test_the_server_is_on_loopback_unless_told_otherwise(listen):
    with bind(listen) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        assert with_port(listen, listener) == f"{listen[:-1]}{port}"


@pytest.mark.parametrize("listen", ["localhost", "::1:80", "65536", "http://localhost:80", "-1"])
def test_what_is_no_address_is_refused(listen):
    with pytest.raises(UsageError, match="is not an address"):
        bind(listen)


def test_a_taken_port_stops_watch_before_it_makes_any_state(site):
    with bind("0") as taken:
        result = site.run("watch", "--listen", taken.getsockname()[1])
    assert result.code == 3
    assert "Address already in use; choose another --listen" in result.err
    assert not site.settings.state_dir.exists()


def test_a_wide_address_and_a_short_token_are_warned_of(site):
    with bind("0.0.0.0:0") as listener:
        server = Server(queue_of(Workspace.claim(site.settings)), listener, "short")
        wide, short = server.warnings()
        assert "beyond loopback" in wide
        assert "short enough to guess" in short


def test_the_printed_link_signs_in_and_its_token_is_neither_stored_nor_passed_on(site, model):
    site.configure(sandbox="none", drafting={"attempts": 1})
    site.use(model)
    model.fix(GUARDED)
    state = site.settings.state_dir
    state.mkdir()
    state.chmod(0o777)
    site.write("share.py", DIVIDES)
    watch = site.watch("--listen", "0")
    url, token = re.search(r"(http://\S+)/sign-in\?token=(\S+)", site.watch_output()).groups()
    assert not [it for it in state.glob("*.*") if token.encode() in it.read_bytes()]

    site.fail("share.py", "total / people", f"{ZERO} for {token}")
    with client_of(url) as browser:
        assert browser.get(f"/sign-in?token={token}").status_code == 303
        [proposal] = until(lambda: browser.get("/api/proposals").json()["proposals"])
        approved = browser.post(f"/api/proposals/{proposal['id']}/approve", headers=bearer(token))
        assert re.fullmatch(rf"{ZERO} for __MASKED_\d+__", approved.json()["summary"])
    watch.terminate()
    assert watch.wait() == 0
    assert token not in model.prompts[0] + (state / "selffix.jsonl").read_text()
    assert not [path.name for path in (state, *state.rglob("*")) if path.stat().st_mode & 0o077]


def test_a_slow_approval_holds_up_nothing_and_is_finished_at_sigterm(site, monkeypatch):
    slow = "sh -c 'env > began; until [ -e go ]; do sleep 0.05; done'"
    site.configure(sandbox="none", reload={"command": slow})
    id = site.propose()
    monkeypatch.setenv("SELFFIX_TOKEN", TOKEN)
    watch = site.watch("--listen", ":0")
    url, port = re.search(r"(http://\S+:(\d+))", site.watch_output()).groups()
    with (
        client_of(url, headers=bearer()) as api,
        socket.create_connection(("127.0.0.1", port)) as dawdler,
        ThreadPoolExecutor(1) as reviewer,
    ):
        dawdler.sendall(b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        approval = reviewer.submit(api.post, f"/api/proposals/{id}/approve")
        until((site.folder / "began").exists)
        site.fail("half.py", "number / 2", "RuntimeError: another")
        until(lambda: len(api.get("/api/incidents").json()["incidents"]) == 2)

        watch.send_signal(signal.SIGTERM)
        (site.folder / "go").touch()
        assert approval.result().json()["state"] == "probation"
        assert watch.wait() == 0
    assert site.read("half.py") == MENDED
    assert TOKEN not in (site.folder / "began").read_text() + site.watch_output()
