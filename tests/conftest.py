import gc
import os
import tempfile

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.site",  # Before those that import it, or its asserts would not be rewritten.
    "tests.support.agents",
    "tests.support.captures",
    "tests.support.engine",
    "tests.support.git",
    "tests.support.home_assistant",
    "tests.support.inbox",
    "tests.support.model",
    "tests.support.namespace",
    "tests.support.postgres",
    "tests.support.scripts",
    "tests.support.runs",
    "tests.support.transcripts",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# At the default of 700, the collector walks the large libraries' objects over and over.
gc.set_threshold(10_000)

_REAL_HOST_FIXTURES = {
    "appdaemon_python",
    "appdaemon_image",
    "errbot_python",
    "home_assistant_python",
    "make_agent",
    "opsdroid_python",
    "ovos_python",
    "sidecar_image",
}
_SETTINGS = (
    *("SELFFIX_", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"),
    *("GEMINI_CLI_HOME", "HERMES_HOME", "OPENCLAW_", "OPENCODE_"),
)
_LONGEST = (
    "tests/e2e/",
    "tests/simulation/",
    "tests/test_tutorial.py",
    "tests/test_wheel.py",
    "tests/cli/test_demo.py",
    "tests/sidecar/test_heartbeat.py",
    "tests/skills/lisp/test_against_sbcl.py",
)


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if _REAL_HOST_FIXTURES.intersection(item.fixturenames):
            item.add_marker("real_host")
    # The longest first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: not item.nodeid.startswith(_LONGEST))
    gc.freeze()  # Or each full collection walks every test and module again.


@pytest.fixture(scope="session")
def _state_homes(tmp_path_factory):
    return tmp_path_factory.mktemp("state-homes")


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, _state_homes):
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", tempfile.mkdtemp(dir=_state_homes))
