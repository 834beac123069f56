"""Regular expressions that are compiled late."""

import copy
import re
import subprocess
import sys

from selffix.core.regexes import regex

COMPILE_ALL = """
import gc, importlib, pkgutil, selffix
from selffix.core.regexes import _Later
for module in pkgutil.walk_packages(selffix.__path__, "selffix."):
    if module.name.split(".")[1] not in ("capture", "runners") and ".migrations" not in module.name:
        importlib.import_module(module.name)
print(len([it.groups for it in gc.get_objects() if type(it) is _Later]))
"""


def test_it_behaves_as_a_compiled_one():
    late, usual = regex(r"(?P<word>te+a)", re.I), re.compile(r"(?P<word>te+a)", re.I)
    for each in (late, copy.deepcopy(late)):
        assert each.sub("[\\g<word>]", "TEA or teea") == "[TEA] or [teea]"
        assert (each.pattern, each.flags, each.groupindex) == (
            usual.pattern,
            usual.flags,
            {"word": 1},
        )


def test_every_pattern_in_the_source_compiles():
    command = [sys.executable, "-W", "error::FutureWarning", "-c", COMPILE_ALL]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 400
