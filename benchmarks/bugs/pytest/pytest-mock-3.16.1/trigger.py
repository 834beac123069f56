from hosting import session

TESTS = """\
def test_mirror(mocker):
    primary, mirror = mocker.Mock(), mocker.Mock()
    primary("a", retries=1)
    mirror("b", retries=1)
    mirror.assert_has_calls(primary.call_args_list)
"""
# The plugin turns itself off under --tb=native, so the project prints Python's traceback itself.
CONFTEST = """\
import traceback

def pytest_exception_interact(call):
    traceback.print_exception(call.excinfo.value)
"""
print(session(TESTS, "--tb=line", conftest=CONFTEST))
