import pytest

from selffix.core.records.drafts import Case, Usage
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.skills.python.format import PythonFormat
from tests.support import ROOT

CASES = ROOT / "tests/cases/repair"


def mended(text, name, file="a.py", others=None, dependents=()):
    message = f"name '{name}' is not defined"
    incident = Incident(
        id="1",
        skill="a",
        file=file,
        kind="runtime",
        summary=message,
        count=1,
        repairable=True,
        error_type="NameError",
        message=message,
    )
    files = {file: text, **(others or {})}
    case = Case(file=file, files=files, dependents=dependents, incident=incident, allowance=Usage())
    return [draft.content for draft in PythonFormat().mend(case, Settings())]


@pytest.mark.parametrize(
    ("skill", "name"), [("bill_split", "remainer"), ("paint_estimate", "math")]
)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()]
)
def test_the_fix_is_the_right_one_byte_for_byte(skill, name, saved):
    old, new = (saved((CASES / skill / d / f"{skill}.py").read_text()) for d in ("skills", "fixed"))
    assert mended(old, name) == [new]


@pytest.mark.parametrize(
    ("name", "use", "statement"),
    [
        ("os", "os.path.join(x)", "import os"),
        ("os", "os.environ.get(x)", "import os"),
        ("sys", "sys.stdout.write(x)", "import sys"),
        ("urllib", "urllib.parse.quote(x)", "import urllib.parse"),
        ("datetime", "datetime.datetime.now()", "import datetime"),
        ("datetime", "datetime.now()", "from datetime import datetime"),
        ("datetime", "datetime.strftime(x, '%H')", "from datetime import datetime"),
        ("datetime", "isinstance(x, datetime)", "from datetime import datetime"),
        ("time", "time.time()", "import time"),
        ("time", "time()", "from time import time"),
        ("time", "time(7, 30)", "from datetime import time"),
        ("sleep", "await sleep(1)", "from asyncio import sleep"),
        ("Path", "Path(path)", "from pathlib import Path"),
        ("defaultdict", "defaultdict(list)", "from collections import defaultdict"),
        ("datetime", "datetime.now() + datetime.timedelta(1)", None),
        ("date", "date", None),
        ("date", "date.year", None),
        ("date", "date.isoformat()", None),
        ("token", "token.strip()", None),
        ("requests", "requests.get(x)", None),
    ],
)
def test_a_standard_import_is_chosen_by_how_the_name_is_used(name, use, statement):
    body = f"\nasync def f(x, path):\n    return {use}\n"
    expected = [f"import abc\n{statement}\n{body}"] if statement else []
    assert mended(f"import abc\n{body}", name) == expected


def test_an_import_goes_below_the_shebang_and_above_its_first_use():
    assert mended("#!/bin/python\nX = math.pi\nimport os\n", "math") == [
        "#!/bin/python\n\nimport math\n\nX = math.pi\nimport os\n"
    ]


TOOL = "def tool(): pass\n"


@pytest.mark.parametrize(
    ("file", "others", "statement"),
    [
        ("a.py", {"_h.py": TOOL}, "from _h import tool"),
        ("p/a.py", {"p/__init__.py": "", "p/h.py": TOOL}, "from .h import tool"),
        ("a.py", {"g.py": TOOL, "h.py": TOOL}, None),
        ("a.py", {"test_a.py": TOOL}, None),
        ("a.py", {"user.py": TOOL}, None),
    ],
)
def test_a_name_of_exactly_one_sibling_is_imported(file, others, statement):
    expected = [f"{statement}\n\ntool()\n"] if statement else []
    assert mended("tool()\n", "tool", file, others, dependents=("user.py",)) == expected


def test_a_sibling_module_is_imported():
    assert mended("_h.tool()\n", "_h", others={"_h.py": TOOL}) == ["import _h\n\n_h.tool()\n"]


@pytest.mark.parametrize(
    ("parameters", "typed", "meant"),
    [
        ("total", "totl", "total"),
        ("length", "lenght", "length"),
        ("tomorrow", "tommorow", "tomorrow"),
        ("user_name", "userName", "user_name"),
        ("x", "pritn", "print"),
        ("x", "true", "True"),
        ("max_x", "min_x", None),
        ("max_x", "max_y", None),
        ("total", "total2", None),
        ("items", "item", None),
        ("rate", "late", None),
        ("encoded", "decoded", None),
        ("Config", "config", None),
        ("count, court", "cout", None),
    ],
)
def test_only_a_clear_slip_is_respelt(parameters, typed, meant):
    text = "def f({}):\n    return 'é', {name}, f'{{{name}}}'\n"
    expected = [text.format(parameters, name=meant)] if meant else []
    assert mended(text.format(parameters, name=typed), typed) == expected


def test_respelling_leaves_strings_attributes_and_other_scopes_alone():
    rest = "def g(totl):\n    return totl.totl, 'totl'  # totl\n"
    assert mended(f"def f(total):\n    return totl\n{rest}", "totl") == [
        f"def f(total):\n    return total\n{rest}"
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("def f(total): pass\ndef g(): return totl\n", "totl"),
        ("class A:\n    total = 1\n    def f(self): return totl\n", "totl"),
        ("def f():\n    total = totl + 1\n", "totl"),
        ("def f(match): return math.pi\n", "math"),
        ("import math\nmath.pi\n", "math"),
        ("math.pi(\n", "math"),
    ],
)
def test_no_fix_without_one_clear_answer(text, name):
    assert mended(text, name) == []
