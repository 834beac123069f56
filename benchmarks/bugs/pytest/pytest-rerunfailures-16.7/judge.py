from hosting import expect

TESTS = """\
import pytest

@pytest.mark.flaky(reruns=1, only_rerun={})
def test_matching():
    raise ConnectionError("reset")

@pytest.mark.flaky(reruns=4, only_rerun={})
def test_other():
    raise KeyError("name")
"""
for wanted in ("ConnectionError", "[ConnectionError]", "'reset'"):
    expect("2 failed, 1 rerun", TESTS.format(wanted, wanted))
