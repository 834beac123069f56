"""Word a test's proof and an investigation's transcript, alike for the terminal and the page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from selffix.core.wording import Json, shortened

AUTHORS = {"person": "a person", "model": "a model", "host": "selffix, from the capture"}
ROLES = {
    "reproduces": "shows the failure",
    "ordinary": "an ordinary case",
    "other": "fails on the original in another way, and proves nothing",
}
_VALUES = {
    "host": "the host's values",
    "person": "a person's values",
    "model": "a model's values",
    "skill": "the values that SKILL.md gives",
    "selffix": "values that selffix made up",
}
_GIST = 70


def whose_values(verdict: Json) -> str:
    """Say whose values the sandbox ran the skill on. Empty if it ran on none."""
    owners = " and ".join(_VALUES[it] for it in verdict["values_from"])
    return f"It ran on {owners}." if owners else ""


def line_ranges(lines: Iterable[int]) -> str:
    """Write line numbers briefly: `lines 3-5, 9`."""
    numbers = sorted(lines)
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0])]
    spelt = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"lines {spelt}" if numbers[1:] else f"line {spelt}"


def not_run(verdict: Json) -> str:
    """Name the changed lines that no run executed. Empty if there are none."""
    places = [f"{line_ranges(it)} of {file}" for file, it in verdict["lines_not_run"].items() if it]
    return f"No run executed the changed {'; '.join(places)}." if places else ""


@dataclass
class Step:
    """A message, or a call of a tool together with its result."""

    title: str
    text: str
    result: str | None = None

    @property
    def gist(self) -> str:
        """The step in one line."""
        parts = filter(None, (self.text, self.result))
        return " -> ".join(shortened(" ".join(part.split()), _GIST) for part in parts)


def steps(transcript: Sequence[Json]) -> list[Step]:
    """Pair each call of a tool with its result. A reply may hold several calls."""
    found, unanswered = list[Step](), list[Step]()
    for turn in transcript:
        call = next((it for it in unanswered if it.title == turn["tool"]), None)
        if call and turn["by"] == "selffix":
            call.result = turn["text"]
            unanswered = [it for it in unanswered if it is not call]
            continue
        found.append(Step(turn["tool"] or f"{turn['by']} says", turn["text"]))
        if turn["tool"] and turn["by"] == "model":
            unanswered.append(found[-1])
    return found
