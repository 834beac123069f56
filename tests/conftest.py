import os

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.engine", "tests.support.model", "tests.support.site"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, tmp_path_factory):
    for name in [name for name in os.environ if name.startswith("SELFFIX_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state-home")))
