import subprocess
import sys

from tests.support.site import MENDED, TYPO

# The skills folder becomes a small disk of its own. Each action is tried with it full, then not.
SCRIPT = """
cp half.py skills/
for action in approve rollback; do
    cat /dev/zero > skills/.ballast
    "$0" -m selffix $action $1 2> $action.err
    echo "$? $(ls -A skills | xargs)" > $action.full
    cp skills/half.py $action.before
    rm skills/.ballast
    "$0" -m selffix $action $1 || exit
    cp skills/half.py $action.after
done
"""


def test_a_full_disk_leaves_the_file_whole_and_it_works_once_there_is_room(site):
    def kept(name):
        return (site.folder / name).read_text()

    id = site.propose()
    (site.folder / "half.py").write_text(TYPO)
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", site.skills]
    subprocess.run([*mount, "sh", "-c", SCRIPT, sys.executable, id], check=True)
    for action, before, after in (("approve", TYPO, MENDED), ("rollback", MENDED, TYPO)):
        assert kept(f"{action}.full") == "3 .ballast half.py\n"
        assert "No space left on device; the file is unchanged; make room" in kept(f"{action}.err")
        assert (kept(f"{action}.before"), kept(f"{action}.after")) == (before, after)
