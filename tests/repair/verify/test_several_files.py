"""A draft of several files is judged as a whole."""

import pytest

from selffix.core.records.drafts import Case, Draft, Refusal, Usage
from selffix.core.settings import Settings
from selffix.repair.basis import Basis
from selffix.repair.gate.rules import judge
from selffix.repair.snapshot import snapshot_for_repair, snapshot_of
from selffix.repair.verify import verify
from selffix.skills.catalog import Catalog
from tests.repair.verify.support import SEARCHING, SETTINGS, call, check, failing, sandbox_for
from tests.support.several import BROKEN, MOVED

CALLS = (
    call({"price": "2.5", "currency": "EUR"}, result="2.50 EUR", file="cart.py"),
    call({"total": "4"}, result="due: 4.00 EUR", file="invoice.py"),
)
FAILING = {"price": "2,5", "currency": "SEK"}
COMMA = BROKEN["money.py"].replace("float(text)", 'float(text.replace(",", "."))')


def subject(folder, files=BROKEN, blamed="money.py", argument=FAILING, calls=CALLS):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    catalog = Catalog(Settings(skills=folder))
    everything = snapshot_of(catalog, blamed, changing=["cart.py"])
    incident = failing(everything, folder, argument, file="cart.py").incident
    assert incident.file == blamed
    return snapshot_for_repair(catalog, blamed, incident, calls)


def draft_of(changes):
    return Draft(file="", content="", source="model").with_changes(changes)


def verdict_on(snapshot, changes, settings=SETTINGS):
    return verify(snapshot, draft_of(changes), sandbox_for(settings), settings)


def objections(snapshot, changes, **gate):
    found = judge(snapshot, draft_of(changes), Settings(gate=gate))
    return [(it.severity, it.rule, it.file) for it in found]


def test_a_helper_moves_with_all_its_callers(tmp_path):
    verdict = verdict_on(subject(tmp_path), MOVED, SEARCHING)
    assert (verdict.verdict, verdict.proof, verdict.findings) == ("pass", "reproduced", ())
    assert check(verdict, "good calls").detail.startswith("2 of 2")


RENAMED = {file: text.replace("amount", "parse") for file, text in MOVED.items()}
SWAPPED = {
    "money.py": COMMA.replace("(text, currency)", "(currency, text)"),
    "cart.py": BROKEN["cart.py"].replace(
        'order["price"], order["currency"]', 'order["currency"], order["price"]'
    ),
    "invoice.py": BROKEN["invoice.py"].replace('bill["total"], "EUR"', '"EUR", bill["total"]'),
}


@pytest.mark.parametrize("changes", [MOVED, RENAMED, SWAPPED])
def test_a_caller_that_is_left_behind_is_named(tmp_path, changes):
    snapshot = subject(tmp_path)
    assert objections(snapshot, changes) == []
    partly = {file: text for file, text in changes.items() if file != "invoice.py"}
    found = judge(snapshot, draft_of(partly), Settings())
    assert {(it.severity, it.rule, it.file) for it in found} == {
        ("reject", "same-entry-points", "money.py")
    }
    assert all("of invoice.py still" in it.message for it in found)


def test_what_the_host_was_seen_to_call_stays_as_it_is(tmp_path):
    direct = call("1", "EUR", result="1.00 EUR", file="money.py", function="amount")
    snapshot = subject(tmp_path, calls=[direct])
    assert objections(snapshot, MOVED) == [("reject", "same-entry-points", "money.py")]


def test_a_fix_in_a_caller_alone_is_proven_and_bound_to_both_skills(tmp_path):
    snapshot = subject(tmp_path)
    cart = BROKEN["cart.py"].replace('order["price"]', 'order["price"].replace(",", ".")')
    draft = draft_of({"money.py": BROKEN["money.py"], "./cart.py": cart})
    verdict = verify(snapshot, draft, sandbox_for(), SETTINGS)
    assert (verdict.verdict, verdict.proof, verdict.file) == ("pass", "reproduced", "cart.py")
    fix = Basis.of(Catalog(Settings(skills=tmp_path)), snapshot).fix(snapshot, draft, verdict)
    assert (fix.changes, fix.skill_files) == ({"cart.py": cart}, ("money.py", "cart.py"))
    assert ([*fix.hashes], [*fix.other_hashes]) == (["money.py"], ["cart.py"])


@pytest.mark.parametrize(
    "body",
    [
        'money.amount("0", order["currency"])',
        'money.amount(order["price"], order["currency"]) if not order else None',
    ],
)
def test_a_caller_that_only_avoids_the_helper_does_not_pass(tmp_path, body):
    cart = f"import money\n\n\ndef handle(order):\n    return {body}\n"
    assert verdict_on(subject(tmp_path, calls=()), {"cart.py": cart}).verdict != "pass"


NO_VALUE = BROKEN | {
    "money.py": 'def amount(text, unit):\n  if text != "free":\n    return text + " " + unit\n',
    "cart.py": 'import money\n\n\ndef handle(it):\n    return money.amount(it, "EUR").upper()\n',
}


@pytest.mark.parametrize(
    ("answer", "ruling"), [('text + " " + unit', "pass"), ('unit + " " + text', "reject")]
)
def test_a_fix_in_a_helper_answers_to_the_helpers_other_users(tmp_path, answer, ruling):
    invoiced = call({"total": "4"}, result="due: 4 EUR", file="invoice.py")
    snapshot = subject(tmp_path, NO_VALUE, "cart.py", "free", [invoiced])
    assert snapshot.calls == snapshot.dependents == ()
    verdict = verdict_on(snapshot, {"money.py": f"def amount(text, unit):\n    return {answer}\n"})
    assert verdict.verdict == ruling, verdict.findings


def test_every_file_is_guarded(tmp_path):
    more = {
        "tests/test_money.py": "import money\n\n\ndef test_it():\n    assert money\n",
        "made.py": "# @generated\nimport money\n\nx = 1\n",
        "rates.json": "{}",
        "clock.py": "def handle():\n    return 1\n",
    }
    files = BROKEN | more | {"invoice.py": BROKEN["invoice.py"] + '\nRATES = "rates.json"\n'}
    snapshot = subject(tmp_path, files)
    for file, text, expected in [
        ("new.py", "x = 1\n", "reject right-file"),
        ("../cart.py", "x = 1\n", "reject inside-roots"),
        ("rates.json", "[]", "reject right-file"),
        ("tests/test_money.py", "def test_it():\n    pass\n", "reject right-file"),
        ("made.py", "import money\n\nx = money\n", "reject not-generated"),
        ("cart.py", MOVED["cart.py"], "reject not-protected"),
        ("invoice.py", "", "reject nothing-dropped"),
        ("invoice.py", files["invoice.py"] + "eval(RATES)\n", "reject no-new-powers"),
        ("clock.py", "def handle():\n    return 2\n", "caution stays-on-topic"),
    ]:
        assert (*expected.split(), file) in objections(
            snapshot, {"money.py": COMMA, file: text}, protect="cart.py"
        )
    assert verdict_on(snapshot, {"new.py": "x = (\n"}).verdict == "reject"


def test_a_file_is_read_only_if_its_users_were_not_copied_or_it_is_a_second_name(tmp_path):
    (tmp_path / "far").mkdir()
    for name, text in (BROKEN | {"far/user.py": "import money\n"}).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "basket.py").symlink_to("cart.py")
    catalog = Catalog(Settings(skills=tmp_path))
    read_only = snapshot_of(catalog, "cart.py").read_only
    assert read_only.keys() == {"basket.py", "money.py"}
    assert "far/user.py" in read_only["money.py"]
    assert snapshot_of(catalog, "cart.py", changing=["money.py"]).read_only.keys() == {"basket.py"}


def test_only_the_whole_draft_was_tried_before(tmp_path):
    refusal = Refusal(content=None, reason="no", by="reviewer").of(draft_of(MOVED))
    case = Case(**dict(subject(tmp_path)), allowance=Usage(), refused=[refusal])
    assert objections(case, MOVED) == [("caution", "tried-before", "money.py")]
    other = MOVED | {"invoice.py": MOVED["invoice.py"].replace('"."', '","')}
    assert objections(case, other) == []
