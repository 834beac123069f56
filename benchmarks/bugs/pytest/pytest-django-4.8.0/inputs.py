CONFTEST = """\
from django.conf import settings

def pytest_configure():
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(DATABASES={"default": database}, USE_TZ=True)
"""
