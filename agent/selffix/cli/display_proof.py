"""Print a fix's diff, its test and the transcript of its investigation."""

import re
from collections.abc import Iterator, Sequence

from rich.text import Text

from selffix.cli.terminal import escaped, grid, indented, out, say
from selffix.core.regexes import regex
from selffix.core.text import quoted
from selffix.core.wording import Json, counted
from selffix.views.proof_words import AUTHORS, ROLES, not_run, steps, whose_values

HEADING = "bold underline"
_DIFF_STYLES = {"+": "green", "-": "red"}
_HUNK = regex(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def show_diff(proposal: Json) -> None:
    """Print the diff, and mark the changed lines that no run executed."""
    unrun = {f"+++ {quoted(f'b/{file}')}": it for file, it in proposal["lines_not_run"].items()}
    lines, marked = iter(proposal["diff"].removesuffix("\n").split("\n")), ()
    for line in lines:
        hunk = _HUNK.match(line)
        say(line, "cyan" if hunk else "" if line.startswith("\\") else "bold")
        if hunk:
            _show_hunk(hunk, lines, marked)
        elif line.startswith("+++ "):
            marked = unrun.get(line.removesuffix("\t"), ())


def _show_hunk(header: re.Match[str], lines: Iterator[str], marked: Sequence[int]) -> None:
    old, number, new = (int(it or 1) for it in header.groups())
    while old or new:
        line = next(lines)
        shown = escaped(line.removesuffix("\r"), _DIFF_STYLES.get(line[:1], ""))
        unrun = line.startswith("+") and number in marked
        out.print(Text.assemble(shown, ("    <- not run" * unrun, "yellow")))
        in_draft = line.startswith((" ", "+"))
        old, new, number = old - line.startswith((" ", "-")), new - in_draft, number + in_draft


def show_test(verdict: Json) -> None:
    """Print the test, how each of its cases ended, and what the runs did not reach."""
    if verdict["test"]:
        say(f"Test, written by {AUTHORS[verdict['test_by']]}", HEADING)
        _quote(verdict["test"])
        say("")
    for case in verdict["cases"]:
        name = escaped(" ".join(case["name"].split()), "bold")
        out.print(Text.assemble(name, escaped(f": {ROLES[case['role']]}")))
        grid([(Text(f"  {side}"), escaped(case[side])) for side in ("before", "after")])
    remarks = [(whose_values(verdict), ""), (not_run(verdict), "yellow")]
    for remark, style in remarks:
        if remark:
            say(remark, style)
    if verdict["cases"] or any(remark for remark, _ in remarks):
        say("")


def show_transcript(transcript: Sequence[Json], *, whole: bool) -> None:
    """Print an investigation: a line for each step, or the `whole` of each."""
    if not (found := steps(transcript)):
        return
    say(f"\nInvestigation, {counted(len(found), 'step')}", HEADING)
    for number, step in enumerate(found, 1):
        title = escaped(f"{number:>2} {' '.join(step.title.split())}", "cyan")
        if not whole:
            line = Text.assemble(title, escaped(f"  {step.gist}"))
            line.truncate(out.width, overflow="ellipsis")
            out.print(line)
            continue
        out.print(title)
        _quote(step.text)
        if step.result is not None:
            indented("result", 3, "cyan")
            _quote(step.result, "dim")
    if not whole:
        say("`show` and `replay` unfold the steps with --transcript.", "dim")


def _quote(text: str, style: str = "") -> None:
    """Indented, so that none of its lines passes for one of selffix's."""
    for line in text.rstrip().replace("\r\n", "\n").split("\n"):
        say(f"    {line}".rstrip(" "), style)
