"""Work out when a subscription renews."""

import calendar
from datetime import date


def handle(start_date, months=1):
    """Return the date `months` later, or the last day of that month if it is too short."""
    if months < 1:
        raise ValueError("a subscription lasts at least a month")
    start = date.fromisoformat(start_date)
    years, index = divmod(start.month - 1 + months, 12)
    year, month = start.year + years, index + 1
    day = min(start.day, calendar.monthrange(year, month)[1])
    return date(year, month, day).isoformat()
