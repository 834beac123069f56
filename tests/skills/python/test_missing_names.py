import json
import sys
from types import ModuleType

import pytest

from selffix.core.records.drafts import Case, Usage
from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.skills.python.format import PythonFormat
from tests.support import CASES

MECHANICAL = {"bill_split", "focus_plan", "paint_estimate", "scene_merge", "shopping_list"}
BOX = "class Box:\n    def __init__(self, width=1):\n        self.total = 0\n"


def mended(files, message, file="a.py"):
    incident = Incident(
        id="1", skill="a", file=file, kind="runtime", summary=message, count=1, repairable=True
    )
    case = Case(file=file, files=files, incident=incident, allowance=Usage())
    return [draft.content for draft in PythonFormat().mend(case, Settings())]


def failure_of(code):
    with pytest.raises((AttributeError, ImportError, NameError, TypeError)) as caught:
        exec(code.removeprefix("\ufeff"), {})
    return str(caught.value)


@pytest.mark.parametrize(
    ("broken", "old", "new"),
    [
        ("x = ['é']; x.apend(1)\nx.apend(2)", "apend", "append"),
        ("import json as j\nf'{j.laods(\"1\")}'", "laods", "loads"),
        ("import os\nos.path.exsits('a')", "exsits", "exists"),
        ("from json import laods\nlaods('1')", "laods", "loads"),
        ("from datetime import date\ndate.today().isofromat()", "isofromat", "isoformat"),
        ("from datetime import date\ndate.todya()", "todya", "today"),
        ("from pathlib import Path\nPath().exsits()", "exsits", "exists"),
        (BOX + "class Big(Box): pass\nBig().totl += 1", "totl", "total"),
        (BOX + "Box(widht=2)", "widht", "width"),
        ("import jsno\njsno.loads('1')", "jsno", "json"),
        ("from colections import deque", "colections", "collections"),
        ("MINUTES = minutes = 1\nminuets", "minuets", "minutes"),
        ("from collections import Mapping, Set", "collections", "collections.abc"),
        (
            "from collections import deque, Mapping",
            ", Mapping",
            "\nfrom collections.abc import Mapping",
        ),
        ("import time\ntime.clock()", "clock", "perf_counter"),
        ("import base64\nbase64.encodestring(b'')", "encodestring", "encodebytes"),
        ("import fractions\nfractions.gcd(4, 6)", "fractions.", "import math\nmath."),
        (
            "import cgi\ncgi.escape('a')",
            "cgi.escape('a'",
            "import html\nhtml.escape('a', quote=False",
        ),
        ("import inspect\ninspect.getargspec(lambda: 0).args", "getargspec", "getfullargspec"),
        ("import itertools\nitertools.izip([], [])", "itertools.izip", "zip"),
        ("import threading\nthreading.Thread().isAlive()", "isAlive", "is_alive"),
        ("import array\narray.array('b').tostring()", "tostring", "tobytes"),
        (
            "from xml.etree.ElementTree import XML\ne = XML('<a/>')\ne.getchildren()",
            "e.getchildren()",
            "list(e)",
        ),
        ("import asyncio\nasyncio.Task.all_tasks", "Task.", ""),
        ("for pair in {}.iteritems(): pass", "iteritems", "items"),
        ("xrange(3)", "xrange", "range"),
        ("import Queue\nQueue.Empty", "Queue", "queue"),
        ("import Queue\nqueue = Queue.Queue()", "import Queue", "import queue as Queue"),
        ("from urlparse import urljoin", "urlparse", "urllib.parse"),
    ],
)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"]
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_fix_changes_only_the_name_and_runs(broken, old, new, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "cgi", ModuleType("cgi"))  # Python 3.13 removed it.
    right = f"{broken}\n".replace(old, new)
    assert mended({"a.py": saved(f"{broken}\n")}, failure_of(broken)) == [saved(right)]
    exec(right, {})


@pytest.mark.parametrize(
    "broken",
    [
        "None.apend(1)",
        "'a'.items()",
        "(1,).counts",
        "[].appendleft(1)",
        BOX + "    def close(self):\n        self.totl = 1\nBox().totl",
        BOX + "Box(2, widht=2)",
        "import jsno\njsno.fetch()",
        "import urllib2\nurllib2.urlopen",
        "import inspect\na, b, c, d = inspect.getargspec(len)",
        "import fractions\nmath = 1\nfractions.gcd(4, 6)",
        "next({1: 2}.iteritems())",
        "def f(range): return xrange(range)\nf(1)",
    ],
)
def test_no_fix_where_the_name_may_not_be_the_fault(broken):
    assert mended({"a.py": broken}, failure_of(broken)) == []


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("import _h\n_h.prase()\n", "module '_h' has no attribute 'prase'"),
        ("from ._h import prase\nprase()\n", "cannot import name 'prase' from 'p._h' (p/_h.py)"),
    ],
)
def test_a_member_of_a_sibling_is_respelt(broken, message):
    files = {"a.py": broken, "_h.py": "def parse(): pass\n"}
    assert mended(files, message) == [broken.replace("prase", "parse")]


@pytest.mark.parametrize("case", sorted((CASES / "repair").iterdir()), ids=lambda case: case.name)
def test_five_repair_cases_are_mended_and_the_others_left_alone(case):
    expected = json.loads((case / "expected.json").read_text())
    files = {path.name: path.read_text() for path in (case / "skills").glob("*.py")}
    errors = [line for line in (case / "host.log").read_text().splitlines() if "Error: " in line]
    drafts = mended(files, errors[-1], expected["file"])
    assert len(drafts) == (case.name in MECHANICAL)
    for draft in drafts:
        exec(draft, skill := {})
        for call in expected["calls"]:
            assert skill["handle"](*call["args"], **call["kwargs"]) == call["result"]
