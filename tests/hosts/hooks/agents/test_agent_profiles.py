import pytest

from selffix.cli.commands.doctor.host import check_logs
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from tests.hosts.hooks.agents.agent_bench import AGENTS


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_differs_from_the_generic_profile_only_in_dialect_and_reloading(name):
    own = {"name", "dialect", "reload_advice"}
    host, generic = (host_of(Settings(host=it)) for it in (name, "agent-skills"))
    assert host.dialect == name
    assert host.model_dump(exclude=own) == generic.model_dump(exclude=own)


def test_doctor_lets_an_agent_go_without_a_log():
    assert [status for status, _ in check_logs(Settings(host="gemini"))] == ["warning"]
