"""Output. Text from logs, skills and models reaches the terminal only through `escaped`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from selffix.core.regexes import regex

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

# Control characters can move the cursor, and direction marks can disguise a line of code.
_UNSAFE = regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


_COLOURS = {
    "green": ("pass", "passed", "held", "healed", "ok", "running", "healthy", "normal"),
    "yellow": (
        *("fault", "warning", "caution", "inconclusive"),
        *("pending", "unverified", "stuck", "probation"),
    ),
    "red": (
        *("critical", "error", "reject", "failed", "broken", "rolled-back"),
        *("down", "dead", "stalled", "failing", "quarantined"),
    ),
    "dim": (
        *("skipped", "not checked", "stale", "rejected", "superseded", "dismissed", "closed"),
        *("unknown", "stopped", "never-started", "elsewhere", "starting"),
    ),
}
_NARROWEST = 30


def escaped(text: str, style: str = "") -> Text:
    """Return text for printing, with control characters and direction marks spelt out."""
    shown = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
    return Text(shown, style=style)


def say(text: str, style: str = "") -> None:
    """Print a line on standard output."""
    out.print(escaped(text, style))


def print_bytes(data: bytes) -> None:
    """Write bytes exactly for a program, and escaped on a terminal."""
    sys.stdout.buffer.write(escaped(data.decode()).plain.encode() if sys.stdout.isatty() else data)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that says what is under way: a spinner on a terminal, else a line."""
    if not err.is_terminal:
        yield lambda text: err.print(escaped(text))
        return
    with err.status("") as status:
        yield lambda text: status.update(escaped(text))


def badge(word: str, otherwise: str = "") -> Text:
    """Return a state or result in its colour, or in the style `otherwise`."""
    styles = (style for style, words in _COLOURS.items() if word in words)
    return escaped(word, next(styles, otherwise))


def grid(rows: Sequence[Sequence[Text]]) -> None:
    """Print columns, of which the last wraps. Rich's own tables pad each line to full width."""
    widths = [max(cell.cell_len for cell in cells) + 2 for cells in zip(*rows, strict=True)][:-1]
    for *cells, last in rows:
        for cell, width in zip(cells, widths, strict=True):
            cell.align("left", width)
        start = Text.assemble(*cells)
        for part in last.wrap(out, max(out.width - sum(widths), _NARROWEST), overflow="fold"):
            line = start + part
            line.rstrip()
            out.print(line)
            start = Text(" " * sum(widths))


def indented(text: str, by: int, style: str = "") -> None:
    """Print wrapped text, `by` columns in. Empty text prints nothing."""
    if text:
        grid([(Text(" " * (by - 2)), escaped(text, style))])
