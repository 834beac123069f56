import base64
import re
import subprocess
import sys
import zlib

import pytest

from selffix.core.records.verdicts import Example, Finding, Verdict
from tests.support.fixes import failing, fix_of, queue
from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO

AUTHOR = "Dév, Test <dev@example.com>"
RUN = "import runpy,sys; [t() for n,t in runpy.run_path(sys.argv[1]).items() if n[:5]=='test_']"
PLAIN_PYTHON = [sys.executable, "-I", "-S", "-c", RUN]


def commit(git, folder):
    git(folder, "init", "-q")
    with (folder / ".git/config").open("a") as config:
        config.write("[user]\nname = Dév, Test\nemail = dev@example.com\n")
    (folder / ".git/info/exclude").write_text("state\n*.patch\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")


def export(site, id, *flags):
    result = site.run("export", id, "-o", site.folder / "fix.patch", *flags)
    assert result.code == 0, result.err
    return result.err


def passes(test, runner=PLAIN_PYTHON):
    return subprocess.run([*runner, test], capture_output=True).returncode == 0


def test_a_logged_failure_becomes_a_commit_whose_test_fails_before_and_passes_after(site, git):
    site.write("half.py", TYPO)
    site.call("half", 200, error=site.traceback("half.py", "numbr", NAME_ERROR))
    id = site.json("replay", "--enqueue")["proposals"][0]["id"]
    commit(git, site.folder)
    printed = site.run("export", id, "--json")
    assert (printed.err, printed.json["path"], site.read("half.py")) == ("", None, TYPO)
    git(site.folder, "am", given=printed.json["patch"].encode())
    log = git(site.folder, "log", "-1", "--format=%an <%ae>%n%B")
    assert log.startswith(f"{AUTHOR}\nFix NameError in half.py\n")
    assert "The original fails as it did" in log and "recorded input" in " ".join(log.split())
    test = printed.json["test"]
    assert test == f"tests/selffix/test_half_{id}.py"
    runner = [sys.executable, "-m", "pytest", "--disable-plugin-autoload"]
    assert site.read("half.py") == MENDED and passes(test, runner)
    site.write("half.py", TYPO)
    assert not passes(test)


METHOD = "from . import base\nclass A:\n    async def go(self, text, n):\n        return 1 / n\n"
HOSTED = (
    "from errbot import BotPlugin\nclass A(BotPlugin):\n    def go(self):\n        return nam\n"
)
SCRIPT = "import sys\nprint(1 / int(sys.argv[1]))\n"
ORG = "* Skill\n#+begin_src lisp\n(defun go-on (x)\n  (host:log x)\n#+end_src\n"
CARD = "---\nname: it\ndescription: Use when: asked\n---\nText.\n"
SLY = "'''\"\"\"\n); import os #{{ 1 }}\\"
KINDS = {
    "async method": (
        ("it/main.py", METHOD, METHOD.replace("1 / n", "n")),
        failing("it/main.py", "A.go", SLY, n=0),
    ),
    "load": (("it.py", "import jsn\n", "import json\n"), {"kind": "load"}),
    "host-bound name": (
        ("it.py", HOSTED, HOSTED.replace("nam", "self")),
        {"message": "name 'nam' is not defined"},
    ),
    "host-bound syntax": (("it.py", HOSTED.replace("):", ")"), HOSTED), {"kind": "syntax"}),
    "script": (
        ("it/run.py", SCRIPT, SCRIPT.replace("1 /", "1 *")),
        failing("it/run.py", "__main__", "0"),
    ),
    "shell": (("it/run.sh", "if true; then\n:\n", "if true; then\n:\nfi\n"), {"kind": "syntax"}),
    "lisp": (("org-skill-it.org", ORG, ORG.replace("log x)", "log x))")), {"kind": "syntax"}),
    "SKILL.md": (("it/SKILL.md", CARD, CARD.replace("when:", "when")), {"kind": "syntax"}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_skill_gets_a_test_that_needs_no_package(site, git, kind):
    (file, old, new), facts = KINDS[kind]
    site.configure(host="agent-skills" if kind == "SKILL.md" else "python")
    site.write("it/base.py", "")
    id = queue(site, fix_of(file, old, new, **facts))
    commit(git, site.folder)
    assert export(site, id) == ""
    git(site.folder, "am", "fix.patch")
    [test] = site.folder.glob("tests/selffix/*")
    assert passes(test)
    site.write(file, old)
    assert not passes(test)


def test_a_secret_input_is_not_written_and_the_lack_of_a_test_is_told(site, git):
    old, new = (text.replace("total", "password") for text in (DIVIDES, GUARDED))
    example = Example(input="", before="fails on hunter22", after="returns 0")
    verdict = Verdict(verdict="pass", proof="reproduced", failing_input=example)
    id = queue(
        site, fix_of("it.py", old, new, verdict, **failing("it.py", "handle", "hunter22", 0))
    )
    commit(git, site.folder)
    assert "holds a secret" in export(site, id)
    patch = (site.folder / "fix.patch").read_text()
    assert "hunter22" not in patch and "new file" not in patch and "No test, as none" in patch


@pytest.mark.parametrize(
    "old",
    [
        'PASSWORD = "hunter22"\nx = numbr\nTO = "jo.doe@corp.test"\n',
        'x = send(numbr, "jo.doe@corp.test", password="hunter22")\r\n# é' + " long" * 60,
        "# Far above.\n" * 6000 + 'x = numbr\nPASSWORD = "hunter22"\n',
    ],
    ids=["beside", "on the line", "in a long file"],
)
def test_a_secret_by_the_change_stays_out_of_a_patch_that_git_am_takes(site, git, old):
    new = old.replace("numbr", "number")
    id = queue(site, fix_of("it.py", old, new))
    commit(git, site.folder)
    export(site, id, "--sandbox", "none")
    patch = (site.folder / "fix.patch").read_bytes()
    git(site.folder, "mailinfo", "message", "diff", given=patch)
    diff = (site.folder / "diff").read_bytes()
    rows = diff.partition(b"\ndelta ")[2].split()[1:]
    delta = zlib.decompress(b"".join(base64.b85decode(row[1:]) for row in rows))
    assert b"number" in diff and b"number" in delta
    assert not re.search(b"hunter22|jo.doe", patch + delta)
    git(site.folder, "am", "fix.patch")
    assert site.read("it.py") == new


def test_a_fix_that_adds_a_secret_is_not_exported(site, git):
    id = queue(site, fix_of("it.py", "x = key\n", 'x = dial(password="hunter22")\n'))
    commit(git, site.folder)
    refused = site.run("export", id, "--sandbox", "none", "--json")
    assert refused.json["error"]["code"] == "secret-in-patch" and "hunter22" not in refused.out


@pytest.mark.parametrize(
    ("file", "old"),
    [
        ("my skill/hälfte é.py", "\ufeff" + TYPO.replace("\n", "\r\n") + "# é = " + "x " * 60),
        ('a"b\\c\t.py', TYPO.rstrip()),
    ],
)
def test_bytes_names_and_mode_arrive_exactly(site, git, file, old):
    new = old.replace("numbr", "number") + " "
    id = queue(site, fix_of(file, old, new))
    (site.skills / file).chmod(0o755)
    commit(git, site.folder)
    assert "no sandbox" in export(site, id, "--sandbox", "none")
    git(site.folder, "am", "fix.patch")
    assert site.read(file) == new and git(site.folder, "ls-files", "-s", "skills")[:6] == "100755"


def test_a_file_that_git_checks_out_with_crlf_is_committed_without(site, git):
    (site.folder / ".gitattributes").write_text("*.py text eol=crlf\n")
    id = queue(site, fix_of("it.py", *(text.replace("\n", "\r\n") for text in (TYPO, MENDED))))
    commit(git, site.folder)
    git(site.folder, "am", given=site.run("export", id, "--sandbox", "none").out.encode())
    assert git(site.folder, "show", "HEAD:skills/it.py") == MENDED


def test_log_text_stays_in_the_message(site, git):
    lines = ["From: x <x@example.com>", "---", "diff --git a/x b/x", "Index: x", "\x1b[2J\0"]
    lines += [f"From {'1' * 40} Mon Sep 17 00:00:00 2001", "-" * 30 + " >8 " + "-" * 30]
    text = "\n".join(lines) + "\rthe end"
    findings = [Finding(rule="r", message=line, severity="caution") for line in lines]
    verdict = Verdict(verdict="caution", proof="parsed", findings=findings)
    file = "=?utf-8?q?a=0Ab?=.py"
    id = queue(site, fix_of(file, TYPO, MENDED, verdict, summary=text, error_type=text))
    commit(git, site.folder)
    export(site, id, "--sandbox", "none")
    git(site.folder, "am", "--scissors", "fix.patch")
    log = git(site.folder, "log", "--format=%an <%ae>%n%B", "HEAD~..")
    assert log.startswith(f"{AUTHOR}\nFix the runtime failure in {file}\n\nWhat broke:")
    assert "the end" in " ".join(log.split()) and log.strip().endswith(id) and "\x1b" not in log


def test_a_linked_skill_is_patched_in_its_own_repository_with_the_test_hidden(site, git):
    real = site.folder / "elsewhere"
    real.mkdir()
    (site.skills / "it").symlink_to(real)
    id = queue(site, fix_of("it/it.py", DIVIDES, GUARDED, **failing("it/it.py", "handle", 1, 0)))
    commit(git, real)
    export(site, id)
    git(real, "am", site.folder / "fix.patch")
    test = f".selffix/tests/test_it_{id}.py"
    assert git(real, "ls-files").split() == [test, "it.py"] and passes(real / test)


def test_the_documented_steps_commit_a_fix_that_is_already_applied(site, git):
    id = queue(site, fix_of("it.py", TYPO, MENDED))
    commit(git, site.folder)
    written = site.write("it.py", MENDED).stat().st_mtime_ns
    assert "already in this work tree" in export(site, id, "--sandbox", "none")
    git(site.folder, "am", "fix.patch", check=False)
    diff = git(site.folder, "am", "--show-current-patch=diff")
    git(site.folder, "apply", "--cached", given=diff.encode())
    git(site.folder, "am", "--continue")
    assert git(site.folder, "show", "HEAD:skills/it.py") == MENDED
    assert (site.skills / "it.py").stat().st_mtime_ns == written


def test_outside_a_repository_the_plain_diff_is_suggested(site):
    result = site.run("export", queue(site, fix_of("it.py", TYPO, MENDED)))
    assert (result.code, result.out) == (2, "") and "show ID --patch" in result.err
