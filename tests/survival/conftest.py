from contextlib import closing

import pytest

from tests.survival.launcher import Launcher


@pytest.fixture(scope="session")
def launcher():
    with closing(Launcher()) as made:
        yield made
