"""Write a report as plain text or as Markdown."""

import re

from selffix.views.report.layout import Quoted, comparison, preamble, sections
from selffix.views.report.records import Report

_COMPARISON = "Against the previous window"


def as_text(report: Report) -> str:
    lines = [report.headline, *preamble(report)]
    for title, items in sections(report):
        lines += ["", title, *("  - " + "".join(map(str, item)) for item in items)]
    if rows := comparison(report):
        lines += ["", _COMPARISON, *("  {:<16}{:>13}{:>13}{:>13}".format(*row) for row in rows)]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def as_markdown(report: Report) -> str:
    lines = ["# selffix report", "", f"**{report.headline}**", "", " ".join(preamble(report))]
    for title, items in sections(report):
        lines += ["", f"## {title}", "", *("- " + "".join(map(_inert, item)) for item in items)]
    if rows := [f"| {' | '.join(row)} |" for row in comparison(report)]:
        lines += ["", f"## {_COMPARISON}", "", rows[0], "|---|--:|--:|--:|", *rows[1:]]
    return "\n".join(lines) + "\n"


def _inert(part: str | Quoted) -> str:
    """A code span, as backslashes would not stop a forge from linking an address or a mention."""
    text = str(part)
    if isinstance(part, str) or not text:
        return text
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence, space = "`" * (longest + 1), " " * bool(longest)
    return f"{fence}{space}{text}{space}{fence}"
