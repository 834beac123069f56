import subprocess

import pytest

from selffix.core.errors import RefusedError, UsageError
from selffix.core.text import BOM
from selffix.review.diffs import patched
from selffix.skills.catalog import Catalog

OLD = "".join(f"line {number}\n" for number in range(1, 21))
NEW = OLD.replace("line 1\n", "first\n").replace("line 9\n", "").replace("line 20", "last\nof all")
SAVED = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: BOM + text,
    "unended": lambda text: text[:-1],
    "all three": lambda text: BOM + text[:-1].replace("\n", "\r\n"),
}
TOOLS = {
    "git": ["git", "diff", "--no-index", "--no-prefix", "--no-ext-diff", "--no-color"],
    "diff": ["diff", "-ru"],
    "no context": ["diff", "-rU0"],
}
HEAD = "--- a/it.py\n+++ b/it.py\n"


def diff_by(site, tool, old, new):
    for side, files in (("a", old), ("b", new)):
        (site.folder / side).mkdir()
        for name, text in files.items():
            (site.folder / side / name).write_bytes(text.encode())
    return subprocess.run([*TOOLS[tool], "a", "b"], capture_output=True).stdout.decode()


def apply(site, files, diff):
    for name, text in files.items():
        site.write(name, text)
    return patched(Catalog(site.settings), diff)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_diff_gives_the_very_bytes_that_it_was_made_from(site, tool):
    old = {f"{name} é.py": save(OLD) for name, save in SAVED.items()}
    new = {f"{name} é.py": save(NEW) for name, save in SAVED.items()}
    for name, save in SAVED.items():
        old |= {f"was {name}.py": save(OLD), f"becomes {name}.py": OLD}
        new |= {f"was {name}.py": NEW, f"becomes {name}.py": save(NEW)}
    assert apply(site, old, diff_by(site, tool, old, new)) == new


@pytest.mark.parametrize("file", SAVED)
@pytest.mark.parametrize("diff", SAVED)
def test_a_file_stays_as_it_was_saved_however_the_diff_was(site, file, diff):
    made = SAVED[diff](diff_by(site, "diff", {"it.py": OLD}, {"it.py": NEW}))
    assert apply(site, {"it.py": SAVED[file](OLD)}, made) == {"it.py": SAVED[file](NEW)}


@pytest.mark.parametrize(
    "diff",
    [
        HEAD + "@@ -40,3 +40,3 @@\n a\n \n-b\n+B\n",
        HEAD + "@@ -1,9 +1,2 @@\n a\n\n-b\n+B\n\n",
        HEAD + "@@\n-b\n+B\n c\n",
        f"Here it is:\n```diff\n{HEAD}@@ ... @@\n-b\n+B\n```\n- It is louder now.\n",
        f"Subject: x\n---\n it.py | 2\n\n{HEAD}@@ -3 +3 @@\n-b\n+B\n-- \n2.39.5\n\n",
        f"{HEAD}@@ -3 +3 @@\n-b\n+x\n{HEAD}@@ -3 +3 @@\n-x\n+B\n",
        "--- a/skills/it.py\n+++ b/skills/it.py\n@@ -3 +3 @@\n-b\n+B\n",
        "--- it.py.orig\t2025-01-01\n+++ ./it.py\t2025-01-01\n@@ -3 +3 @@\n-b\n+B\n",
        "--- skills/it.py\n+++ /tmp/mine.py\n@@ -3 +3 @@\n-b\n+B\n",
    ],
)
def test_a_loosely_written_diff_is_understood(site, diff):
    assert apply(site, {"it.py": "a\n\nb\nc\n"}, diff) == {"it.py": "a\n\nB\nc\n"}


def test_of_like_places_a_hunk_takes_the_one_that_moved_with_the_hunk_before(site):
    diff = HEAD + "@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-x\n+X\n"
    assert apply(site, {"it.py": "\n\na\nx\nx\n"}, diff) == {"it.py": "\n\nA\nx\nX\n"}


@pytest.mark.parametrize(
    ("diff", "told"),
    [
        ("def handle():\n    pass\n", "no unified diff.*--file"),
        ("", "no unified diff"),
        ("--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+a\n", "adds a file.*new.py"),
        ("--- a/it.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "deletes a file.*it.py"),
        (f"{HEAD}@@ -1 +1 @@\n-a\n+b\nOnly in b: new.py\n", "adds or deletes a file.*new.py"),
        ("diff --git a/it.py b/to.py\nrename from it.py\nrename to to.py\n", "renames"),
        ("--- a/it.py\n+++ b/to.py\n@@ -1 +1 @@\n-a\n+b\n", "renames"),
        ("Binary files a/it.png and b/it.png differ\n", "binary file.*it.png"),
        (f"old mode 100644\nnew mode 100755\n{HEAD}@@ -1 +1 @@\n-a\n+b\n", "mode"),
        (HEAD.replace("it", "no") + "@@ -1 +1 @@\n-a\n+b\n", "no.py, which is not in"),
        (HEAD + "@@ -1 +1 @@\n-z\n+b\n", "hunk 1 of it.py fits nowhere.*no line `z`"),
        (HEAD + "@@\n-x\n+y\n", "fits in 2 places"),
        (HEAD + "@@ -1,3 +1,3 @@\n-a\n+b\nx\n-x\n+y\n", "line 6 starts with no space"),
        (HEAD + "@@ -1 +1 @@\n-a\n+b\n@@ -1 +1 @@\n-a\n+c\n", "overlap"),
        (HEAD + "@@ -1 +1 @@\n-a\n+a\n", "changes nothing"),
    ],
)
def test_a_diff_that_cannot_be_taken_is_refused_with_the_cause(site, diff, told):
    with pytest.raises(UsageError, match=told):
        apply(site, {"it.py": "a\nx\nx\n"}, diff)


def test_a_path_out_of_the_skills_folder_is_refused(site):
    with pytest.raises(RefusedError, match="outside the skills folder"):
        apply(site, {}, HEAD.replace("it.py", "../host.log") + "@@ -0,0 +1 @@\n+a\n")
