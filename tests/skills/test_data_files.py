"""Which data files a model may read, by their names."""

import pytest

from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from selffix.skills.data_files import is_shipped


@pytest.mark.parametrize(
    "file",
    [
        *("a/templates/page.html", "templates/mail.txt", "a/my_theme/base.html", "a/page.html.j2"),
        *("a/translations/en.json", "a/locale/en-us/hello.dialog", "a/locale/en-us/town.rx"),
        *("a/manifest.json", "a/services.yaml", "a/static/app.js", "a/data/loader.py"),
    ],
)
def test_what_an_author_wrote_is_shipped(file):
    assert is_shipped(file)


@pytest.mark.parametrize(
    "file",
    [
        *("assets/contacts.csv", "assets/notes.txt", "static/people.json", "static/page.html"),
        *("chat_history.html", "templates/people.csv", "locale/chat.jsonl", "tests/people.json"),
        *("static/uploads/diary.json", "a/data/manifest.json", "a/.cache/templates/page.html"),
    ],
)
def test_what_may_be_the_users_is_not(file):
    assert not is_shipped(file)


def test_the_checks_still_get_the_fixtures_of_a_skills_tests(site):
    for file in ("tea/__init__.py", "tea/tests/data/cups.json", "tea/assets/contacts.csv"):
        site.write(file, "[]\n")
    files = snapshot_of(Catalog(site.settings), "tea/__init__.py").files
    assert list(files) == ["tea/__init__.py", "tea/tests/data/cups.json"]
