from hosting import expect, session
from inputs import CONFTEST

output = session("", "--help", conftest=CONFTEST)
assert "--reuse-db" in output and "most recent call last" not in output, output
TESTS = """\
import pytest
from django.apps import apps
from django.db import connection

assert apps.ready

def test_blocked():
    with pytest.raises(RuntimeError, match="Database access not allowed"):
        connection.cursor()

def test_allowed(db):
    connection.cursor().execute("select 1")
"""
expect("2 passed", TESTS, conftest=CONFTEST)
