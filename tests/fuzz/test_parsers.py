"""Seeded and quick. FUZZ_EXAMPLES=5000 tries that many new inputs on each parser instead."""

import json
import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings

from selffix.core.errors import UsageError
from selffix.views.export.bundle import Bundle, BundledSettings, bundle_among
from tests.fuzz import promises
from tests.fuzz.mutants import mutants, samples

_ASKED = int(os.environ.get("FUZZ_EXAMPLES", 0))
fuzzed = settings(
    max_examples=_ASKED or 40, derandomize=not _ASKED, suppress_health_check=list(HealthCheck)
)

LISP = ["(defun ", "(defskill ", "(let ", "(lambda ", "(handler-case ", "(loop ", "nil", "()", "#'"]
LISP += ["#+", "#-", "#|", "|#", "#\\", "#1=", "#2r", ",@", " . ", "&key ", ":trigger "]
ORG = ["#+begin_src lisp\n", "#+end_src\n", "#+DEPENDS_ON: ", ":PROPERTIES:\n", " :tangle no"]
PYTHON = ["def ", "class ", "if ", "else", "try:", "except ", "lambda ", "print ", "import ", 'f"']
YAML = [
    "name: ",
    "description: ",
    "&a ",
    "*a",
    "<<: ",
    "!!binary ",
    "? ",
    "- ",
    ">-\n",
    '"\\ud800"',
]
SHELL = ["f() {\n", "}\n", "<<EOF\n", "EOF\n", "if ", "fi\n", "$(", "source ", "rm -rf "]
NODE = [
    "import ",
    "export ",
    "const ",
    "async ",
    "=> ",
    "try {",
    "} catch {",
    "class ",
    "`${",
    "?.",
]
SCRIPT = """import fs from "fs";
export class A { b(c, ...d) { if (c < 1) throw new Error("x"); return fs.rm(c).catch(() => 0); } }
switch (process.argv[2]) { case "a": module.exports = { e: (f) => f }; }
"""
SKILLS = {
    "a/run.js": mutants([SCRIPT], *NODE),
    "a/run.ts": mutants([SCRIPT], *NODE, "type T = ", ": string", " as ", "<T>"),
    "a.py": mutants(samples("cases/repair/**/*.py"), *PYTHON),
    "skill-a.org": mutants(samples("**/*skill-*.org"), *LISP, *ORG),
    "a.lisp": mutants(['(defun f (x &key (y 1))\n  (let ((z "a b"))\n    `(,x ,@y)))\n'], *LISP),
    "a/SKILL.md": mutants(samples("cases/**/SKILL.md"), *YAML),
    "a/run.sh": mutants(['#!/bin/bash\n. ./lib.sh\nf() {\n  cat <<E\n$1\nE\n}\nf "$@"\n'], *SHELL),
}

TRACE = 'Traceback (most recent call last):\n  File "/a.py", line 2, in f\n    g()\nKeyError: 1\n'
LINK = "\nThe above exception was the direct cause of the following exception:\n\n"
MEMBER = "".join(f"    | {line}\n" for line in TRACE.splitlines())
GROUP = "  + Exception Group Traceback (most recent call last):\n  | ExceptionGroup: all (2)\n"
GROUP += f"  +-+---- 1 ----\n{MEMBER}    +---- 2 ----\n{MEMBER}    +---------\n"
FORM = '(:target :system :action :create-skill :filename "half.py" :content "x = \\"1\\"")'
REPLIES = [
    f"Here:\n```python\n{promises.SKILL}```\n",
    "~~~\ndef handle(n):\n    return 1\n~~~",
    FORM,
]
SECRETS = [
    'password = "hunter2%41"\nurl = "https://app:s3cr3t@db/x"\nprint("hunter2%41")',
    "Authorization: Bearer abc123def456\napi_key: abcd1234efgh ... 1234efgh __MASKED_1__",
]


@pytest.mark.parametrize("file", SKILLS)
def test_any_text_can_be_a_skill(file):
    fuzzed(given(SKILLS[file])(lambda text: promises.skill(file, text)))()


@fuzzed
@given(SKILLS["a.lisp"] | SKILLS["skill-a.org"])
def test_lisp_keeps_its_positions(text):
    promises.lisp_forms(text)


@fuzzed
@given(mutants([TRACE, TRACE + LINK + TRACE, GROUP], TRACE, LINK, GROUP, "+-+- 1 -\n"))
def test_any_text_can_be_a_traceback(text):
    promises.traceback(text)


@fuzzed
@given(mutants(REPLIES, "<think>", "</think>", "````", "__MASKED_1__", ":action ", *PYTHON))
def test_any_text_can_be_a_reply(text):
    promises.reply(text)


@fuzzed
@given(mutants(SECRETS, "token=", "secret: ", "__MASKED_", "1__", "%20", "...", "abcd1234"))
def test_what_is_masked_is_restored(text):
    promises.masking(text)


BUNDLE = Bundle(
    selffix_bundle=2,
    folder="skills",
    settings=BundledSettings.of(promises.SETTINGS),
    incident=promises.case_of("a/b.py", "").incident,
    files={"a/b.py": "x = 1\n", "c.py": ""},
    calls=(),
    placeholders=(),
)


@fuzzed
@given(mutants([json.dumps(BUNDLE.model_dump(mode="json"))], "null", "../", "\\ud800", "\\u0000"))
def test_a_bundle_is_refused_or_unpacks_whole(tmp_path, text):
    path = tmp_path / "a.bundle.json"
    path.write_bytes(text.encode())
    with (
        suppress(UsageError),
        (bundle := bundle_among([str(path)])).unpacked(promises.SETTINGS) as s,
    ):
        held = [path for path in s.skills.rglob("*") if path.is_file()]
        assert {str(p.relative_to(s.skills)): p.read_bytes().decode() for p in held} == bundle.files
