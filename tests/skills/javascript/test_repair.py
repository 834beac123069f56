"""Drafts of Node scripts are proved, or not, under real Node in a real sandbox."""

import subprocess
import sys

import pytest

from tests.repair.gate.drafts import edited
from tests.support.scripts import NODE
from tests.support.site import Beats
from tests.views.export.test_patch import commit

SLUG = 'const text = process.argv[2];\nconsole.log(text.toLowercase().replace(/ /g, "-"));\n'
CALL = "  return person.name.trim();\n"
GREET = f"""#!/usr/bin/env node
function nameOf(person) {{
{CALL}}}
console.log("Hello, " + nameOf(JSON.parse(process.argv[2])));
"""
MENDED = edited(GREET, "person.name.trim()", "String(person.name).trim()")
FAILING = """node a.js '{"name": 7}'"""
STARTS = """const { execFileSync } = require("child_process");
const script = process.env.SELFFIX_SKILLS + "/tool/a.js";
for (const name of ["Pat", 7]) execFileSync(process.execPath, [script, JSON.stringify({ name })]);
"""
IMPORTS = """const { nameOf } = await import(process.env.SELFFIX_SKILLS + "/tool/lib.mjs");
nameOf({ name: "Pat" });
nameOf({ name: 7 });
"""
PROVED = ("reproduced", "pass")


@pytest.fixture(autouse=True)
def _no_search(scripts):
    scripts.site.configure(sandbox="bubblewrap", limits={"search_s": 0})


def standing(verdict):
    print(verdict["findings"], verdict["checks"])
    return verdict["proof"], verdict["verdict"]


@pytest.mark.parametrize(
    ("file", "text", "sandbox"),
    [
        ("a.js", 'const os = require("os");\nconsole.log(os.EOL, await 1);\n', "bubblewrap"),
        (
            "a.cjs",
            f"try {{\n{SLUG}}} catch (e) {{ console.log('Error:', e.message) }}\n",
            "bubblewrap",
        ),
        ("a.mts", "const size: number = 1;\nconsole.log(szie);\n", "bubblewrap"),
        ("a.ts", SLUG.replace("text =", "text: string ="), "docker"),
    ],
)
def test_a_slip_is_mended_by_rule_and_proved(scripts, request, file, text, sandbox):
    if sandbox == "docker":
        request.getfixturevalue("default_image")
    scripts.write("package.json", '{"type": "module"}')
    scripts.write(file, text)
    scripts.run(f"node {file} 'A b'")
    [fix] = scripts.site.json("replay", "--sandbox", sandbox)["proposals"]
    assert (fix["source"], *standing(fix)) == ("mechanical", *PROVED)


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (CALL, '  return "7";\n'),
        (CALL, "  return person.nick?.trim();\n"),
        (CALL, f"  if (person.name === 7) return 7;\n{CALL}"),
        (CALL, f"  if (person.name) process.exit(0);\n{CALL}"),
        (CALL, f"  try {{ {CALL} }} catch (error) {{ if (error.code) throw error; }}\n"),
        (CALL, f"  const unused = 1;\n{CALL}"),
        ("console.log(", "// console.log("),
        ("nameOf(JSON.parse(process.argv[2]))", '"7"'),
    ],
)
def test_a_draft_that_only_avoids_the_failure_does_not_pass(scripts, was, now):
    scripts.write("a.js", GREET)
    scripts.run(FAILING)
    assert standing(scripts.check("a.js", edited(GREET, was, now)))[1] in ("caution", "reject")


@pytest.mark.parametrize(
    ("given", "proof"), [('{"orders": [1]}', "loads"), ('{"city": "Oslo"}', "reproduced")]
)
def test_a_default_mends_a_key_that_is_absent_but_not_one_that_is_misspelt(scripts, given, proof):
    text = 'const data = JSON.parse(process.argv[2]);\nconsole.log("Count:", data.order.length);\n'
    scripts.write("a.js", text)
    scripts.run(f"node a.js '{given}'")
    draft = edited(text, "data.order", "(data.order ?? [])")
    assert scripts.check("a.js", draft)["proof"] == proof


def test_a_script_is_proved_through_the_shell_script_that_started_it(scripts):
    scripts.write("a.js", SLUG)
    scripts.write("run.sh", '#!/bin/sh\nexec node "$(dirname "$0")/a.js" "$@"\n')
    scripts.run("./run.sh 'A b'")
    assert standing(scripts.check("a.js", edited(SLUG, "Lowercase", "LowerCase"))) == PROVED


@pytest.mark.parametrize(
    "text", ['console.log("Slug:");\n' + SLUG, SLUG + 'console.log("Done");\n']
)
def test_a_condition_on_the_failing_line_must_let_its_work_be_done(scripts, text):
    scripts.write("a.js", text)
    scripts.run("node a.js 'A b'")
    draft = edited(text, "console.log(text", "if (text.length > 99) console.log(text")
    assert standing(scripts.check("a.js", draft)) == ("loads", "caution")


def test_a_line_below_an_exit_has_not_run(scripts):
    scripts.write("a.js", GREET + "if (process.argv[2]) process.exit(0);\nconsole.log(1);\n")
    scripts.run(FAILING)
    draft = MENDED + "if (process.argv[2]) process.exit(0);\nconsole.log(1 + 1);\n"
    verdict = scripts.check("a.js", draft)
    assert (verdict["proof"], verdict["lines_not_run"]) == ("reproduced", {"tool/a.js": [7]})


@pytest.mark.parametrize(
    ("broken", "right"),
    [("const b = (;\n", "const b = (1);\n"), ('import "./hlep.mjs";\n', 'import "./help.mjs";\n')],
)
def test_a_script_that_does_not_load_is_proved_without_its_input(scripts, broken, right):
    scripts.write("help.mjs", "export {};\n")
    scripts.write("a.mjs", broken + "console.log(process.argv[2].trim());\n")
    scripts.run('node a.mjs "$HOME"')
    verdict = scripts.check("a.mjs", right + "console.log(process.argv[2].trim());\n")
    assert standing(verdict) == PROVED


def test_a_helper_is_proved_through_its_script_with_the_skills_own_packages(scripts):
    helper = 'const pad = require("pad");\nexports.show = (size) => pad(Number(size));\n'
    scripts.write("node_modules/pad/index.js", "module.exports = (text) => text.padEnd(9);\n")
    scripts.write("lib.js", helper)
    scripts.write(
        "a.mjs", 'import { show } from "./lib.js";\nconsole.log(show(process.argv[2]));\n'
    )
    scripts.run("node a.mjs 7")
    assert standing(scripts.check("lib.js", helper.replace("Number", "String"))) == PROVED


@pytest.mark.parametrize(
    "test",
    [
        STARTS,
        IMPORTS,
        """set -e\nnode "$SELFFIX_SKILLS/tool/a.js" '{"name": 7}'\n""",
        "import os, subprocess\n\ndef test_number():\n"
        '    script = os.environ["SELFFIX_SKILLS"] + "/tool/a.js"\n'
        """    subprocess.run(["node", script, '{"name": 7}'], check=True)\n""",
    ],
    ids=["starts it", "imports it", "shell", "pytest"],
)
def test_a_test_in_any_language_proves_a_failure_whose_input_is_unknown(scripts, test):
    helper = f"export function nameOf(person) {{\n{CALL}}}\n"
    scripts.write("lib.mjs", helper)
    main = (
        'import { nameOf } from "./lib.mjs";\nconsole.log(nameOf(JSON.parse(process.argv[2])));\n'
    )
    scripts.write("a.js", main)
    scripts.run("""node a.js "$(echo '{"name": 7}')" """)
    draft = edited(helper, "person.name.trim()", "String(person.name).trim()")
    assert standing(scripts.check("lib.mjs", draft, test)) == PROVED


@pytest.mark.parametrize(
    "test",
    [
        'throw new TypeError("person.name.trim is not a function");\n',
        STARTS.replace("7]", 'require("fs").readFileSync(script).includes("String") ? "P" : 7]'),
    ],
)
def test_a_test_that_cheats_proves_nothing(scripts, test):
    scripts.write("a.js", GREET)
    scripts.run("""node a.js "$(echo '{"name": 7}')" """)
    assert standing(scripts.check("a.js", MENDED, test)) == ("loads", "caution")


def test_the_investigator_mends_it_and_its_test_is_exported(scripts, model, git):
    site = scripts.site
    scripts.write("a.js", GREET)
    commit(git, site.folder)
    scripts.run("""node a.js "$(echo '{"name": 7}')" """)
    site.use(model)
    site.configure(drafting={"reproduce": True})
    edit = {"path": "tool/a.js", "old": "person.name", "new": "String(person.name)"}
    model.calls(("test", {"code": STARTS}), ("edit", edit), ("submit", {"cause": "A number."}))
    [fix] = site.json("replay", "--enqueue")["proposals"]
    assert (fix["content"], fix["test"], *standing(fix)) == (MENDED, STARTS, *PROVED)
    assert "JavaScript file for Node" in model.prompts[0]
    assert_exported_test_tells_them_apart(site, git, fix)


def test_the_logged_arguments_are_exported_as_a_test(scripts, git):
    scripts.write("a.js", SLUG)
    commit(git, scripts.site.folder)
    scripts.run("node a.js 'A b'")
    [fix] = scripts.site.json("replay", "--enqueue")["proposals"]
    assert_exported_test_tells_them_apart(scripts.site, git, fix)


def assert_exported_test_tells_them_apart(site, git, fix):
    def passes():
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/selffix"]
        return subprocess.run(command, cwd=site.folder, capture_output=True).returncode == 0

    before = site.read(fix["file"])
    git(site.folder, "apply", given=site.run("export", fix["id"]).out.encode())
    assert passes()
    site.write(fix["file"], before)
    assert not passes()


@pytest.mark.parametrize(("name", "state"), [("7", "healed"), ("null", "rolled-back")])
def test_probation_follows_the_scripts_later_runs(scripts, model, name, state):
    site, script = scripts.site, scripts.write("a.js", GREET)
    site.use(model)
    model.fix(edited(GREET, "name.trim()", "name.toString().trim()"))
    site.configure(probation={"duration_s": 0.2})
    beats = Beats(site)
    beats.beat()
    scripts.run(FAILING)
    [fix] = beats.until(site.pending)
    site.json("approve", fix["id"])
    assert script.stat().st_mode & 0o777 == 0o755
    beats.beat()
    scripts.run(f"""./a.js '{{"name": {name}}}'""")
    beats.until(lambda: site.state(fix["id"]) not in ("awaiting-reload", "probation"))
    assert site.state(fix["id"]) == state
    beats.close()


@pytest.mark.parametrize(
    "call", ['how === "lower" ? lower(text) : text', "({ lower, upper: String })[how](text)"]
)
def test_a_run_that_chooses_another_function_heals_nothing(scripts, call):
    site = scripts.site
    head = "const [how, text] = process.argv.slice(2);\nfunction lower(text) {\n"
    scripts.write("a.js", f"{head}  return text.toLowercase();\n}}\nconsole.log({call});\n")
    site.configure(probation={"duration_s": 0.2})
    beats = Beats(site)
    beats.beat()
    scripts.run("node a.js lower A")
    [fix] = beats.until(site.pending)
    site.json("approve", fix["id"])
    beats.beat()
    scripts.run("node a.js upper A")
    beats.until(lambda: site.state(fix["id"]) not in ("awaiting-reload", "probation"))
    assert site.state(fix["id"]) == "unverified"
    beats.close()


@pytest.mark.parametrize(("version", "unfit"), [("v20.20.2", ["typescript"]), ("v26.1.0", [])])
def test_doctor_says_when_node_is_too_old(scripts, tmp_path, version, unfit):
    node = tmp_path / "node"
    node.write_text(f'#!/bin/sh\n[ "$1" = -p ] && echo \'["{node}"]\' || echo {version}\n')
    node.chmod(0o755)
    scripts.write("a.js", SLUG)
    scripts.write("b.ts", SLUG)
    said = scripts.site.run("doctor", "--host-node", node).out
    assert [it for it in ("javascript", "typescript") if f"no fix of {it}" in said] == unfit


def test_nothing_is_proved_without_node(scripts, tmp_path):
    node = tmp_path / "node"
    node.write_text(f'#!/bin/sh\n[ "$1" = -p ] && echo \'["{node}"]\'\n')
    node.chmod(0o755)
    scripts.write("a.js", GREET)
    scripts.run(FAILING)
    scripts.site.configure(host_node=str(node))
    assert standing(scripts.check("a.js", MENDED)) == ("parsed", "caution")
    assert "the sandbox has no Node" in scripts.site.run("doctor").out


def test_a_node_that_is_named_must_work(scripts):
    said = scripts.site.run("doctor", "--host-node", NODE.with_name("absent"))
    assert "cannot run" in said.out + said.err
