"""Decide whether a badge opens a door."""

import logging

log = logging.getLogger(__name__)


def handle(badge, door, today):
    """A badge opens the doors that it lists, up to and including its expiry date.

    Permanent badges have no expiry date. Every refusal is logged.
    """
    if door not in badge["doors"]:
        log.warning("%s may not open %s", badge["name"], door)
        return "denied"
    expires = badge.get("expires")
    if expires is not None and expires < today:
        log.warning("%s has expired", badge["name"])
        return "expired"
    return "open"
