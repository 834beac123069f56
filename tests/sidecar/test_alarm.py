import os
import resource
from contextlib import closing

import pytest

from selffix.sidecar.alarm import Alarm


@pytest.fixture
def alarm():
    with closing(Alarm()) as alarm:
        yield alarm


def test_rings_end_one_wait_however_long(alarm):
    alarm.ring()
    alarm.ring()
    assert alarm.wait(1e12)
    assert not alarm.wait(0)


def test_it_waits_with_no_descriptor_to_spare(alarm):
    readable, writable = os.pipe()
    os.write(writable, b"!")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        rung = [alarm.wait(3600, readable), alarm.wait(3600, readable)]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        os.close(readable)
        os.close(writable)
    assert rung == [False, False]
