"""The test that proved a fix, in a patch and in a bundle."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from selffix.core.text import unified_diff
from selffix.views.export.carried_test import block
from tests.support.site import DIVIDES, GUARDED, ZERO
from tests.views.export.test_patch import commit

KEY = "sk-" + "a1B2" * 6
MODULE = f'''import pytest
from share import handle

API_KEY = "{KEY}"


@pytest.fixture
async def nobody():
    yield 0


async def test_nobody(nobody):
    assert handle(10, nobody) == 0


def test_two():
    assert handle(10, 2) == 5
'''
SCRIPT = """import os, runpy

handle = runpy.run_path(os.environ["SELFFIX_SKILLS"] + "/share.py")["handle"]
assert handle(10, 2) == 5
handle(10, 0)
"""
SHELL = "#!/bin/bash\nset -e\necho $((10 / $1))\n"
LISP = "(defun share (total people)\n  (/ total people))\n"
KINDS = {
    "module": ("share.py", DIVIDES, GUARDED, MODULE),
    "module that expects more": (
        *("share.py", DIVIDES, GUARDED),
        MODULE + "\n\ndef test_more():\n    assert handle(10, 2) == 6\n",
    ),
    "script": ("share.py", DIVIDES, GUARDED, SCRIPT),
    "shell": (
        *("share.sh", SHELL, SHELL.replace("10 / $1", "$1 ? 10 / $1 : 0")),
        'set -e\nit=$SELFFIX_SKILLS/share.sh\n[ "$(bash "$it" 2)" = 5 ]\nbash "$it" 0\n',
    ),
    "lisp": (
        *("share.lisp", LISP, LISP.replace("(/ total people)", "(/ total (max people 1))")),
        "(assert (= 5 (share 10 2)))\n(share 10 0)\n",
    ),
}


def propose(site, file, old, new, test):
    site.write(file, old)
    (site.folder / "fix.diff").write_text(unified_diff(file, old, new))
    (site.folder / "reproduction").write_text(test)
    return site.json("propose", "fix.diff", "--test", "reproduction")["id"]


def passes(test):
    argv = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", test]
    return subprocess.run(argv, capture_output=True).returncode == 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_exported_test_fails_before_the_patch_and_passes_after(site, git, kind):
    file, old, new, test = KINDS[kind]
    if kind == "module that expects more":
        site.write(file, old)
        site.fail(file, "total / people", ZERO)
    id = propose(site, file, old, new, test)
    commit(git, site.folder)
    made = site.run("export", id, "--json")
    assert made.err == "" and KEY not in made.json["patch"]
    git(site.folder, "am", given=made.json["patch"].encode())
    assert site.read(file) == new and passes(made.json["test"])
    site.write(file, old)
    assert not passes(made.json["test"])


@pytest.mark.parametrize("ending", ["", "run()\n"])
def test_an_error_that_only_a_thread_logs_fails_the_exported_test(site, git, ending):
    test = "import threading, share\n\ndef run():\n    share.handle(10, 2)\n"
    test += "    (it := threading.Thread(target=share.handle, args=(10, 0))).start(), it.join()\n"
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    id = propose(site, "share.py", DIVIDES, GUARDED, test + (ending or "def test_it(): run()\n"))
    commit(git, site.folder)
    made = site.json("export", id)
    git(site.folder, "am", given=made["patch"].encode())
    assert passes(made["test"])
    site.write("share.py", DIVIDES)
    assert not passes(made["test"])


def test_a_test_that_passes_on_the_original_is_left_out(site, git):
    id = propose(site, "share.py", DIVIDES, GUARDED, SCRIPT.replace("handle(10, 0)\n", ""))
    commit(git, site.folder)
    made = site.run("export", id, "--json")
    assert made.json["test"] is None and "own test is left out, as it has no case" in made.err


@pytest.mark.parametrize("text", ["a\\\n", "'''\n", "'''\n\"\"\"\n", "a'", "\x1b\u202e\r\x0c\n"])
def test_any_test_stays_data_in_the_exported_file(text):
    assert eval(block(text)) == text and "\x1b" not in block(text)


def test_a_bundle_holds_the_test_masked_and_drafts_are_checked_with_it(site, model):
    site.write("share.py", DIVIDES)
    site.fail("share.py", "total / people", ZERO)
    path = site.json("bundle", propose(site, "share.py", DIVIDES, GUARDED, MODULE))["path"]
    text = Path(path).read_text()
    assert KEY not in text and "def test_nobody" in json.loads(text)["test"]["text"]
    site.write("share.py", "")

    checked = site.json("check", "fix.diff", "--log", path)
    assert (checked["proof"], checked["test_by"]) == ("reproduced", "person")
    model.fix(GUARDED)
    [proposal] = site.json("replay", path, *model.flags)["proposals"]
    assert (proposal["proof"], proposal["test"]) == ("reproduced", checked["test"])
