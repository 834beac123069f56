import json

from selffix.repair.verify.protocol import Lack, ProbeStep
from tests.runners.support import call, load, run

SKILL = {"a/SKILL.md": "", "a/data.txt": "kept"}


def outcomes(scripts, step):
    files = {f"a/scripts/{name}": text for name, text in scripts.items()}
    return dict(zip(scripts, run(SKILL | files, *map(step, files)), strict=True))


def main(file):
    return call("6", 3, function="__main__", file=file)


def test_a_python_script_that_wants_its_input_or_exits_has_loaded():
    answers = outcomes(
        {
            "index.py": "import sys\nprint(sys.argv[1])",
            "unpack.py": "import sys\n_, a = sys.argv",
            "parser.py": "import argparse\np = argparse.ArgumentParser()\np.add_argument('a')\n"
            "p.parse_args()",
            "reads.py": "import json, sys\njson.load(sys.stdin)",
            "exits.py": "raise SystemExit(0)",
            "slip.py": "import sys\nprint(len(sys.argv), nmae)",
            "crash.py": "import sys\nprint(sys.argv[0], 1 / 0)",
            "needs.py": "try: import absent\nexcept ImportError: exit('no')",
        },
        load,
    )
    failed = {name for name, answer in answers.items() if not answer.ok}
    assert failed == {"slip.py", "crash.py", "needs.py"}


def test_a_plugin_that_exits_has_not_loaded():
    assert not run("raise SystemExit(0)", load())[0].ok


def test_a_python_script_is_run_from_its_skill_with_arguments():
    answers = outcomes(
        {
            "share.py": "import sys\nif __name__ == '__main__':\n"
            "    print(int(sys.argv[1]) // int(sys.argv[2]), open('data.txt').read())\n"
            "    sys.exit(0)",
            "crash.py": "1 / 0",
            "refuse.py": "import sys\nprint('too big', file=sys.stderr)\nsys.exit(2)",
            "reads.py": "input()",
        },
        main,
    )
    assert json.loads(answers["share.py"].result) == "2 kept\n"
    assert (answers["crash.py"].error_type, answers["crash.py"].line) == ("ZeroDivisionError", 1)
    assert (answers["refuse.py"].message, answers["refuse.py"].deliberate) == ("too big", True)
    assert answers["reads.py"].lacks == Lack(kind="file", name="/dev/stdin")


def test_loading_a_shell_script_reads_it_and_runs_nothing():
    answers = outcomes({"exits.sh": "exit 3", "broken.sh": "date\nfi\n"}, load)
    broken = answers["broken.sh"]
    assert answers["exits.sh"].ok
    assert (broken.file, broken.line, broken.source_line) == ("a/scripts/broken.sh", 2, "fi")


def test_a_shell_script_is_run_from_its_skill_with_arguments():
    answers = outcomes(
        {
            "share.sh": "echo $(($1 / $2)) $(cat data.txt)",
            "goes_on.sh": "echo $(($1 / 0))\necho done",
            "refuse.sh": "echo too big >&2; exit 2",
            "needs.sh": "absent-tool",
            "other.sh": "#!/usr/bin/env fish\n",
        },
        main,
    )
    assert json.loads(answers["share.sh"].result) == "2 kept\n"
    assert "division by 0" in answers["goes_on.sh"].message
    assert (answers["refuse.sh"].message, answers["refuse.sh"].deliberate) == ("too big", True)
    assert answers["needs.sh"].lacks == Lack(kind="program", name="absent-tool")
    assert answers["other.sh"].outcome == "unavailable"


def test_a_skill_md_that_names_a_script_is_not_taken_for_one():
    for script in ("a/x.py", "a/x.sh"):
        answers = run(SKILL | {script: ""}, load(script), load("a/SKILL.md"))
        assert [answer.outcome for answer in answers] == ["ok", "unavailable"]


def test_no_step_is_claimed_for_a_skill_md():
    answers = run(SKILL, ProbeStep(action="parse", file="a/SKILL.md"), load("a/SKILL.md"))
    assert {answer.outcome for answer in answers} == {"unavailable"}
