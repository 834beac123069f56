from hosting import session

TESTS = """\
import pytest

@pytest.mark.flaky(reruns=2, only_rerun=ConnectionError)
def test_fetch():
    raise ConnectionError("reset")
"""
print(session(TESTS))
