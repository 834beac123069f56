"""The rule on a skill's prompt: refusals are mended there alone, and a person reads the change."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from selffix.core.records.verdicts import Subject
from selffix.repair.gate.change import Change, Objection
from selffix.skills.registry import format_of


@dataclass(frozen=True)
class Prompting:
    given: bool
    """The skill has a prompt function. One that is only a gate has none."""


def prompting_to_refine(subject: Subject) -> Prompting | None:
    """Of the original, if the failure lies in what its model proposes and not in its code."""
    if not (subject.incident and subject.incident.kind in ("rejection", "bad-output")):
        return None
    kinds = {fact.kind for fact in format_of(subject.file).facts(subject.file, subject.original)}
    return Prompting(given="prompt" in kinds) if "registration" in kinds else None


def prompt_only(change: Change) -> Iterator[Objection]:
    refining = prompting_to_refine(change.subject) is not None
    if refining and (other := _beyond_the_prompt(change)) is not None:
        yield Objection(f"only the prompt may change for this failure; `{other}` is no part of it")
    elif (rewritten := change.rewritten("prompt")) or refining:
        message = "the draft changes a prompt, and only the host's model can show the effect"
        yield Objection(message, rewritten[0].line if rewritten else None, doubtful=True)


def _beyond_the_prompt(change: Change) -> str | None:
    before, after = (
        [(fact.name, fact.detail) for fact in version.facts("part")]
        for version in (change.old, change.new)
    )
    for was, now in zip_longest(before, after):
        if was != now:
            return str((now if now and (not was or now not in before) else was)[0])
    return None
