"""What every rule is given: two versions of one file, each read at most once."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from selffix.formats import format_of, owner_of
from selffix.formats.outline import Definition, Outline, Problem
from selffix.records.drafts import Draft
from selffix.records.verdicts import Subject
from selffix.settings import Settings


class Objection(NamedTuple):
    """What a rule has against a change."""

    message: str
    line: int | None = None
    """In the draft."""
    doubtful: bool = False
    """It may be just what the failure calls for: a `caution`, whatever the rule's severity."""


@dataclass(frozen=True)
class Version:
    file: str
    text: str
    settings: Settings

    @cached_property
    def outline(self) -> Outline:
        return format_of(self.file).outline(self.file, self.text)

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """By name. Of namesakes the last counts, as it does when the file is loaded."""
        return {definition.name: definition for definition in self.outline.definitions}

    @cached_property
    def syntax_problems(self) -> list[Problem]:
        return format_of(self.file).parse(self.file, self.text, self.settings)

    @cached_property
    def lint_problems(self) -> list[Problem]:
        return format_of(self.file).lint({self.file: self.text}, self.settings)[self.file]

    @property
    def parses(self) -> bool:
        return not self.syntax_problems


class Change:
    def __init__(self, subject: Subject, draft: Draft, settings: Settings) -> None:
        self.subject = subject
        self.draft = draft
        self.settings = settings
        self.old = Version(subject.file, subject.original, settings)
        self.new = Version(subject.file, draft.content, settings)

    @cached_property
    def members_used(self) -> frozenset[str]:
        """Names that the draft, or a file that depends on it, expects to find."""
        outlines = [
            format.outline(file, text)
            for file, text in self.subject.files.items()
            if file in self.subject.dependents and (format := owner_of(file))
        ]
        return self.new.outline.members_used.union(*(other.members_used for other in outlines))

    @cached_property
    def blamed_lines(self) -> set[int]:
        """Lines of the original that the log, the parser or the linter points at."""
        incident = self.subject.incident
        logged = [incident.line] if incident and incident.file == self.subject.file else []
        seen = [problem.line for problem in self.old.syntax_problems or self.old.lint_problems]
        return {line for line in (*logged, *seen) if line}

    def complains_of(self, name: str) -> bool:
        """Whether the logged failure quotes this name, or shows it being called."""
        incident = self.subject.incident
        pattern = rf"""['"`]{re.escape(name)}['"`]|\b{re.escape(name)}\(\)"""
        return bool(incident and re.search(pattern, incident.message or incident.summary))

    def successor(self, old: Definition) -> Definition | None:
        """The same definition in the draft."""
        same = self.new.definitions.get(old.name)
        if same or self.old.parses:
            return same
        # Broken nesting can make a definition seem to have another owner.
        added = (new for new in self.added if new.short_name == old.short_name)
        return next(added, None)

    @cached_property
    def added(self) -> list[Definition]:
        return [new for new in self.new.outline.definitions if new.name not in self.old.definitions]

    @cached_property
    def gone(self) -> list[Definition]:
        """Definitions that the draft neither has nor imports, without the members of such."""
        missing = {
            name: old for name, old in self.old.definitions.items() if not self.successor(old)
        }
        return [
            old
            for name, old in missing.items()
            if name.rpartition(".")[0] not in missing and name not in self.new.outline.imported
        ]
