"""Lone CR line endings, judged as each host reads them."""

import subprocess

import pytest

HEAD = "---\nname: a\ndescription: Divides: two numbers.\nallowed-tools: Read\n---\n"
BODY = "\n# Divide\n\n```sh\nls\n```\n\nSee [this](scripts/gone.py).\n"
GOOD = HEAD.replace(": two", " two") + BODY
LISP = ";; Adds.\n(defun f (x)\n  (+ x 1))\n(defskill :skill-a :trigger #'f)\n"
ORG = f"#+TITLE: A\n#+begin_src lisp\n{LISP}#+end_src\n"


def scanned(site, file, text, *flags):
    site.configure(sandbox="none")
    site.write(file, text)
    return site.run("scan", "--json", *flags).json


def with_cr(text):
    return text.replace("\n", "\r")


@pytest.mark.parametrize("host", ["openclaw", "hermes"])
@pytest.mark.parametrize("text", [GOOD, HEAD + BODY, GOOD.replace("---\n\n", "\n")], ids=len)
def test_where_the_host_reads_them_the_result_is_that_of_a_clean_file(site, host, text):
    clean = scanned(site, "a/SKILL.md", text, "--host", host)
    assert scanned(site, "a/SKILL.md", with_cr(text), "--host", host) == clean


def test_the_reference_validator_reads_them(site, agentskills):
    folder = site.write("a/SKILL.md", with_cr(GOOD)).parent
    assert subprocess.run([agentskills, "validate", folder]).returncode == 0


def test_a_fix_keeps_them(site):
    scanned(site, "a/SKILL.md", with_cr(f"\n{GOOD}"), "--enqueue", "--host", "openclaw")
    site.json("approve", site.pending()[0]["id"])
    assert site.read("a/SKILL.md") == with_cr(GOOD)


@pytest.mark.parametrize(
    ("host", "file", "text"),
    [
        ("codex", "a/SKILL.md", GOOD),
        ("gemini", "a/SKILL.md", GOOD),
        ("agent-skills", "a/run.sh", "#!/bin/sh\necho a\n"),
        ("org-agent", "skill-a.org", ORG),
        ("org-agent", "skill-a.lisp", LISP),
    ],
    ids=["codex", "gemini", "shell", "org", "lisp"],
)
def test_where_the_host_sees_one_line_they_are_named_and_mended(site, host, file, text):
    site.write("a/SKILL.md", GOOD)
    found = scanned(site, file, with_cr(text), "--enqueue", "--host", host)
    problems = [it for skill in found["skills"] for it in skill["problems"]]
    assert [it["code"] for it in problems if it["severity"] != "warning"] == ["lone-cr"]
    [proposal] = site.pending()
    assert proposal["findings"] == []
    site.json("approve", proposal["id"])
    assert site.read(file) == text


def test_plain_lisp_without_a_comment_reads_with_them(site):
    text = LISP.replace(";; Adds.", '(defvar *a* "a;b")')
    assert scanned(site, "a.lisp", with_cr(text)) == scanned(site, "a.lisp", text)
