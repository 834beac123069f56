"""What to type next, worded once for every place that says it."""

from shlex import quote


def release_hint(file: str) -> str:
    return f"`selffix release {quote(file)}` puts it back"
