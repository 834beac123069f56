from datetime import datetime

from selffix.durations import DAY_S, HOUR_S, MINUTE_S


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def lasting(seconds: float) -> str:
    for unit, unit_s in (("day", DAY_S), ("hour", HOUR_S), ("minute", MINUTE_S)):
        if seconds >= 2 * unit_s:
            return f"{round(seconds / unit_s, 1):g} {unit}s"
    return counted(round(seconds), "second")


def dated(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"
