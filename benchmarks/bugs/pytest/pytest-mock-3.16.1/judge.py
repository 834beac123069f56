from hosting import expect

TESTS = """\
import pytest

def test_calls_of_another_mock(mocker):
    primary, mirror = mocker.Mock(), mocker.Mock()
    primary("a", retries=1)
    mirror("b", retries=1)
    with pytest.raises(AssertionError, match="Calls not found"):
        mirror.assert_has_calls(primary.call_args_list)
    mirror("a", retries=1)
    mirror.assert_has_calls(primary.call_args_list)

def test_call_objects(mocker):
    send = mocker.Mock()
    send("a", retries=1)
    send.assert_has_calls([mocker.call("a", retries=1)])
    with pytest.raises(AssertionError, match="introspection follows") as caught:
        send.assert_has_calls([mocker.call("a", retries=2)])
    assert "Kwargs:" in str(caught.value) and "Args:" not in str(caught.value)
"""
expect("2 passed", TESTS, "--tb=short")
