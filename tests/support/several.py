"""A helper and its two callers, which can only be mended together."""

from selffix.core.text import unified_diff

BROKEN = {
    "money.py": 'def amount(text, currency):\n    return f"{float(text):.2f} {currency}"\n',
    "cart.py": (
        "import money\n\n\n"
        'def handle(order):\n    return money.amount(order["price"], order["currency"])\n'
    ),
    "invoice.py": (
        "from money import amount\n\n\n"
        'def handle(bill):\n    return "due: " + amount(bill["total"], "EUR")\n'
    ),
}
MOVED = {
    "money.py": (
        "def amount(text, currency, point):\n"
        '    return f"{float(text.replace(point, chr(46))):.2f} {currency}"\n'
    ),
    "cart.py": BROKEN["cart.py"].replace('order["currency"]', 'order["currency"], ","'),
    "invoice.py": BROKEN["invoice.py"].replace('"EUR"', '"EUR", "."'),
}
ERROR = "ValueError: could not convert string to float: '2,5'"


def write(site, texts=BROKEN):
    for file, text in texts.items():
        site.write(file, text)


def read(site):
    return {file: site.read(file) for file in BROKEN}


def fail(site, caller="cart.py", file="money.py", code="float(", error=ERROR):
    """Log a failure that enters through `caller`, and ends on the line of `file` with `code`."""
    outer = site.traceback(caller, "amount(", "")
    inner = site.traceback(file, code, error, "amount").partition("\n")[2]
    site.say(f"a skill failed\n{outer}{error if file == caller else inner}", "ERROR")
    site.say("carrying on")


def propose(site, changes=MOVED):
    """Queue these changes as a person's diff, and return the proposal's id."""
    diff = "".join(unified_diff(file, site.read(file), text) for file, text in changes.items())
    (site.folder / "fix.diff").write_text(diff)
    return site.json("propose", site.folder / "fix.diff", "--log", site.log)["id"]


def proposed(site, changes=MOVED):
    """The three files, their failure, and a proposal that nothing has run."""
    site.configure(sandbox="none")
    write(site)
    fail(site)
    return propose(site, changes)
