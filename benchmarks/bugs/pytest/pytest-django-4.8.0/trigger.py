from hosting import session
from inputs import CONFTEST

print(session("", "--help", conftest=CONFTEST))
