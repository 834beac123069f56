import pytest

from tests.hosts.hooks.agents.agent_bench import AgentBench


@pytest.fixture
def bench(tmp_path):
    return AgentBench(tmp_path)
