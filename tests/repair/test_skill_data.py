"""A skill with much data beside it: what is read, what is kept, and what the verdict says."""

import json
import sys

import pytest

from selffix.repair.snapshot import snapshot_of
from selffix.skills.catalog import Catalog
from selffix.skills.data_files import MOST_FILES
from tests.support.scripts import Scripts
from tests.support.site import MENDED, NAME_ERROR, TYPO

MAIN = "half/__init__.py"
HEAD = "import json\nfrom pathlib import Path\n\nHERE = Path(__file__).parent\n"
PAGE = "The tide turns at six.\n" * 10_000
_watched = []
sys.addaudithook(lambda event, args: _watched and event == "open" and _watched[0].add(str(args[0])))


@pytest.fixture
def opened():
    """The paths that this process has opened since they were last cleared."""
    _watched.append(set())
    yield _watched[0]
    _watched.clear()


def many(site, folder):
    for n in range(MOST_FILES + 1):
        site.write(f"{folder}/heap{n}.json", f'{{"n": {n}}}')


def large(site, folder, kind="json"):
    for n in range(40):
        site.write(f"{folder}/heap{n}.{kind}", json.dumps(PAGE))


def one(site, folder):
    site.write(f"{folder}/heap.json", json.dumps(PAGE * 5))


def few(site, folder):
    for n in range(6):
        site.write(f"{folder}/heap{n}.json", json.dumps(PAGE))


def fail(site, text, code="numbr", error=NAME_ERROR, good=((8, 4.0),)):
    site.write(MAIN, text)
    for given, result in good:
        site.call("half", given, result=result)
    site.call("half", 200, error=site.traceback(MAIN, code, error))


def checked(site, draft):
    (site.folder / "draft.py").write_text(draft)
    return site.run("check", "draft.py", "--file", MAIN, "--log", site.log, "--json").json


def words(verdict):
    return " ".join(it["message"] for it in verdict["findings"])


@pytest.mark.parametrize(
    ("heap", "folder"),
    [
        (many, "half"),
        (many, "half/tests/fixtures"),
        (large, "half/locales"),
        (one, "half/data"),
        (large, "data"),
    ],
)
def test_bulk_data_is_never_opened_or_stored(site, opened, heap, folder):
    fail(site, TYPO)
    site.write("half/templates/page.html", "<p>")
    heap(site, folder)
    opened.clear()
    [proposal] = site.json("replay", "--enqueue")["proposals"]
    assert (proposal["verdict"], proposal["proof"]) == ("pass", "reproduced")
    site.json("scan")
    site.json("bundle", proposal["id"], "--output", "out.zip")
    site.json("approve", proposal["id"])
    assert site.read(MAIN) == MENDED
    assert str(site.skills / "half/templates/page.html") in opened
    assert not [it for it in opened if "heap" in it and it.endswith(".json")]
    stored = (it.read_bytes() for it in (site.folder / "state").rglob("*") if it.is_file())
    assert not any(b"heap1" in it for it in stored)


def test_a_script_beside_many_references_is_mended_without_them(site, opened):
    scripts = Scripts(site)
    scripts.write("scripts/half.py", f"{TYPO}\n\nimport sys\nprint(handle(int(sys.argv[1])))\n")
    large(site, "tool/references", "md")
    index = "".join(f"See references/heap{n}.md.\n" for n in range(40))
    scripts.write("SKILL.md", site.read("tool/SKILL.md") + index)
    scripts.run("python3 scripts/half.py 200")
    opened.clear()
    [proposal] = site.json("replay")["proposals"]
    assert (proposal["verdict"], proposal["proof"]) == ("pass", "reproduced")
    assert sum("references/heap" in it for it in opened) <= 4  # A megabyte of them.


def test_only_data_that_a_check_could_have_makes_a_proposal_stale(site):
    fail(site, TYPO)
    many(site, "half/tiles")
    site.write("half/data/rates.json", "{}")
    [proposal] = site.json("replay", "--enqueue")["proposals"]
    site.write("half/tiles/heap1.json", "[]")
    assert site.state(proposal["id"]) == "pending"
    site.write("half/data/rates.json", "[]")
    assert site.state(proposal["id"]) == "stale"


def test_a_named_file_among_bulk_data_is_still_proven_on(site):
    many(site, "half/data")
    read = 'json.loads((HERE / "data" / "heap2.json").read_text())["n"]'
    fail(site, HEAD + TYPO.replace("// 2", f"// {read}"))
    [proposal] = site.json("replay")["proposals"]
    assert (proposal["verdict"], proposal["proof"]) == ("pass", "reproduced")
    assert "data files" not in [it["name"] for it in proposal["checks"]]


@pytest.mark.parametrize(
    ("heap", "read", "told"),
    [
        (one, '(HERE / "data" / "heap.json").read_text()', "half/data/heap.json (over 1 MB"),
        (many, 'sorted((HERE / "data").iterdir())', "half/data/ (over the limit for data"),
        (many, 'sorted(HERE.glob("data/*.json"))[0]', "half/data/ (over the limit for data"),
    ],
)
def test_a_call_that_needs_bulk_data_is_not_rejected_and_the_limit_is_named(site, heap, read, told):
    heap(site, "half/data")
    text = HEAD + TYPO.replace("// 2", f"// len(str({read}))")
    fail(site, text)
    verdict = checked(site, text.replace("numbr", "number"))
    assert (verdict["verdict"] != "reject", verdict["proof"]) == (True, "loads")
    assert told in words(verdict) + json.dumps(verdict["checks"])


RATES = HEAD + 'RATES = {it.stem: 2 for it in (HERE / "data").glob("*.json")}\n'
LOOKS_UP = RATES + '\n\ndef handle(number):\n    return RATES[f"heap{number}"]\n'


@pytest.mark.parametrize("heap", [many, few])
def test_a_failure_that_the_lack_of_data_would_also_cause_gets_no_pass(site, heap):
    heap(site, "half/data")
    fail(site, LOOKS_UP, "return RATES", "KeyError: 'heap200'", good=[(3, 2)])
    verdict = checked(site, LOOKS_UP.replace('[f"heap{number}"]', '.get(f"heap{number}", 7)'))
    assert verdict["verdict"] == "caution"
    assert "data-left-out" in [it["rule"] for it in verdict["findings"]]


def test_a_draft_that_mends_nothing_is_rejected_all_the_same(site):
    many(site, "half/data")
    fail(site, RATES + TYPO)
    assert checked(site, RATES + TYPO.replace("// 2", "// 2 + 0"))["verdict"] == "reject"
    assert checked(site, RATES + MENDED)["verdict"] == "pass"


def test_a_failure_to_load_data_that_stayed_behind_is_not_called_gone(site):
    many(site, "half/data")
    site.write(
        MAIN, HEAD + 'for it in HERE.glob("data/*"):\n    json.loads(it.read_text())["id"]\n'
    )
    site.fail(MAIN, "json.loads", "KeyError: 'id'", "<module>")
    said = site.run("replay")
    assert "no longer" not in said.out + said.err
    assert "half/data/ (over the limit for data" in " ".join((said.out + said.err).split())


def test_a_model_is_told_of_no_bulk_data_and_of_no_secret(site, model):
    secret = "hunter2-Zx81-quince"
    large(site, "half/locales")
    site.write("half/users.json", json.dumps({"password": secret}))
    text = HEAD + 'USERS = HERE / "users.json"\n' + TYPO.replace("numbr // 2", "number // 0")
    fail(site, text, "// 0", "ZeroDivisionError: integer division or modulo by zero")
    site.call("half", secret, error=site.traceback(MAIN, "// 0", "ZeroDivisionError: by zero"))
    site.use(model)
    model.fix(text.replace("// 0", "// 2"))
    site.run("replay")
    assert "__MASKED_" in "".join(model.prompts)
    assert not [it for it in model.prompts if secret in it or "heap" in it]


@pytest.mark.parametrize(
    ("code", "left_out"),
    [
        ('HERE / "data"', ["half/data/"]),
        ('os.path.join(HERE, "data", name)', ["half/data/"]),
        ('open(f"{HERE}/data/{name}.json")', ["half/data/"]),
        ('HERE.glob("*.csv")', ["half/*.csv"]),
        ('HERE / "data" / "a.json"', []),
        ('open("data/a.json")', []),
        ('answer["data"] / 2', []),
        ('print("no data")', []),
    ],
)
def test_the_ways_in_which_code_names_a_folder(site, code, left_out):
    site.write(MAIN, code + "\n")
    for file in ("data/a.json", "data/b.json", "c.csv"):
        site.write(f"half/{file}", "[]")
    assert list(snapshot_of(Catalog(site.settings), MAIN).left_out) == left_out


@pytest.mark.parametrize(("code", "count"), [("", 0), ('HERE / "templates"', 10)])
def test_shipped_data_over_a_megabyte_goes_only_if_its_folder_is_named(site, code, count):
    site.write(MAIN, code + "\n")
    site.write("half/translations/en.json", "{}")
    for n in range(10):
        site.write(f"half/templates/{n}.html", PAGE)
    files = snapshot_of(Catalog(site.settings), MAIN).files
    assert "half/translations/en.json" in files
    assert sum(it.endswith(".html") for it in files) == count


def test_scan_reads_no_data_and_finds_the_skill_of_a_bulk_file(site, opened):
    Scripts(site)
    many(site, "tool/references")
    opened.clear()
    found = site.json("scan", site.skills / "tool/references/heap7.json")["skills"]
    assert [it["name"] for it in found] == ["tool"]
    assert not [it for it in opened if it.endswith(".json") and "heap" in it]


def test_a_stale_command_is_mended_beside_bulk_data_that_it_names(site, opened):
    scripts = Scripts(site)
    many(site, "tool/assets/tiles")
    parser = "import argparse\n\nparser = argparse.ArgumentParser()\n"
    scripts.write(
        "scripts/draw.py", parser + 'parser.add_argument("--tiles")\nparser.parse_args()\n'
    )
    command = "python3 scripts/draw.py --tiels assets/tiles"
    scripts.write("SKILL.md", f"{site.read('tool/SKILL.md')}\n```bash\n{command}\n```\n")
    scripts.run(command)
    scripts.run(command.replace("tiels", "tiles"))
    opened.clear()
    [proposal] = site.json("replay")["proposals"]
    assert (proposal["verdict"], "--tiles assets/tiles" in proposal["content"]) == ("pass", True)
    assert sum("tiles/heap" in it for it in opened) <= 1  # One stands for its folder.


def test_a_model_cannot_read_what_a_link_brings_in(site, model):
    (site.folder / "page.j2").write_text("A letter that lies elsewhere.")
    text = HEAD + 'PAGE = HERE / "page.j2"\n' + TYPO.replace("numbr // 2", "number // 0")
    fail(site, text, "// 0", "ZeroDivisionError: integer division or modulo by zero")
    (site.skills / "half/page.j2").symlink_to(site.folder / "page.j2")
    site.use(model)
    model.call("read", path="half/page.j2")
    model.fix(text.replace("// 0", "// 2"))
    site.run("replay")
    assert "is not shown" in model.prompts[1]
    assert "lies elsewhere" not in "".join(model.prompts)
