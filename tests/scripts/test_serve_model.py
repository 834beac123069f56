"""The script's own decisions. Fetching and serving the real model is opt-in, and not done here."""

import subprocess

import pytest

from tests.support import ROOT


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """With a full cache, whose server only prints its arguments."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    server = tmp_path / "selffix/llama-native/llama-server"
    server.parent.mkdir(parents=True)
    server.write_text('#!/bin/sh\necho "$@"\n')
    server.chmod(0o755)
    (tmp_path / "selffix/SmolLM3-3B-Q4_0.gguf").touch()
    script = ROOT / "scripts/serve-model"
    return lambda *arguments: subprocess.run([script, *arguments], capture_output=True, text=True)


def test_it_serves_on_loopback_at_the_address_that_it_prints(serve):
    flags, served = serve("--port", "9000", "--", "--threads", "1").stdout.splitlines()

    assert flags == "--model openai/smollm3 --api-base http://127.0.0.1:9000/v1"
    assert "--host 127.0.0.1 --port 9000" in served
    assert served.endswith("--threads 1")


def test_preparing_serves_nothing(serve):
    result = serve("--native", "--prepare")

    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("arguments", [["--prot"], ["--port"], ["--port", "70000"]])
def test_bad_usage_gets_one_line(serve, arguments):
    result = serve(*arguments)

    [line] = result.stderr.splitlines()
    assert (result.returncode, arguments[0] in line) == (2, True)
