"""A SKILL.md skill whose scripts really run, with an agent's transcript of each run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

NODE = ROOT / ".cache/hosts/node/bin/node"
HEAD = "---\nname: tool\ndescription: Does a job. Use for that job.\n---\nRun its scripts.\n"


class Scripts:
    """The skill `tool` of a site. Commands start in its folder."""

    def __init__(self, site):
        self.site, self.folder, self._runs = site, site.skills / "tool", 0
        site.write("tool/SKILL.md", HEAD)
        site.configure(host="codex")

    def write(self, file, text):
        path = self.site.write(f"tool/{file}", text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
        return path

    def run(self, command):
        """Run it as an agent would, and add that to the site's log."""
        path = f"{NODE.parent}:{Path(sys.executable).parent}:{os.defpath}"
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env={"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log(command, done.stdout, done.returncode)
        return done

    def log(self, command, output, status):
        self._runs += 1
        arguments = json.dumps({"cmd": command, "workdir": str(self.folder)})
        told = f"Process exited with code {status}\nOutput:\n{output}"
        payloads = [
            {"type": "function_call", "name": "exec_command", "arguments": arguments},
            {"type": "function_call_output", "output": told},
        ]
        with self.site.log.open("a") as log:
            for payload in payloads:
                payload["call_id"] = str(self._runs)
                log.write(json.dumps({"type": "response_item", "payload": payload}) + "\n")

    def incidents(self):
        return self.site.json("diagnose", self.site.log)["incidents"]

    def check(self, file, draft, test=None):
        """Return the verdict on a draft of the file, for the failure in the log."""
        (self.site.folder / "draft").write_text(draft)
        flags = ["--file", f"tool/{file}", "--log", self.site.log]
        if test:
            (self.site.folder / "test").write_text(test)
            flags += ["--test", "test"]
        return self.site.run("check", "draft", *flags, "--json").json


@pytest.fixture
def scripts(site, monkeypatch):
    monkeypatch.setenv("PATH", f"{NODE.parent}:{os.environ['PATH']}")
    return Scripts(site)
