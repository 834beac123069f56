import pytest

from tests.support.history import History


@pytest.fixture
def history(site):
    return History(site)
