"""Crashes that are the agent's own slip, and their like that are the script's fault."""

import pytest

INDEXES = "import sys\nprint(sys.argv[1])\n"
BASH = "#!/bin/bash\nwords=(a b)\n"
CRASHES = "const order = {};\nconsole.log(order.lines.length);\n"


def is_repairable(runs, file, text, documented, command):
    runs.skill(documented, {file: text})
    runs.run(command, times=6)
    [incident] = runs.incidents()
    return incident["repairable"]


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("python3 @/a.py", INDEXES),
        ("python3 @/a.py", "import sys\nargs = sys.argv[1:]\nprint(args[0])\n"),
        ("python3 @/a.py", "import sys\n_, name = sys.argv\n"),
        ("python3 @/a.py", "import sys\ndef main(name): ...\nmain(*sys.argv[1:])\n"),
        ("node @/a.js", "const [name] = process.argv.slice(2);\nconsole.log(name.trim());\n"),
        ("node @/a.js", 'require("fs").readFileSync(process.argv[2]);\n'),
    ],
)
def test_to_leave_out_a_documented_argument_is_a_slip(runs, command, text):
    file, documented = command[-4:], command.replace("@/", "")
    assert not is_repairable(runs, file, text, f"`{file}` greets: `{documented} <name>`", command)


@pytest.mark.parametrize(
    ("documented", "text"),
    [
        ("Run it.", INDEXES),
        ("`python3 a.py [name]`", INDEXES),
        ("```sh\npython3 a.py\npython3 a.py <name>\n```", INDEXES),
        ("`python3 a.py <name>`", "import sys\nnames = sys.argv[1:]\nprint([][0])\n"),
    ],
)
def test_a_crash_is_the_scripts_unless_it_missed_what_the_text_demands(runs, documented, text):
    assert is_repairable(runs, "a.py", text, documented, "python3 @/a.py")


@pytest.mark.parametrize(
    ("command", "text"),
    [("node @/a.py", INDEXES), ("python3 @/a.js", CRASHES), ("dash @/a.sh", BASH)],
)
def test_the_wrong_interpreter_is_a_slip(runs, command, text):
    assert not is_repairable(runs, command[-4:], text, "Run it.", command)


def test_a_script_must_work_under_the_shell_that_the_text_gives(runs):
    assert is_repairable(runs, "a.sh", BASH, "`dash a.sh`", "dash @/a.sh")


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("node @/a", CRASHES),
        ("echo x | xargs node @/a.js", CRASHES),
        ('out=$(node @/a.js) && echo "$out"', CRASHES),
        (
            "mkdir -p out && node @/a.js",
            f"try {{ {CRASHES} }} catch (e) {{ console.error(e.message); process.exit(1) }}",
        ),
    ],
)
def test_a_crash_is_found_behind_a_roundabout_command(runs, command, text):
    assert is_repairable(runs, "a.js", text, "Run it.", command)


def test_of_an_npm_task_only_the_skills_error_is_kept(scripts):
    scripts.write("a.js", CRASHES)
    output = scripts.run("node a.js").stdout
    scripts.site.log.write_text("")
    scripts.log("npm run go", f"> go\n> cat diary\nDear diary\n{output}", 1)
    [incident] = scripts.incidents()
    assert (incident["file"], incident["repairable"]) == ("tool/a.js", True)
    assert "diary" not in str(incident)
