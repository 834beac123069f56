"""A program that prints the version of Python in a Docker image, as JSON."""

import json
import sys

from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Job
from selffix.repair.sandboxes.docker import open_docker

_QUESTION = "import json, sys; print(json.dumps({'version': sys.version_info[:2]}))"

if __name__ == "__main__":
    sandbox = open_docker(Settings(image=sys.argv[1]), warn=lambda _: None)
    answer = sandbox.run(Job(files={"ask.py": _QUESTION}, script="ask.py"))
    print(json.dumps((answer.record or {})["version"]))
