import pytest

from selffix.errors import UsageError
from selffix.hosts import host_names, host_of
from selffix.hosts.profile import Hook
from selffix.settings import Settings


@pytest.mark.parametrize("name", host_names())
def test_every_profile_is_valid(name):
    host = host_of(Settings(host=name))
    assert host.name == name
    assert "reload" in host.reload_advice
    assert isinstance(host.make_hook(), Hook)


def test_an_unknown_host_lists_the_known_ones():
    with pytest.raises(UsageError, match=r"'../python'.*appdaemon.*python"):
        host_of(Settings(host="../python"))
