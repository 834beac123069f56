import pytest

from tests.hosts.agents.desk import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
