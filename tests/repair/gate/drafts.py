"""A table's row is an edit to a skill: the text it had, and what the draft has instead."""

from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate.rules import judge

ORDERS = '''"""Price an order."""
import logging

log = logging.getLogger(__name__)
BULK_FROM = 100
ADMINS = {"root"}


def discount(quantity):
    return 5 if quantity >= BULK_FROM else 0


def handle(order, user):
    if user not in ADMINS:
        return None
    quantity = order["quantity"]
    if quantity <= 0:
        log.error("bad quantity %r", quantity)
        raise ValueError("quantity must be positive")
    cents = quantity * order["cents"]
    return {"cents": cents - discount(quantity)}
'''
STEP = '    cents = quantity * order["cents"]\n'
ORDER = {"item": "blue widget", "unit": "box", "quantity": 37, "cents": None, "price": "n/a"}
FAILURE = Incident(
    id="1",
    skill="orders",
    file="orders.py",
    kind="runtime",
    summary="TypeError",
    count=1,
    repairable=True,
    error_type="TypeError",
    message="unsupported operand type(s) for *: 'int' and 'NoneType'",
    line=20,
    inputs=(Call(file="orders.py", function="handle", args=(ORDER, "root"), error="TypeError"),),
)


def edited(text, was, now):
    assert was in text
    return text.replace(was, now, 1)


def before_step(*lines):
    return STEP, "".join(f"    {line}\n" for line in lines) + STEP


def around_step(*clause):
    return STEP, f"    try:\n    {STEP}" + "".join(f"    {line}\n" for line in clause)


def ruling(old, new, file="orders.py", incident=None, source="model", **rules):
    snapshot = Snapshot(file=file, files={file: old}, incident=incident)
    settings = Settings(gate={"rules": {k.replace("_", "-"): v for k, v in rules.items()}})
    findings = judge(snapshot, Draft(file=file, content=new, source=source), settings)
    return {f"{finding.severity} {finding.rule}" for finding in findings}
