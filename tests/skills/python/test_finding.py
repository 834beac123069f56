import pytest

from selffix.skills.python.format import PythonFormat

PYTHON = PythonFormat()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a.py _helpers.py notes.txt __init__.py", {"a": "a.py", "_helpers": "_helpers.py"}),
        (
            "p/__init__.py p/x.py p/q/__init__.py p/d.json",
            {"p": "p/__init__.py p/d.json p/q/__init__.py p/x.py"},
        ),
        ("g/p/p.py g/p/util.py g/a.py", {"p": "g/p/p.py g/p/util.py", "a": "g/a.py"}),
        ("p/__init__.py p/bot.plug p/bot.py", {"p": "p/bot.py p/__init__.py p/bot.plug"}),
        ("a.py a.plug b.py", {"a": "a.py a.plug", "b": "b.py"}),
        ("a.py b.py a_test.py test_c.py", {"a": "a.py a_test.py", "b": "b.py"}),
        (
            "a.py conftest.py tests/__init__.py tests/test_a.py",
            {"a": "a.py conftest.py tests/__init__.py tests/test_a.py"},
        ),
        (
            "p/p.py p/tests/test_x.py tests/p/test_y.py",
            {"p": "p/p.py p/tests/test_x.py tests/p/test_y.py"},
        ),
    ],
)
def test_files_group_into_skills_with_the_loaded_file_first(files, expected):
    skills = PYTHON.find(files.split())
    assert all(skill.file in skill.files for skill in skills)
    assert {s.name: " ".join(dict.fromkeys([s.file, *s.files])) for s in skills} == expected


FILES = """
top.py lib/deep.py lib/json.py x/twin.py y/twin.py p/__init__.py p/b.py p/s/__init__.py p/s/c.py
g/near.py g/rates.json g/data/t.csv g/other.json
"""


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("g/a.py", "import near, top, os", "g/near.py top.py"),
        ("g/a.py", "def f():\n    from deep import x", "lib/deep.py"),
        ("g/a.py", "import twin, json", ""),
        ("x/a.py", "import twin", "x/twin.py"),
        ("g/a.py", "from p.s import c", "p/__init__.py p/s/__init__.py p/s/c.py"),
        ("p/s/c.py", "from ..b import x", "p/__init__.py p/s/__init__.py p/b.py"),
        ("g/a.py", "from . import near\nfrom ..... import top", "g/near.py"),
        (
            "g/a.py",
            "x = (\nfrom top import (\n    a,\n)\ndef f(:\n    import near",
            "g/near.py top.py",
        ),
        ("g/a.py", "importlib.import_module('top')", "top.py"),
        ("g/a.py", "open('rates.json'); HERE / 'data' / 't.csv'", "g/rates.json g/data/t.csv"),
    ],
)
def test_what_a_file_uses(file, text, expected):
    assert PYTHON.uses(file, text, FILES.split()) == set(expected.split())
