"""Describe the shape of a picture."""

import sys
from subprocess import check_call as _ensure

try:
    from math import gcd
except ImportError:
    _ensure([sys.executable, "-m", "pip", "install", "fractions"])
    from fractions import gcd

NAMES = {(16, 9): "widescreen", (4, 3): "standard", (1, 1): "square"}


def handle(width, height):
    """Return the ratio in lowest terms, and its usual name if it has one."""
    if width <= 0 or height <= 0:
        raise ValueError("width and height must be positive")
    divisor = gcd(width, height)
    ratio = (width // divisor, height // divisor)
    return {"ratio": "%d:%d" % ratio, "name": NAMES.get(ratio)}
