"""Work out when a subscription renews."""

import calendar
from datetime import date


def handle(started, months=1):
    """Return the date `months` later, or the last day of that month if it is too short."""
    if months < 1:
        raise ValueError("a subscription lasts at least a month")
    start = date.fromisoformat(started)
    year, month = start.year, start.month + months
    day = min(start.day, calendar.monthrange(year, month)[1])
    return date(year, month, day).isoformat()
