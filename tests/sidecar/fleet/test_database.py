import os
import signal

import pytest

from selffix.core.errors import UnavailableError
from selffix.core.records.drafts import Usage


def test_a_server_that_freezes_is_given_up_on_and_used_again(fleet, monkeypatch):
    with pytest.raises(UnavailableError, match="no answer"), fleet.store.read() as tx:
        backend = tx.db.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        os.kill(backend, signal.SIGSTOP)
        try:
            with monkeypatch.context() as patch:
                patch.setattr("selffix.store.deadline.ANSWER_S", 0.1)
                tx.trail.last_id()
        finally:
            os.kill(backend, signal.SIGCONT)
    assert fleet.events() == []


def test_an_allowance_may_need_more_than_32_bits(fleet):
    with fleet.store.write() as tx:
        tx.spending.reserve("any", Usage(calls=2**40, tokens=2**40))
        assert tx.spending.today().tokens == 2**40
