import pytest

from tests.hosts.hooks.agents.desk import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
