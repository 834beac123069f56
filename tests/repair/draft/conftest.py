"""Here the client runs in the test's own process, so respx answers for the model."""

from contextlib import closing

import pytest
import respx

from tests.support.model import MockedModel, ScriptedModel


@pytest.fixture
def model():
    with respx.mock(assert_all_called=False) as router:
        yield MockedModel(router)


@pytest.fixture
def served():
    """A model on a real socket, which can stall, flood or refuse a connection."""
    with closing(ScriptedModel()) as scripted:
        yield scripted
