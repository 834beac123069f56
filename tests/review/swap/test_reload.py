import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from selffix.core.records.proposals import Fix
from selffix.core.settings.sidecar import Reload
from selffix.review.swap.reload import reload_host
from tests.support.lisp import FILE, logged, org
from tests.support.org_host import OrgHost
from tests.support.site import until


def reload(site, file=FILE, **settings):
    site.configure(reload=settings)
    return reload_host(site.settings, Fix.model_construct(file=file, incident=logged("load", "no")))


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server


def address(server):
    return f"127.0.0.1:{server.getsockname()[1]}"


def test_the_host_loads_a_file_whatever_its_name(site):
    host, stem = OrgHost(site), 'org-skill-"café" \\ [1]*'
    site.write(f"{stem}.org", org('(kernel-log "here")'))
    assert reload(site, f"{stem}.org", socket=host.address) is None
    until(lambda: host.logged("here") or host.logged("ERROR"))
    assert host.logged("here") == 1


def test_a_tangle_step_runs_first_and_the_host_loads_what_it_made(site):
    host = OrgHost(site)
    site.write(FILE, org('(kernel-log "tangled")'))
    tangle = "grep -v '^#+' \"$SELFFIX_PATH\" > org-skill-a.lisp"
    made = f"{site.folder}/{{stem}}.lisp"
    assert reload(site, socket=host.address, before=tangle, host_path=made) is None
    until(lambda: host.logged("tangled") or host.logged("ERROR"))
    assert host.logged("tangled") == 1


def test_when_the_step_before_fails_nothing_is_reloaded(site):
    problem = reload(site, before="echo no emacs; exit 3", command="touch reloaded")
    assert problem == "the command before the reload exited with 3: no emacs"
    assert not (site.folder / "reloaded").exists()


def test_nothing_is_sent_to_another_kind_of_server(site, listener):
    def serve():
        with listener.accept()[0] as connection:
            connection.sendall(b"220 hi")
            return connection.recv(100)

    with ThreadPoolExecutor() as pool:
        received = pool.submit(serve)
        assert "does not greet" in reload(site, socket=address(listener))
    assert received.result() == b""


def test_a_host_that_stays_silent_is_given_up_on(site, listener):
    assert "timed out" in reload(site, socket=address(listener), timeout_s=0.1)


def test_a_host_that_is_down_is_named(site):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert f"cannot reach the host on {address(ours)}" in reload(site, socket=address(ours))


@pytest.mark.parametrize(
    "settings",
    [
        {"socket": "0.0.0.0:1"},
        {"socket": "host.invalid:1"},
        {"socket": "127.0.0.1"},
        {"socket": "127.0.0.1:70000"},
        {"socket": "localhost:1", "command": "true"},
        {"host_path": "/skills/{file}"},
    ],
)
def test_settings_that_are_not_one_loopback_listener_are_refused(settings):
    with pytest.raises(ValidationError):
        Reload(**settings)
