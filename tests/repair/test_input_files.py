"""A crashed script is replayed on copies of the files that it named, where the user allows that."""

import json

import pytest

KEY = "ghp_" + "a1B2" * 9
TABLE = f"name,amount\n{KEY},4\nlate,\n"
PY = """\
import argparse, csv, sys
parser = argparse.ArgumentParser()
parser.add_argument("file", nargs="?")
parser.add_argument("--in", dest="named")
parser.add_argument("--out")
args = parser.parse_args()
path = args.file or args.named
rows = csv.DictReader(open(path, encoding="latin-1") if path else sys.stdin)
total = sum(int(row["amount"]) for row in rows)
print(total, file=open(args.out, "w") if args.out else sys.stdout)
"""
SH = """\
#!/bin/bash
lines=$(grep -c late "${1:-/dev/stdin}")
echo $((100 / (lines - 1)))
"""
JS = """\
const rows = require("fs").readFileSync(process.argv[2] ?? 0, "utf8").split("\\n");
console.log(rows.map((row) => row.split(",")[1].length));
"""
SCRIPTS = {
    "python3 @/scripts/sum.py": (PY, '["amount"])', '["amount"] or 0)'),
    "bash @/scripts/sum.sh": (SH, "(lines - 1)", "(lines - 1 + (lines == 1))"),
    "node @/scripts/sum.js": (JS, '"utf8")', '"utf8").trim()'),
}
RUN = "python3 @/scripts/sum.py"


def checked(runs, arguments, run=RUN, allow="work"):
    source, *edit = SCRIPTS[run]
    script = run.partition("@/")[2]
    runs.skill(f"Run `{script}`.", {script: source})
    runs.site.configure(inputs={"folders": [allow] if allow else []})
    runs.run(f"{run} {arguments}")
    return runs.check(f"tool/{script}", source.replace(*edit))


def said(verdict):
    return next(it["detail"] for it in verdict["checks"] if it["name"] == "input files")


@pytest.fixture(autouse=True)
def table(runs):
    (runs.work / "sales.csv").write_text(TABLE)


@pytest.mark.parametrize("arguments", ["sales.csv", "< sales.csv"])
@pytest.mark.parametrize("run", SCRIPTS)
def test_a_script_in_any_language_is_proven_on_a_copy(runs, run, arguments):
    verdict = checked(runs, arguments, run)
    assert (verdict["proof"], verdict["values_from"]) == ("reproduced", ["host"])
    assert said(verdict) == "the replay ran on copies of the user's sales.csv"


@pytest.mark.parametrize(
    "arguments",
    [
        "{work}/sales.csv",
        "--in=../work/sales.csv > log.txt",
        "sales.csv --out {work}/kept.txt",
        "sales.csv 2>&1 | tail",
    ],
)
def test_a_file_is_found_however_it_was_named_and_none_is_touched(runs, arguments):
    (runs.work / "kept.txt").write_text("mine")
    assert checked(runs, arguments.format(work=runs.work))["proof"] == "reproduced"
    assert [(runs.work / it).read_text() for it in ("sales.csv", "kept.txt")] == [TABLE, "mine"]


@pytest.mark.parametrize("more", [b"\xe9,1\n", b"\0,1\n"])
def test_a_file_that_is_not_utf8_is_copied_byte_for_byte(runs, more):
    (runs.work / "sales.csv").write_bytes(TABLE.encode() + more)
    assert checked(runs, "sales.csv")["failing_input"]["after"] == 'returns "5\\n"'


@pytest.mark.parametrize(
    ("name", "allow", "why"),
    [
        ("sales.csv", None, "to the setting `inputs.folders`"),
        ("link.csv", "work", "a link leads out of the allowed folder"),
        (".env", "work", "may hold secrets"),
        ("credentials.json", "work", "may hold secrets"),
        (".aws/config", "work", "may hold secrets"),
        ("large.csv", "work", "larger than 256 KB, the setting `inputs.max_kb`"),
    ],
)
def test_a_file_that_is_not_allowed_is_not_copied(runs, name, allow, why):
    (runs.site.folder / "outside.csv").write_text(TABLE)
    (runs.work / "link.csv").symlink_to("../outside.csv")
    (runs.work / ".aws").mkdir()
    (runs.work / name).write_text(TABLE + "a,1\n" * 70_000 * (name == "large.csv"))
    verdict = checked(runs, name, allow=allow)
    assert (verdict["verdict"], verdict["proof"], verdict["values_from"]) == (
        "caution",
        "loads",
        [],
    )
    assert why in said(verdict) and why in verdict["findings"][-1]["message"]


@pytest.mark.parametrize("deleted", [False, True])
def test_the_same_crash_for_want_of_the_file_is_no_reproduction(runs, deleted):
    source = (
        "import os, sys\n"
        "rows = open(sys.argv[1]).readlines()[3:] if os.path.exists(sys.argv[1]) else []\n"
        "print(100 / len(rows))\n"
    )
    runs.skill("Run `scripts/sum.py`.", {"scripts/sum.py": source})
    runs.run(f"{RUN} sales.csv")
    if deleted:
        (runs.work / "sales.csv").unlink()
    verdict = runs.check("tool/scripts/sum.py", source.replace("len(rows)", "(len(rows) + 1)"))
    assert (verdict["proof"], verdict["failing_input"]) == ("loads", None)


def test_a_file_that_the_script_was_to_write_is_not_missed(runs):
    source = "import sys\ntext = str(1 / int(sys.argv[2]))\nopen(sys.argv[1], 'w').write(text)\n"
    runs.skill("Run `scripts/sum.py`.", {"scripts/sum.py": source})
    runs.run(f"{RUN} report.txt 2.5")
    assert (
        runs.check("tool/scripts/sum.py", source.replace("int(", "float("))["proof"] == "reproduced"
    )


def test_a_bundle_gets_no_file_that_cannot_be_masked(runs, model):
    (runs.work / "sales.csv").write_bytes(TABLE.encode() + b"\0,1\n")
    checked(runs, "sales.csv")
    runs.site.use(model)
    model.fix(PY.replace(*SCRIPTS[RUN][1:]))
    [fix] = runs.site.json("replay", "--enqueue")["proposals"]
    assert runs.site.run("bundle", fix["id"], "--output", "it.bundle.json").code == 0
    [call] = json.loads((runs.site.folder / "it.bundle.json").read_text())["incident"]["inputs"]
    assert [(it["state"], it["text"]) for it in call["files"]] == [("withheld", "")]


def test_a_model_and_a_bundle_get_the_copy_masked(runs, model):
    checked(runs, "sales.csv")
    runs.site.use(model)
    mended = PY.replace(*SCRIPTS[RUN][1:])
    model.fix(mended)
    [fix] = runs.site.json("replay", "--enqueue")["proposals"]
    assert runs.site.run("bundle", fix["id"], "--output", "it.bundle.json").code == 0
    for seen in (json.dumps(model.prompts), (runs.site.folder / "it.bundle.json").read_text()):
        assert "late," in seen and KEY not in seen
    (runs.work / "sales.csv").unlink()
    model.fix(mended)
    assert runs.site.json("replay", "it.bundle.json")["proposals"][0]["proof"] == "reproduced"


def test_without_a_copy_the_investigator_makes_its_own(runs, model):
    checked(runs, "sales.csv", allow=None)
    runs.site.configure(model=model.name, api_base=model.url)
    test = (
        "import os, subprocess, sys\n"
        "def total(text):\n"
        "    script = os.environ['SELFFIX_SKILLS'] + '/tool/scripts/sum.py'\n"
        "    return subprocess.check_output([sys.executable, script], input=text, text=True)\n"
        "def test_blank(): assert total('name,amount\\na,\\n') == '0\\n'\n"
        "def test_plain(): assert total('name,amount\\na,2\\n') == '2\\n'\n"
    )
    model.fix(PY.replace(*SCRIPTS[RUN][1:]))
    model.fix(test)
    [fix] = runs.proposals()
    assert (fix["proof"], fix["values_from"]) == ("reproduced", ["model"])
    assert "`inputs.folders`" in said(fix) and "late," not in json.dumps(model.prompts)


DIARY = '{"entry": "Told the doctor"}'


@pytest.mark.parametrize("allow", [[], ["skills/tool/data"]])
def test_a_skills_data_file_proves_a_fix_and_is_shown_only_if_allowed(runs, model, allow):
    source = (
        "const file = process.argv[2] ?? 'data/diary.json';\n"
        "const day = JSON.parse(require('fs').readFileSync(file));\n"
        "console.log(day.text.length);\n"
    )
    runs.skill("Run `scripts/day.js`.", {"scripts/day.js": source, "data/diary.json": DIARY})
    runs.run("node @/scripts/day.js @/data/diary.json")
    runs.site.use(model)
    runs.site.configure(inputs={"folders": allow})
    model.fix(source.replace("day.text", "day.entry"))
    assert runs.proposals()[0]["proof"] == "reproduced"
    assert ("doctor" in json.dumps(model.prompts)) == bool(allow)


def test_a_bundle_has_no_data_that_only_a_stale_command_named(runs):
    files = {"scripts/sum.py": PY, "data/sales.csv": "name,amount\ndoctor,1\n"}
    runs.skill("```sh\npython3 {baseDir}/scripts/sum.py --inn <file>\n```", files)
    runs.run(f"{RUN} --inn @/data/sales.csv", times=2)
    [fix] = runs.site.json("replay", "--enqueue")["proposals"]
    assert fix["proof"] == "reproduced"
    assert runs.site.run("bundle", fix["id"], "--output", "it.bundle.json").code == 0
    assert "doctor" not in (runs.site.folder / "it.bundle.json").read_text()


def test_a_model_hears_of_its_command_only_as_run_on_masked_input(runs, model):
    source = (
        "import argparse\n"
        "parser = argparse.ArgumentParser()\n"
        "parser.add_argument('--reverse')\n"
        "raise SystemExit(open(parser.parse_args().reverse).read().split()[1][::-1])\n"
    )
    body = "```sh\npython3 {baseDir}/scripts/sum.py --in <file>\n```"
    runs.skill(body, {"scripts/sum.py": source})
    runs.run(f"{RUN} --in sales.csv", times=2)
    runs.site.use(model)
    runs.site.configure(inputs={"folders": ["work"]})
    edit = {"path": "tool/SKILL.md", "old": "--in", "new": "--reverse"}
    model.calls(("edit", edit), ("submit", {"cause": "Renamed."}))
    model.calls(("stop", {"reason": "done"}))
    runs.proposals()
    heard = json.dumps(model.requests)
    assert "fails: 4," in heard and KEY[::-1] not in heard
