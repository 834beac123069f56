import pytest

from selffix.core.records.drafts import Draft
from selffix.core.settings import Settings
from selffix.repair.gate.rules import judge
from selffix.skills.shell.format import ShellFormat
from tests.skills.agent_skills.support import case_of

FORMAT, SETTINGS, FILE = ShellFormat(), Settings(), "a/scripts/greet.sh"
GOOD = """#!/usr/bin/env bash
greet() {
  if [ -n "$1" ]; then
    echo "Hello, $1"
  fi
}

function part { echo Bye; }
cat <<EOF
text() {
EOF
greet "$1"
part
date
"""
NO_FI = GOOD.replace("  fi\n", "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD, []),
        (NO_FI, [(5, "syntax")]),
        ('echo one\necho "two\n', [(2, "syntax")]),
        ("if true; then\n  echo\n", [(2, "syntax")]),
        (GOOD.replace("\n", "\r\n"), [(1, "crlf")]),
        (NO_FI.replace("\n", "\r\n"), [(1, "crlf"), (5, "syntax")]),
        ("\ufeff" + GOOD, [(1, "bom")]),
        ("#!/bin/bash\nnames=(a b)\n", []),
        ("#!/bin/dash\nnames=(a b)\n", [(2, "syntax")]),
        ("shopt -s extglob\nls !(a|b)\n", []),
        ("#!/usr/bin/env zsh\nfor x (a b) echo $x\n", []),
    ],
)
def test_the_script_is_read_by_the_shell_that_it_names(text, expected):
    assert [(it.line, it.code) for it in FORMAT.parse(FILE, text, SETTINGS)] == expected


def test_reading_runs_nothing(tmp_path, monkeypatch):
    (tmp_path / "start.sh").write_text(f"touch {tmp_path}/ran\n")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "start.sh"))
    assert FORMAT.parse(FILE, f"echo $(touch {tmp_path}/ran)\n", SETTINGS) == []
    assert not (tmp_path / "ran").exists()


def test_a_here_document_that_never_ends_is_a_fault():
    (fault,) = FORMAT.lint({FILE: "date\ncat <<EOF\n  EOF\n"}, SETTINGS)[FILE]
    assert (fault.line, fault.severity) == (2, "fault")


def test_only_line_endings_and_a_bom_are_mended():
    def mended(text):
        return [draft.content for draft in FORMAT.mend(case_of(text, FILE), SETTINGS)]

    assert mended("\ufeff" + GOOD.replace("\n", "\r\n")) == [GOOD]
    assert mended(GOOD) == mended(NO_FI) == mended(NO_FI.replace("\n", "\r\n")) == []


def test_a_function_of_a_broken_script_can_be_replaced_alone():
    found = FORMAT.outline(FILE, NO_FI).definitions
    assert [(it.name, it.first_line, it.last_line) for it in found] == [
        ("greet", 2, 5),
        ("part", 7, 7),
    ]
    assert FORMAT.splice(NO_FI, "greet", "\n".join(GOOD.split("\n")[1:6])) == GOOD
    assert FORMAT.splice(NO_FI, "greet", "other() { :; }") is None


@pytest.mark.parametrize(
    ("draft", "rules"),
    [
        (GOOD, set()),
        (GOOD[: GOOD.index('greet "$1"')], {"nothing-dropped"}),
        (GOOD.replace("function part { echo Bye; }", ""), {"nothing-dropped"}),
        (NO_FI + "fi\n", {"parses"}),
    ],
)
def test_the_gate_judges_scripts(draft, rules):
    draft = Draft(file=FILE, content=draft, source="model")
    assert {finding.rule for finding in judge(case_of(NO_FI, FILE), draft, SETTINGS)} == rules


@pytest.mark.parametrize("line", ['source "$(dirname "$0")/lib.sh"', ". ./lib.sh", ". $D/lib.sh"])
def test_a_script_uses_what_it_sources(line):
    assert FORMAT.uses(FILE, line, [FILE, "a/scripts/lib.sh"]) == {"a/scripts/lib.sh"}


@pytest.mark.parametrize(
    ("line", "given", "kind"),
    [
        ("sort --numerik", "", "runtime"),
        ("sed 's/a/b'", "", "runtime"),
        ('sort "$1"', "--numerik", "rejection"),
        ('sed "$1"', "s/a/b", "rejection"),
    ],
)
def test_a_tool_that_is_misused_is_the_fault_of_who_spelt_the_words(scripts, line, given, kind):
    scripts.write("a.sh", f"set -e\necho a | {line}\n")
    scripts.run(f"bash a.sh {given}")
    assert [it["kind"] for it in scripts.incidents()] == [kind]


@pytest.mark.parametrize(
    ("line", "was", "now", "proof"),
    [
        ('echo "$name" | sort --numerik', "numerik", "numeric-sort", "reproduced"),
        ('echo "Hello, $nmae"', "$nmae", "$name", "reproduced"),
        ('echo "Hello, $nmae"', "$nmae", "${nmae:-}", "loads"),
        ('echo "Hello, $nmae"', "set -eu", "set -e", "loads"),
    ],
)
def test_a_draft_is_proved_if_it_mends_the_slip(scripts, line, was, now, proof):
    text = f'set -eu\nname="$1"\n{line}\n'
    scripts.write("a.sh", text)
    scripts.run("bash a.sh Pat")
    scripts.site.configure(sandbox="bubblewrap", limits={"search_s": 0})
    assert scripts.check("a.sh", text.replace(was, now))["proof"] == proof
