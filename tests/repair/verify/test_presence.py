from types import SimpleNamespace

import pytest

from selffix.core.settings import Settings
from selffix.repair.verify.still_failing import still_fails
from tests.repair.verify.support import SETTINGS, failing, sandbox_for, snapshot_of

NO_SANDBOX = Settings(sandbox="none")
DIVIDES = "def handle(n):\n    return 12 // n\n"
ROUNDS = "import os\ndef handle(n):\n    return math.ceil(n)\n"
MISSPELT = "def handle(n):\n    totl = n\n    return total\n"
AT_IMPORT = "PARTS = 0\nSHARE = 12 // PARTS\n"


def after_edit(snapshot, text, settings):
    edited = snapshot.model_copy(update={"files": {"skill.py": text}})
    return still_fails(edited, sandbox_for(settings), settings)


@pytest.mark.parametrize(
    ("old", "now", "expected"),
    [
        ("def handle(n)\n    pass\n", "def handle(n)\n    pass\n", True),
        ("X = [1,\n2\n", "X = [1,\n2]\n", False),
        (DIVIDES, DIVIDES, None),
        (DIVIDES, DIVIDES.replace("    ", "\t").replace("\n", "\r\n"), None),
        (DIVIDES, DIVIDES.replace("// n", "// (n or 1)"), None),
        (ROUNDS, ROUNDS, True),
        (ROUNDS, "# math\n" + ROUNDS, True),
        (ROUNDS, ROUNDS.replace("import os", "import os, math"), False),
        (ROUNDS, "if False:\n    import math\n" + ROUNDS, None),
        (ROUNDS, "from os import *\n" + ROUNDS, None),
        (MISSPELT, MISSPELT.replace("totl", "total"), False),
        (AT_IMPORT, AT_IMPORT.replace("0", "1"), None),
    ],
)
def test_from_the_text_alone(tmp_path, old, now, expected):
    assert after_edit(failing(snapshot_of(old), tmp_path, 0), now, NO_SANDBOX) is expected


@pytest.mark.parametrize(
    ("old", "now", "expected"),
    [
        (DIVIDES, DIVIDES, True),
        (DIVIDES, DIVIDES.replace(":\n", ":\n    n = n or 1\n"), False),
        (DIVIDES, "import absent_host_api\n" + DIVIDES, None),
        (AT_IMPORT, AT_IMPORT, True),
        (DIVIDES, DIVIDES.replace("// n", "// (n or 1)"), False),
        (AT_IMPORT, AT_IMPORT.replace("0", "1"), None),
        (AT_IMPORT, AT_IMPORT.replace("// PARTS", "// (PARTS or 1)"), False),
    ],
)
def test_with_a_sandbox(tmp_path, old, now, expected):
    assert after_edit(failing(snapshot_of(old), tmp_path, 0), now, SETTINGS) is expected


def test_a_name_that_is_still_undefined_costs_no_job(tmp_path):
    sandbox = SimpleNamespace(runs_code=True, run=lambda job: pytest.fail("a job was run"))
    assert still_fails(failing(snapshot_of(MISSPELT), tmp_path, 0), sandbox, SETTINGS) is True


def test_an_untouched_line_that_passes_here_may_depend_on_the_host(tmp_path):
    old = "import os\ndef handle(n):\n    return n // int(os.getenv('PARTS', '1'))\n"
    snapshot = failing(snapshot_of(old), tmp_path, 5, env={"PARTS": "0"})
    for now in (old, "# Parts.\n" + old, old.replace("'", '"')):
        assert after_edit(snapshot, now, SETTINGS) is None


def test_loading_says_nothing_of_a_failure_in_the_hosts_start_up_call(tmp_path):
    snapshot = failing(snapshot_of(DIVIDES), tmp_path, 0)
    incident = snapshot.incident.model_copy(update={"kind": "load", "inputs": ()})
    assert after_edit(snapshot.model_copy(update={"incident": incident}), DIVIDES, SETTINGS) is None


def test_with_no_incident_nothing_can_be_told():
    assert after_edit(snapshot_of(DIVIDES), DIVIDES, SETTINGS) is None
