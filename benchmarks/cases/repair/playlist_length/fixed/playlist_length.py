"""Add up the running time of a playlist."""


def seconds(length):
    """Read a length written as M:SS, or as H:MM:SS for a long track."""
    total = 0
    for part in length.split(":"):
        total = total * 60 + int(part)
    return total


def handle(lengths, gap=0):
    """Return the whole time in seconds, with `gap` seconds of silence between tracks."""
    if gap < 0:
        raise ValueError("the gap cannot be negative")
    silence = gap * max(len(lengths) - 1, 0)
    return sum(seconds(length) for length in lengths) + silence
