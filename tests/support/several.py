"""A helper and its two callers, which can only be mended together."""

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
