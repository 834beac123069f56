import re

from hosting import session

TESTS = "def test_it():\n    pass\n"
output = session(TESTS, "--cov=.", "--no-cov", "-n1")
assert "1 passed" in output and "Traceback" not in output and "Stmts" not in output, output
output = session(TESTS, "--cov=.", "-n1")
assert "1 passed" in output and re.search(r"test_app\.py +2 +0 +100%", output), output
