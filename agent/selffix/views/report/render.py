"""Write a report as plain text or as Markdown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from selffix.core.wording import counted, dated, fix_by, lasting, printable_line
from selffix.views.report.records import Broke, Healed, Need, Outcomes, Report, Shape

_MOST_LINES = 15
_MOST_CHARACTERS = 300
_NEEDS = {
    "review": "waits for review",
    "stuck": "needs a look",
    "quarantine": "is in quarantine",
    "drift": "has lost its fix",
}
_COVERAGE = {
    "covered": "Covered by",
    "not-covered": "No rung has made a fix that stood",
    "not-repairable": "Not repairable",
    "not-tried": "Not tried yet",
}
_LABELS = {"usd": "Money (USD)"}

_COMPARISON = "Against the previous window"


@dataclass(frozen=True)
class Quoted:
    """Text that selffix did not write."""

    text: str

    def __str__(self) -> str:
        line = printable_line(self.text)
        return line[:_MOST_CHARACTERS] + "…" * (len(line) > _MOST_CHARACTERS)


Line = tuple[str | Quoted, ...]


def preamble(report: Report) -> list[str]:
    """Return the lines under the headline: the window's dates, and any notes."""
    return [f"From {dated(report.since)} to {dated(report.until)}.", *report.notes]


def sections(report: Report) -> Iterator[tuple[str, list[Line]]]:
    """Yield the title and lines of each section that has any, the most pressing first."""
    lines: dict[str, Iterable[Line]] = {
        "Needs a person": map(_need, report.needs_a_person),
        "What broke": map(_broke, report.broke),
        _healed_title(report): map(_healed, report.healed),
        "Most frequent failure shapes": map(_shape, report.shapes),
        "Advice": ((Quoted(advice.file), f": {advice.why}") for advice in report.advice),
    }
    for title, each in lines.items():
        if shown := list(each):
            if (more := len(shown) - _MOST_LINES) > 1:
                shown[_MOST_LINES:] = [(f"and {more} more, which --json lists",)]
            yield title, shown


def comparison(report: Report) -> list[tuple[str, str, str, str]]:
    """Return a table of both windows' outcomes, or nothing if both were quiet."""
    rows = []
    for name in Outcomes.model_fields:
        now, before = getattr(report.outcomes, name), getattr(report.previous, name)
        digits = ",.4f" if name == "usd" else ","
        figures = ["pruned" if n is None else format(n, digits) for n in (now, before)]
        change = "" if None in (now, before) or now == before else f"{now - before:+{digits}}"
        label = _LABELS.get(name, name.replace("_", " ").capitalize())
        rows.append((label, figures[0], figures[1], change))
    busy = any(figure for _, figure in (*report.outcomes, *report.previous))
    return [("Outcome", "This window", "Previous", "Change"), *rows] if busy else []


def _need(need: Need) -> Line:
    id = f" ({need.id})" if need.id else ""
    return _file(need.file), f" {_NEEDS[need.need]}{id}: ", Quoted(need.why)


def _broke(broke: Broke) -> Line:
    facts = [
        broke.kind,
        broke.failures and counted(broke.failures, "failure"),
        {0: "opened earlier", 1: ""}.get(broke.opened, f"opened {broke.opened} times"),
        f"now {broke.state}",
    ]
    said = ", ".join(str(fact) for fact in facts if fact)
    return _file(broke.file), f" ({broke.incident}; {said}): ", Quoted(broke.summary)


def _healed_title(report: Report) -> str:
    median_s = report.median_to_healed_s
    return "What healed" + ("" if median_s is None else f" (median {lasting(median_s)})")


def _healed(healed: Healed) -> Line:
    said = f" ({healed.proposal}): {fix_by(healed.source) if healed.source else 'a fix'}"
    if healed.to_proposal_s is not None and healed.to_healed_s is not None:
        said += f", proposed in {lasting(healed.to_proposal_s)}"
        said += f" and healed in {lasting(healed.to_healed_s)}"
    since = "; since rolled back" * healed.rolled_back
    if healed.confirmed_by:
        return _file(healed.file), f"{said}, as confirmed by ", Quoted(healed.confirmed_by), since
    return _file(healed.file), said + since


def _shape(shape: Shape) -> Line:
    where = f" in {counted(len(shape.files), 'file')}" if shape.files else ""
    coverage = f"{_COVERAGE[shape.coverage]} {', '.join(shape.rungs)}".rstrip()
    return (
        f"{counted(shape.failures, 'failure')}{where}, like ",
        Quoted(shape.example),
        f". {coverage}.",
    )


def _file(file: str | None) -> str | Quoted:
    return Quoted(file) if file else "The host"


def as_text(report: Report) -> str:
    """Write a report for a terminal."""
    lines = [report.headline, *preamble(report)]
    for title, items in sections(report):
        lines += ["", title, *("  - " + "".join(map(str, item)) for item in items)]
    if rows := comparison(report):
        lines += ["", _COMPARISON, *("  {:<16}{:>13}{:>13}{:>13}".format(*row) for row in rows)]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def as_markdown(report: Report) -> str:
    """Write a report as Markdown, with text from logs in code spans."""
    lines = ["# selffix report", "", f"**{report.headline}**", "", " ".join(preamble(report))]
    for title, items in sections(report):
        lines += ["", f"## {title}", "", *("- " + "".join(map(_code_span, item)) for item in items)]
    if rows := [f"| {' | '.join(row)} |" for row in comparison(report)]:
        lines += ["", f"## {_COMPARISON}", "", rows[0], "|---|--:|--:|--:|", *rows[1:]]
    return "\n".join(lines) + "\n"


def _code_span(part: str | Quoted) -> str:
    """A code span, as backslashes would not stop a forge from linking an address or a mention."""
    text = str(part)
    if isinstance(part, str) or not text:
        return text
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence, space = "`" * (longest + 1), " " * bool(longest)
    return f"{fence}{space}{text}{space}{fence}"
