"""A SKILL.md whose command no longer works, from the transcript to the end of probation."""

import json
from contextlib import closing

import pytest

from selffix.core.records.proposals import ON_TRIAL
from selffix.core.settings import Settings
from selffix.detect.diagnose.grouping import summarise
from selffix.repair.snapshot import snapshot_of
from selffix.repair.verify.still_failing import still_fails
from selffix.skills.catalog import Catalog
from tests.detect.diagnose.bench import events_of
from tests.repair.verify.support import sandbox_for
from tests.support.site import Beats

MAIN = "tool/SKILL.md"
REPORT = """\
import argparse, csv
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("file")
parser.add_argument("--format", choices=["text", "json"])
parser.add_argument("--column", default="amount")
{more}
args = parser.parse_args()
print(sum(int(row["amount"]) for row in csv.DictReader(open(args.file))))
"""
PY = {"scripts/report.py": REPORT.format(more="")}
NEEDS = {"scripts/report.py": REPORT.format(more='parser.add_argument("--unit", required=True)')}
SH = {
    "scripts/notes.sh": """\
#!/bin/bash
case "$1" in
  list) echo none ;;
  show-all) echo "all of ${2:?name a topic}" ;;
  count) echo 0 ;;
  *) echo "unknown command: $1" >&2; exit 2 ;;
esac
"""
}
JS = {
    "scripts/slug.mjs": """\
import { parseArgs } from "node:util";
const options = { separator: { type: "string" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
console.log(positionals[0].split(" ").join(values.separator));
"""
}
STALE = "python3 {baseDir}/scripts/report.py <file> --fmt json"
FAILS = "python3 @/scripts/report.py sales.csv --fmt json"


def block(command):
    return f"```bash\n{command}\n```"


@pytest.fixture(autouse=True)
def table(runs):
    (runs.work / "sales.csv").write_text("amount\n4\n5\n")


CASES = {
    "a near flag, in every place": (
        f"{block(STALE)}\n\n`--fmt` may be text: `scripts/report.py input.csv --fmt=text`.",
        PY, FAILS, None, ("--fmt", "--format"),
    ),
    "prompts, a continuation and an optional flag": (
        "```console\n$ python3 $SKILL_DIR/scripts/report.py \\\n    input.csv [--fmt json]\n9\n```",
        PY, "cd @ && python3 scripts/report.py ../../work/sales.csv --fmt text 2>&1 | tail -5",
        None, ("--fmt", "--format"),
    ),
    "a flag that only the working command tells": (
        block("python3 scripts/report.py FILE --field amount"),
        PY, "python3 @/scripts/report.py sales.csv --field amount",
        "python3 @/scripts/report.py sales.csv --column amount --format text",
        ("--field", "--column"),
    ),
    "a flag that is gone": (
        block("python3 scripts/report.py <file> --fast --format json"),
        PY, "python3 @/scripts/report.py sales.csv --fast --format json",
        "python3 @/scripts/report.py sales.csv --format json", (" --fast", ""),
    ),
    "a newly required argument": (
        block("python3 scripts/report.py <file>"),
        NEEDS, "python3 @/scripts/report.py sales.csv",
        "python3 @/scripts/report.py sales.csv --unit kg", ("<file>", "<file> --unit <unit>"),
    ),
    "a moved script": (
        "Run `python3 {baseDir}/bin/report.py <file>`. See [the source](bin/report.py).",
        PY, "python3 @/bin/report.py sales.csv", None, ("bin/", "scripts/"),
    ),
    "a renamed script": (
        block("uv run scripts/totals.py data.csv"),
        PY, "python3 @/scripts/totals.py sales.csv", "python3 @/scripts/report.py sales.csv",
        ("totals.py", "report.py"),
    ),
    "a subcommand of a shell script": (
        block("./scripts/notes.sh list\n./scripts/notes.sh show <topic>"),
        SH, "bash @/scripts/notes.sh show work", None, ("show", "show-all"),
    ),
    "a flag of a Node script": (
        block('node {baseDir}/scripts/slug.mjs "<title>" --sep _'),
        JS, "node @/scripts/slug.mjs 'A b' --sep +", None, ("--sep", "--separator"),
    ),
    "a script that is now an ES module": (
        block("node {baseDir}/scripts/slug.js <title>"),
        JS, "node @/scripts/slug.js 'A b'", None, ("slug.js", "slug.mjs"),
    ),
    "a moved data file, with no script": (
        block("grep -f {baseDir}/words.txt -c -v <file>"),
        {"assets/words.txt": "zzz\n"}, "grep -f @/words.txt -c -v sales.csv", None,
        ("/words", "/assets/words"),
    ),
    "a flag of an ordinary program": (
        "Sort it with `sort --numbers input.csv`.",
        {}, "sort --numbers sales.csv", "sort --numeric-sort sales.csv",
        ("--numbers", "--numeric-sort"),
    ),
}  # fmt: skip


@pytest.mark.parametrize(("body", "files", "fails", "works", "edit"), CASES.values(), ids=CASES)
def test_a_stale_command_is_mended_without_a_model(runs, body, files, fails, works, edit):
    text = runs.skill(body, files)
    runs.run(fails, times=2)
    assert not works or runs.run(works) == 0
    [incident] = runs.incidents()
    assert (incident["file"], incident["count"]) == (MAIN, 2)
    [fix] = runs.proposals()
    assert fix["content"] == text.replace(*edit)
    assert (fix["source"], fix["proof"], fix["findings"]) == ("mechanical", "reproduced", [])


def test_the_line_of_the_command_is_blamed_and_its_bytes_are_kept(runs):
    text = "\ufeff" + runs.skill(f"Sum it.\n\n{block(STALE)}", PY).replace("\n", "\r\n")
    runs.site.write(MAIN, text)
    runs.site.configure(host="claude-code")
    runs.run(FAILS)
    assert [(it["line"], it["repairable"]) for it in runs.incidents()] == [(10, False)]
    runs.run(FAILS)
    [fix] = runs.proposals()
    assert fix["content"] == text.replace("--fmt", "--format")
    assert (fix["verdict"], fix["values_from"]) == ("pass", ["selffix"])


@pytest.mark.parametrize(
    "slip",
    [
        "python3 @/scripts/report.py sales.csv --format json --pretty",
        "python3 @/scripts/report.py sales.csv --format xml",
        "python3 @/scripts/report.py sales.csv more.csv --format json",
        "python3 @/scripts/report.py --format json",
        "python3 @/scripts/report.py",
        "python3 scripts/report.py sales.csv --format json",
        "python3 @/script/report.py sales.csv --format json",
        "python3 @/scripts/report.py nowhere.csv --format json",
        "cd @ && python3 scripts/report.py input.csv --format json",
        "bash @/scripts/notes.sh lsit",
        "bash @/scripts/notes.sh show-all",
        "python3 @/scripts/double.py --pretty",
        "node @/scripts/slug.mjs title --upper",
        "node @/scripts/slugs.mjs title",
        "sort --numbers -r sales.csv",
        "sort -r input.csv",
    ],
)
def test_a_slip_of_the_agents_blames_nobody_however_often(runs, model, slip):
    commands = "python3 scripts/report.py input.csv --format json\nscripts/notes.sh list"
    runs.skill(
        f"Use `python3 scripts/report.py`, or `sort -r input.csv`.\n{block(commands)}",
        PY | SH | JS | {"scripts/double.py": "import sys\nprint(2 * int(sys.argv[1]))\n"},
    )
    runs.site.use(model)
    assert runs.run(slip, times=6)
    assert not [it for it in runs.incidents() if it["repairable"] or it["file"] == MAIN]
    assert (runs.proposals(), model.prompts) == ([], [])


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("python3 {baseDir}/scripts/report.py <file> --format json", "pass"),
        ("", "reject"),
        (f"# {STALE}", "reject"),
        ("true", "reject"),
        ("python3 {baseDir}/scripts/report.py --help", "reject"),
        (f"{STALE} || true", "reject"),
        ("python3 {baseDir}/scripts/report.py <file> --format json || true", "reject"),
        (f"{STALE}\n{STALE.replace('fmt', 'format')}", "reject"),
        ("python3 {baseDir}/scripts/report.py <file> --style json", "reject"),
        ("python3 {baseDir}/scripts/report.py <file> --format yaml", "reject"),
        ("python3 {baseDir}/report.py <file> --format json", "reject"),
        ("python3 {baseDir}/scripts/report.py <file>", "caution"),
        ("python3 /nowhere/tool/scripts/report.py <file> --format json", "caution"),
        ("cat <file>", "caution"),
        ("python3 {baseDir}/scripts/report.py <file> --format text", "caution"),
        ("python3 {baseDir}/scripts/report.py <file> --format json > /dev/null", "caution"),
    ],
)
def test_only_a_draft_whose_command_does_the_job_passes(runs, command, verdict):
    text = runs.skill(block(STALE), PY)
    runs.run(FAILS, times=2)
    checked = runs.check(MAIN, text.replace(STALE, command))
    assert checked["verdict"] == verdict
    assert (checked["proof"] == "reproduced") == (verdict == "pass")


def test_a_word_that_changes_in_many_places_is_no_lost_text(runs):
    text = runs.skill(block("\n".join(f"{STALE} --column c{n}" for n in range(9))), PY)
    runs.run(FAILS, times=2)
    assert runs.check(MAIN, text.replace("--fmt", "--format"))["findings"] == []


def test_what_a_script_gets_wrong_itself_is_not_laid_to_the_text(runs):
    scripts = {"a.sh": 'echo "$1" | sort -Q\n', "b.py": "import datetime\ndatetime.date(1, 2)\n"}
    runs.skill(block("bash a.sh <word>\npython3 b.py <word>"), scripts)
    runs.run("bash @/a.sh x", times=2)
    runs.run("python3 @/b.py x", times=2)
    assert {it["file"] for it in runs.incidents()} == {"tool/a.sh", "tool/b.py"}


def test_a_draft_that_leaves_one_place_stale_is_rejected(runs):
    text = runs.skill(f"{block(STALE)}\n\nOr `scripts/report.py a.csv --fmt text`.", PY)
    runs.run(FAILS, times=2)
    [finding] = runs.check(MAIN, text.replace("--fmt", "--format", 1))["findings"]
    assert (finding["severity"], finding["line"]) == ("reject", 11)


def test_nothing_is_claimed_of_a_program_that_the_sandbox_lacks(runs):
    runs.skill(block("weatherctl --metric <city>"), {})
    runs.tell("weatherctl --metric Oslo", "Error: unknown flag: --metric", 2)
    runs.tell("weatherctl --celsius Oslo", "4", 0)
    [fix] = runs.proposals()
    assert (fix["verdict"], fix["proof"]) == ("caution", "parsed")
    assert "lacks the program `weatherctl`" in fix["findings"][-1]["message"]


def test_nothing_is_claimed_of_a_command_that_needs_the_network(runs):
    fetch = 'import socket; parser.parse_args(); socket.create_connection(("127.0.0.1", 9))'
    runs.skill(block(STALE), {"scripts/report.py": REPORT.format(more=fetch)})
    runs.run(FAILS, times=2)
    [fix] = runs.proposals()
    assert (fix["verdict"], fix["proof"]) == ("caution", "parsed")
    assert "has no network" in fix["findings"][-1]["message"]


def test_a_model_gets_the_skills_command_and_nothing_else_that_ran(runs, model):
    text = runs.skill(block(STALE.replace("fmt", "style")), PY)
    runs.site.use(model)
    runs.run(f"echo diary-entry; {FAILS.replace('fmt', 'style')}", times=2)
    runs.run("echo shopping-list")
    model.fix(text.replace("--style", "--format"))
    [fix] = runs.proposals()
    assert (fix["source"], fix["verdict"], fix["proof"]) == ("model", "pass", "reproduced")
    told = json.dumps([model.prompts, runs.incidents()])
    assert "unrecognized arguments: --style" in told
    assert "diary-entry" not in told and "shopping-list" not in told


def test_a_bundle_holds_what_the_repair_needs(runs):
    runs.skill(block("python3 bin/report.py <file>"), PY)
    runs.run("python3 @/bin/report.py sales.csv", times=2)
    [queued] = runs.site.json("replay", "--enqueue")["proposals"]
    assert runs.site.run("bundle", queued["id"], "--output", "it.bundle.json").code == 0
    [fix] = runs.site.json("replay", "it.bundle.json")["proposals"]
    assert (fix["content"], fix["proof"]) == (queued["content"], "reproduced")


@pytest.mark.parametrize(
    ("afterwards", "state"),
    [
        ("python3 @/scripts/report.py sales.csv --column amount", "healed"),
        ("python3 @/scripts/report.py sales.csv", "unverified"),
        ("python3 @/scripts/report.py sales.csv --field amount", "unverified"),
    ],
)
def test_a_fix_heals_only_once_the_new_command_is_seen_to_work(runs, afterwards, state):
    runs.skill(block("python3 scripts/report.py <file> --field amount"), PY)
    site = runs.site
    site.configure(watch={"beat_s": 1}, probation={"duration_s": 3, "reload_wait_s": 6})
    with closing(Beats(site)) as beats:
        runs.run("python3 @/scripts/report.py sales.csv --field amount", times=2)
        beats.until(lambda: [it for it in site.incidents() if it["state"] == "stuck"])
        runs.run("python3 @/scripts/report.py sales.csv --column amount")
        [fix] = beats.until(site.pending)
        assert site.run("approve", fix["id"]).code == 0
        runs.run(afterwards, times=4)
        beats.beat()
        beats.until(lambda: beats.skip(1) or site.state(fix["id"]) not in ON_TRIAL)
        assert site.state(fix["id"]) == state


def test_a_fix_whose_command_fails_in_turn_is_rolled_back(runs):
    text, site = runs.skill(block("weatherctl --metric <city>"), {}), runs.site
    with closing(Beats(site)) as beats:
        runs.tell("weatherctl --metric Oslo", "Error: unknown flag: --metric", 2)
        runs.tell("weatherctl --celsius Oslo", "4", 0)
        [fix] = beats.until(site.pending)
        assert site.run("approve", fix["id"]).code == 0
        runs.tell("weatherctl --celsius Bonn", "Error: unknown flag: --celsius", 2)
        beats.until(lambda: site.state(fix["id"]) not in ON_TRIAL)
    assert (site.state(fix["id"]), site.read(MAIN)) == ("rolled-back", text)


@pytest.mark.parametrize(("kind", "state"), [("tsv", "healed"), ("json", "unverified")])
def test_a_changed_value_heals_only_by_a_run_that_gives_it(runs, kind, state):
    script = REPORT.format(more="").replace('"text"', '"tsv"')
    runs.skill(
        block("python3 scripts/report.py <file> --format csv"), {"scripts/report.py": script}
    )
    site, command = runs.site, "python3 @/scripts/report.py sales.csv --format"
    site.configure(watch={"beat_s": 1}, probation={"duration_s": 3, "reload_wait_s": 6})
    with closing(Beats(site)) as beats:
        runs.run(f"{command} csv")
        runs.run(f"{command} tsv")
        [fix] = beats.until(site.pending)
        assert site.run("approve", fix["id"]).code == 0
        runs.run(f"{command} {kind}", times=4)
        beats.beat()
        beats.until(lambda: beats.skip(1) or site.state(fix["id"]) not in ON_TRIAL)
        assert site.state(fix["id"]) == state


@pytest.mark.parametrize(
    ("edited", "fails"),
    [
        ("python scripts/copy.py <path>", True),
        ("python3 scripts/copy.py table.csv", True),
        ("python3 scripts/copy.py <file> <copy>", False),
    ],
)
def test_a_command_that_is_only_respelt_is_still_stale(runs, edited, fails):
    files = {"scripts/copy.py": 'import sys\nsys.argv[2:] or sys.exit("usage: copy.py IN OUT")\n'}
    runs.skill(block("python3 scripts/copy.py <file>"), files)
    runs.run("python3 @/scripts/copy.py sales.csv")
    [incident] = summarise(events_of(runs.site.skills, "codex", runs.site.log)).incidents
    runs.skill(block(edited), files)
    settings = Settings(skills=runs.site.skills, host="codex")
    snapshot = snapshot_of(Catalog(settings), MAIN, incident)
    assert still_fails(snapshot, sandbox_for(settings), settings) is fails


@pytest.mark.parametrize("words", ["--title json", "--format json --force"])
def test_another_option_that_the_script_takes_is_no_proof(runs, words):
    more = 'parser.add_argument("--title"); parser.add_argument("--force", action="store_true")'
    text = runs.skill(block(STALE), {"scripts/report.py": REPORT.format(more=more)})
    runs.run(FAILS, times=2)
    assert runs.check(MAIN, text.replace("--fmt json", words))["verdict"] == "caution"


def test_to_drop_a_value_that_the_script_still_knows_is_no_proof(runs):
    text = runs.skill(block(STALE.replace("fmt", "as")), PY)
    runs.run(FAILS.replace("fmt", "as"))
    runs.run("python3 @/scripts/report.py sales.csv")
    assert runs.check(MAIN, text.replace(" --as json", ""))["verdict"] == "caution"
    assert runs.check(MAIN, text.replace("--as", "--format"))["verdict"] == "pass"


@pytest.mark.parametrize(
    ("choices", "verdict"), [("<json|text>", "pass"), ("json", "pass"), ("<json|xml>", "reject")]
)
def test_one_stale_choice_among_several_is_blamed_and_its_heir_is_run(runs, choices, verdict):
    text = runs.skill(block("python3 scripts/report.py <file> --format <json|yaml>"), PY)
    runs.run("python3 @/scripts/report.py sales.csv --format yaml", times=2)
    assert runs.check(MAIN, text.replace("<json|yaml>", choices))["verdict"] == verdict


def test_a_preview_is_not_mended_into_the_real_thing(runs):
    text = runs.skill(block("python3 scripts/report.py <file> --dry-run"), PY)
    runs.run("python3 @/scripts/report.py sales.csv --dry-run", times=2)
    runs.run("python3 @/scripts/report.py sales.csv")
    assert runs.proposals() == []
    assert runs.check(MAIN, text.replace(" --dry-run", ""))["verdict"] == "reject"
