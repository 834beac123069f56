import contextlib
import json
import os
import select
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from selffix.core.errors import UnavailableError
from selffix.core.settings import Settings
from selffix.repair.sandboxes import images
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.sandboxes.docker import LABEL, OWNER_LABEL, open_docker, this_process
from tests.repair.sandboxes.jobs import is_running, job, opened, record
from tests.support.site import until


def refusal(**settings):
    with pytest.raises(UnavailableError) as caught:
        opened(sandbox="docker", **settings)
    assert "\n" not in caught.value.message
    return caught.value.message


def test_the_hosts_image_supplies_its_packages(appdaemon_image):
    script = "import appdaemon.adapi as api; report(name=api.ADAPI.__name__)"
    assert record(opened(image=appdaemon_image), script) == {"name": "ADAPI"}


def test_the_images_entrypoint_user_and_volumes_do_not_apply(derive_image):
    image = derive_image("RUN mkdir -m 777 /conf", "VOLUME /conf", 'ENTRYPOINT ["false"]')
    script = "report(uid=os.getuid(), volume=error_of(Path('/conf/file').touch))"
    assert record(opened(image=image), script) == {"uid": 65534, "volume": "Read-only file system"}


@pytest.mark.parametrize("script", ["report()", "time.sleep(600)", "while True: print('x')"])
def test_no_container_is_left(docker_engine, derive_image, mark, script):
    image = derive_image(f"LABEL test={mark}")
    opened(image=image, limits={"time_s": 1}).run(job(script))
    assert docker_engine.api.containers(all=True, filters={"ancestor": image}) == []


def test_only_a_container_that_nobody_waits_for_is_swept_away(docker_engine, default_image):
    script = "from selffix.repair.sandboxes.docker import this_process; print(this_process())"
    dead = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    fresh = {LABEL: str(int(time.time()) + 600)}
    labels = {
        "expired": {LABEL: "1", OWNER_LABEL: this_process()},
        "orphaned": fresh | {OWNER_LABEL: dead},
        "in use": fresh | {OWNER_LABEL: this_process()},
        "of another machine": fresh | {OWNER_LABEL: f"another-{dead}"},
        "not ours": {},
    }
    api = docker_engine.api
    made = {
        name: api.create_container(default_image, "true", labels=each)["Id"]
        for name, each in labels.items()
    }
    opened(sandbox="docker")
    there = {container["Id"] for container in api.containers(all=True)}
    left = [name for name, id in made.items() if id in there]
    for name in left:
        api.remove_container(made[name])
    assert left == ["in use", "of another machine", "not ours"]


def test_the_clients_proxy_settings_stay_outside(default_image, tmp_path, monkeypatch):
    proxies = {"default": {"httpProxy": "http://user:made-up@proxy.invalid"}}
    (tmp_path / "config.json").write_text(json.dumps({"proxies": proxies}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert "made-up" not in str(record(opened(sandbox="docker"), "report(**os.environ)"))


def test_a_dead_engine_is_named(dead_engine):
    assert "absent.sock (No such file or directory); start it" in refusal()


def test_the_sweep_survives_containers_that_are_going(default_image):
    sandbox = opened(sandbox="docker")
    with ThreadPoolExecutor(3) as threads:
        jobs = [threads.submit(record, sandbox, "report()") for _ in range(18)]
        while not all(it.done() for it in jobs):
            open_docker(Settings(), print, trial=False)
    assert [it.result() for it in jobs] == [{}] * len(jobs)


def test_a_missing_image_is_named(docker_engine):
    assert "run `docker pull selffix-absent`" in refusal(image="selffix-absent")


def test_a_malformed_image_name_is_refused(docker_engine):
    assert "--image" in refusal(image="Not An Image")


@pytest.mark.parametrize("change", ["rm /usr/bin/python3", "ln -sf false /usr/bin/python3"])
def test_an_image_without_a_working_python_is_refused(derive_image, change):
    assert "can run python3" in refusal(image=derive_image(f"RUN {change}"))


def test_the_default_image_is_built_once(docker_engine, default_image, monkeypatch, mark):
    text = f"ARG BASE={default_image}\nFROM $BASE\nLABEL test={mark}\n"
    monkeypatch.setattr(images, "dockerfile", lambda: text)
    warnings = []
    for _ in range(2):
        sandbox = open_sandbox(Settings(sandbox="docker"), warnings.append)
    docker_engine.images.remove(sandbox.image)
    assert sandbox.image != default_image
    assert [warning.split()[0] for warning in warnings] == ["building"]


@pytest.mark.filterwarnings("ignore:docker-credential")
@pytest.mark.parametrize("has_base", [True, False])
def test_a_missing_credential_helper_is_named(default_image, tmp_path, monkeypatch, has_base):
    (tmp_path / "config.json").write_text('{"credsStore": "absent"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        base = default_image if has_base else f"127.0.0.1:{closed.getsockname()[1]}/debian"
        monkeypatch.setattr(images, "dockerfile", lambda: f"ARG BASE={base}\nFROM $BASE\n")
        assert "credential helper fails (docker-credential-absent not installed" in refusal()


def test_without_a_registry_auto_takes_bubblewrap(docker_engine, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        base = f"127.0.0.1:{closed.getsockname()[1]}/debian"
        monkeypatch.setattr(images, "dockerfile", lambda: f"ARG BASE={base}\nFROM $BASE\n")
        assert f"cannot build the sandbox image from {base}" in refusal()
        assert opened().name == "bubblewrap"


@pytest.fixture
def cut_engine(default_image, monkeypatch):
    """Reach the engine through a relay, and return a function that breaks it."""
    target, cut = os.environ["DOCKER_HOST"].removeprefix("unix://"), threading.Event()

    def relay(client, *_):
        with socket.socket(socket.AF_UNIX) as engine, contextlib.suppress(OSError):
            engine.connect(target)
            other = {client: engine, engine: client}
            while not cut.is_set():
                for end in select.select(list(other), [], [], 0.05)[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other[end].sendall(data)

    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/relay", relay) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/relay")
        yield cut.set
        cut.set()
        server.shutdown()


def test_an_engine_lost_during_a_job_is_not_the_jobs_fault(cut_engine, mark):
    sandbox = opened(sandbox="docker")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sandbox.run, job(f"os.system('sleep {mark}')"))
        until(lambda: is_running(mark))
        cut_engine()
        with pytest.raises(UnavailableError, match="engine does not answer"):
            running.result()
