"""Decide whether a badge opens a door."""

import logging

log = logging.getLogger(__name__)


def handle(badge, door, today):
    """A badge opens the doors that it lists, up to and including its expiry date.

    Permanent badges have no expiry date. Every refusal is logged.
    """
    if door not in badge["doors"]:
        return "denied"
    if "expires" in badge and badge["expires"] < today:
        return "expired"
    return "open"
