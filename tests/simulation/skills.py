"""The skills' source, sound and with each planted fault, and an input that sets the fault off."""

from typing import NamedTuple

SOUND = '''"""The price of an order: {rate} an item, and half that from 100 items on.

No items cost nothing. A size is small, large or unknown, and an unknown one weighs 1.
"""

WEIGHTS = {{"small": 1, "large": 3}}


def handle(items, size="small"):
    if items < 0:
        raise ValueError("the number of items must not be negative")
    weight = WEIGHTS.get(size, 1)
    if items >= 100:
        return items * weight * {rate} // 2
    each = weight * {rate} * items // max(items, 1)
    return each * items
'''
ONLINE = """

def refresh():
    import uplink

    return uplink.fetch()
"""
SHARED = '''"""Rounding that several skills use."""


def rounded(amount):
    if amount >= 100:
        return amount // 10 * 10
    return amount
'''
USES_SHARED = '''"""The price of an order, rounded, plus {rate}."""

from rounding import rounded


def handle(items):
    return rounded(items) + {rate}
'''


class Fault(NamedTuple):
    sound: str
    broken: str
    arguments: tuple

    def put_in(self, source):
        assert source.count(self.sound) == 1
        return source.replace(self.sound, self.broken)


TYPO = Fault("return items * weight", "return items * wieght", (200,))
SHARED_TYPO = Fault("return amount //", "return amuont //", (205,))
DIVISION = Fault("max(items, 1)", "items", (0,))
LOOKUP = Fault("WEIGHTS.get(size, 1)", "WEIGHTS[size]", (1, "huge"))
NO_COLON = Fault("items >= 100:", "items >= 100", (1,))
REGRESSION = Fault("WEIGHTS.get(size, 1)", "WEIGHTS.get(size.lower(), 1)", (1, None))
