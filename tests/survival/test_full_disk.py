import json
import subprocess
import sys

from tests.support.site import MENDED, TYPO

# The skills folder becomes a small disk of its own. Each action is tried with it full, then not.
SCRIPT = """
import json, os, shutil, subprocess, sys
from pathlib import Path
from selffix.cli.app import run

def attempt(action):
    code = run([action, sys.argv[1]])
    return [code, sorted(os.listdir("skills")), Path("skills/half.py").read_text()]

shutil.copy("half.py", "skills")
seen = []
for action in ("approve", "rollback"):
    subprocess.run("cat /dev/zero > skills/.ballast 2> /dev/null", shell=True)
    seen.append(attempt(action))
    os.remove("skills/.ballast")
    seen.append(attempt(action))
Path("seen.json").write_text(json.dumps(seen))
"""


def test_a_full_disk_leaves_the_file_whole_and_it_works_once_there_is_room(site):
    id = site.propose()
    (site.folder / "half.py").write_text(TYPO)
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", site.skills]
    argv = [*mount, sys.executable, "-c", SCRIPT, id]
    said = subprocess.run(argv, check=True, capture_output=True, text=True).stderr
    assert json.loads((site.folder / "seen.json").read_text()) == [
        [3, [".ballast", "half.py"], TYPO],
        [0, ["half.py"], MENDED],
        [3, [".ballast", "half.py"], MENDED],
        [0, ["half.py"], TYPO],
    ]
    assert said.count("No space left on device; the file is unchanged; make room") == 2
