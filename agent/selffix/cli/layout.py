"""Coloured words, columns and indents, for every view in the terminal."""

from collections.abc import Sequence

from rich.text import Text

from selffix.cli.terminal import out, plain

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
        *("skipped", "not checked", "stale", "rejected", "superseded", "closed"),
        *("unknown", "stopped", "never-started", "elsewhere", "starting"),
    ),
}
_NARROWEST = 30


def badge(word: str, otherwise: str = "") -> Text:
    styles = (style for style, words in _COLOURS.items() if word in words)
    return plain(word, next(styles, otherwise))


def grid(rows: Sequence[Sequence[Text]]) -> None:
    """Columns, of which the last wraps. Rich's own tables pad each line to the full width."""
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
    if text:
        grid([(Text(" " * (by - 2)), plain(text, style))])
