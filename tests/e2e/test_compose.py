"""The shipped Compose file on a real engine, with the sidecar itself in a container."""

import json
import os
import subprocess
import uuid

import pytest
import yaml

from tests.support import ROOT
from tests.support.site import until

TOKEN = uuid.uuid4().hex
EXAMPLES = [file.name for file in (ROOT / "skills/python/skills").glob("*.py")]
SKILL = "/skills/tea_timer.py"
# The test engine has no bridge to publish a port on, so the API is called from inside.
CLIENT = """
import http.client, sys
method, path, token = sys.argv[1:]
connection = http.client.HTTPConnection("127.0.0.1:8765")
connection.request(method, path, headers={"Authorization": "Bearer " + token})
reply = connection.getresponse()
print(reply.status, reply.read().decode())
"""


class Stack:
    def __init__(self, command, engine, override, host_image):
        self.engine = engine
        self.name = f"selffix-test-{uuid.uuid4().hex[:8]}"
        shipped = ROOT / "deploy/compose.yaml"
        self.command = [*command, "-p", self.name, "-f", shipped, "-f", override]
        self.environment = os.environ | {
            "SELFFIX_TOKEN": TOKEN,
            "HOST_IMAGE": host_image,
            "DOCKER_SOCKET": os.environ["DOCKER_HOST"].removeprefix("unix://"),
        }

    def compose(self, *arguments):
        subprocess.run([*self.command, *arguments], env=self.environment, check=True)

    def container(self, service):
        labels = {"project": self.name, "service": service}
        filters = {"label": [f"com.docker.compose.{key}={it}" for key, it in labels.items()]}
        (container,) = self.engine.containers.list(all=True, filters=filters)
        return container

    def run(self, *command):
        code, output = self.container("selffix").exec_run(command)
        assert code == 0, output
        return output.decode().strip()

    def api(self, method, path, token=TOKEN):
        reply = self.run("python3", "-I", "-S", "-c", CLIENT, method, path, token)
        status, body = reply.split(" ", 1)
        return int(status), json.loads(body)

    def news(self):
        sidecar = self.container("selffix")
        assert (sidecar.status, sidecar.attrs["RestartCount"]) == ("running", 0)
        return sidecar.logs().decode()


@pytest.fixture
def stack(compose_command, docker_engine, default_image, sidecar_image, tmp_path):
    sidecar = {
        "image": sidecar_image,
        "network_mode": "none",
        "healthcheck": {"interval": "1s"},
        "environment": {
            "SELFFIX_WATCH__BEAT_S": "0.25",
            "SELFFIX_WATCH__SETTLE_S": "0",
            # The host calls the skill every few seconds, also on a loaded machine.
            "SELFFIX_PROBATION__DURATION_S": "15",
            "SELFFIX_LIMITS__SEARCH_S": "0",
        },
    }
    override = tmp_path / "override.yaml"
    override.write_text(yaml.safe_dump({"services": {"selffix": sidecar}}))
    stack = Stack(compose_command, docker_engine, override, default_image)
    yield stack
    stack.compose("logs")
    stack.compose("down", "--volumes")


def test_compose_heals_a_skill_and_stops_cleanly(stack):
    stack.compose("up", "--detach", "--no-build")
    until(lambda: " proposed " in stack.news())
    until(lambda: stack.container("selffix").health == "healthy")
    stack.run("sh", "-c", f"chown 1234:5678 {SKILL} && chmod 640 {SKILL}")

    assert stack.api("GET", "/api/proposals", token="another")[0] == 401
    (proposal,) = stack.api("GET", "/api/proposals")[1]["proposals"]
    assert (proposal["verdict"], proposal["proof"]) == ("pass", "reproduced")
    assert stack.api("POST", f"/api/proposals/{proposal['id']}/approve")[0] == 200
    until(lambda: " healed " in stack.news())

    assert stack.run("cat", SKILL) == proposal["content"].strip()
    assert stack.run("stat", "-c", "%u:%g %a", SKILL) == "1234:5678 640"
    assert stack.run("ls", "-A", "/skills").split() == sorted(EXAMPLES)
    until(lambda: "Steep the black tea for 5 minutes." in stack.run("cat", "/logs/calls.jsonl"))
    status = json.loads(stack.run("selffix", "status", "--json"))
    assert (status["health"]["sidecar"], status["sidecar"]["state"]) == ("ok", "running")

    stack.compose("stop")  # What does not stop by itself is killed, and exits 137.
    for service in ("selffix", "host"):
        assert stack.container(service).attrs["State"]["ExitCode"] == 0
