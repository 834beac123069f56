"""Output. Text from logs, skills and models reaches the terminal only through `plain`."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

# Control characters can move the cursor, and direction marks can disguise a line of code.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    shown = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
    return Text(shown, style=style)


def say(text: str, style: str = "") -> None:
    out.print(plain(text, style))


def warn(text: str) -> None:
    err.print(plain(f"warning: {text}", "yellow"))


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(value, indent=2) + "\n")


def print_bytes(data: bytes) -> None:
    """Exactly, for a program; on a terminal, as plain text."""
    sys.stdout.buffer.write(plain(data.decode()).plain.encode() if sys.stdout.isatty() else data)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that says what is under way: a spinner on a terminal, else a line."""
    if not err.is_terminal:
        yield lambda text: err.print(plain(text))
        return
    with err.status("") as status:
        yield lambda text: status.update(plain(text))
