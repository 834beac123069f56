"""The input of every rule: the original and the draft of one file, each analysed at most once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, TypeVar

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.core.text import BOM
from selffix.skills.format import SkillFormat
from selffix.skills.outline import Decorator, Definition, Fact, Kind, Outline, Problem
from selffix.skills.registry import format_of, owner_in

T = TypeVar("T")

_IDENTITY = attrgetter("kind", "name")
_SLIP_CHARACTERS = 2
# To compare texts, or each line with each, takes quadratic time.
_LONGEST_SLIPPED, _FARTHEST_MOVED_LINES = 5000, 100
_MOST_COMPARED = 20_000


class Objection(NamedTuple):
    """A rule's complaint about a draft. `judge` turns it into a finding."""

    message: str
    line: int | None = None
    """In the draft."""
    doubtful: bool = False
    """It may be just what the failure calls for: a `caution`, whatever the rule's severity."""


@dataclass(frozen=True)
class FileVersion:
    """The original or the draft, with its outline, problems and facts worked out on demand."""

    file: str
    text: str
    settings: Settings
    original: str
    """Its shebang may decide the format, whatever a draft does to it."""

    @cached_property
    def format(self) -> SkillFormat:
        return format_of(self.file, self.original)

    @cached_property
    def outline(self) -> Outline:
        return self.format.outline(self.file, self.text)

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """By name. Of namesakes the last counts, as it does when the file is loaded."""
        return {definition.name: definition for definition in self.outline.definitions}

    @cached_property
    def decorators(self) -> dict[str, list[Decorator]]:
        """Namesakes count together: a getter and its setter, or handlers all called `_`."""
        found = defaultdict[str, list[Decorator]](list)
        for definition in self.outline.definitions:
            found[definition.name] += definition.decorators
        return found

    @cached_property
    def syntax_problems(self) -> list[Problem]:
        return self.format.parse(self.file, self.text, self.settings)

    @cached_property
    def lint_problems(self) -> list[Problem]:
        return self.format.lint({self.file: self.text}, self.settings)[self.file]

    @property
    def problems(self) -> list[Problem]:
        return self.syntax_problems or self.lint_problems

    @property
    def parses(self) -> bool:
        return not self.syntax_problems

    @cached_property
    def lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", self.text.removeprefix(BOM))

    def line(self, number: int) -> str:
        """Return a line by its number. Empty if there is none."""
        return "".join(self.lines[number - 1 : number])

    def facts(self, *kinds: Kind) -> list[Fact]:
        """Return the facts of these kinds, in the order of their lines."""
        return [fact for fact in self._facts if fact.kind in kinds]

    @cached_property
    def _facts(self) -> list[Fact]:
        found = self.format.facts(self.file, self.text)
        return sorted(found, key=lambda fact: fact.line)


class DraftChange:
    """One file of a draft beside its original, with what it adds, removes and rewrites.

    By default that is the blamed file, which the draft may leave as it is. `snapshot` is about this
    file, and has the others at their new text. `before` is the snapshot as it was given.
    """

    def __init__(
        self, snapshot: Snapshot, draft: Draft, settings: Settings, file: str | None = None
    ) -> None:
        self.file = file = file or snapshot.file
        self.before = snapshot
        self.draft = draft
        self.settings = settings
        original = snapshot.files.get(file, "")
        self.snapshot = snapshot.but(files=snapshot.files | draft.changes | {file: original})
        if file != snapshot.file:
            users = tuple(sorted({snapshot.file, *snapshot.dependents} - {file}))
            self.snapshot = self.snapshot.but(
                file=file, dependents=users, referrers=(), namesakes=()
            )
        self.old = FileVersion(file, original, settings, original)
        self.new = replace(self.old, text=draft.changes.get(file, original))

    @property
    def format(self) -> SkillFormat:
        return self.old.format

    @cached_property
    def others(self) -> list["DraftChange"]:
        """The same for the blamed file and each changed one, but for this and for data."""
        files = dict.fromkeys((self.before.file, *self.draft.changes))
        return [
            DraftChange(self.before, self.draft, self.settings, file)
            for file in files
            if file != self.file and file in self.before.files and owner_in(self.before, file)
        ]

    @cached_property
    def members_used(self) -> frozenset[str]:
        """Names that the draft, or a file that depends on it, expects to find."""
        outlines = [
            format.outline(file, text)
            for file, text in self.snapshot.files.items()
            if file in self.snapshot.dependents and (format := owner_in(self.before, file))
        ]
        return self.new.outline.members_used.union(*(other.members_used for other in outlines))

    @cached_property
    def blamed_lines(self) -> set[int]:
        """Lines of the original that the log, the parser or the linter points at."""
        incident = self.snapshot.incident
        logged = [incident.line] if incident and incident.file == self.snapshot.file else []
        seen = [problem.line for problem in self.old.problems]
        return {line for line in (*logged, *seen) if line}

    @property
    def by_person(self) -> bool:
        """Whether a person wrote the draft. They may know what no log shows."""
        return self.draft.source == "person"

    def complains_of(self, name: str) -> bool:
        """Whether the logged failure quotes this name, or shows it being called."""
        incident = self.snapshot.incident
        said = (incident.message or incident.summary) if incident else ""
        pattern = rf"""['"`]{re.escape(name)}['"`]|\b{re.escape(name)}\(\)"""
        return name in said and bool(re.search(pattern, said))

    def successor(self, old: Definition) -> Definition | None:
        """Return the draft's version of a definition of the original, if it has one."""
        same = self.new.definitions.get(old.name)
        if same or self.old.parses:
            return same
        # Broken nesting can make a definition seem to have another owner.
        return self._added_by_short_name.get(old.short_name)

    @cached_property
    def _added_by_short_name(self) -> dict[str, Definition]:
        return {new.short_name: new for new in reversed(self.added)}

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

    @cached_property
    def inherited(self) -> set[int]:
        """Lines of the draft that the original had, but for a slip of syntax."""
        old, new = (list(map(squeezed, version.lines)) for version in (self.old, self.new))
        found = set[int]()
        stretches = SequenceMatcher(None, old, new).get_opcodes()
        replaced = sum(last - first for tag, *_, first, last in stretches if tag == "replace")
        farthest = min(_FARTHEST_MOVED_LINES, _MOST_COMPARED // (replaced + 1) + 1)
        for tag, start, end, first, last in stretches:
            for index in range(first, last):
                level = start + (index - first) * (end - start) // (last - first)
                near = old[max(start, level - farthest) : min(end, level + farthest)]
                if tag == "equal" or any(_is_slip(it, new[index]) for it in near):
                    found.add(index + 1)
        return found

    def gained(self, *kinds: Kind) -> list[Fact]:
        """Facts of the draft beyond those of the original, which may have moved."""
        after = sorted(self.new.facts(*kinds), key=lambda fact: fact.line not in self.inherited)
        gained = beyond(after, self.old.facts(*kinds), _IDENTITY)
        if self.old.parses:
            return gained
        # What could not be read has no facts, so the text must tell.
        return [fact for fact in gained if not self._had(fact)]

    def _had(self, fact: Fact) -> bool:
        if fact.kind == "stub" and (old := self.old.definitions.get(fact.name)):
            new = self.new.definitions[fact.name]
            before, after = self.old.lines[old.span], self.new.lines[new.span]
            return _is_slip(squeezed("".join(before)), squeezed("".join(after)))
        uses = self.new.text.count(fact.detail) if fact.kind == "capability" else 0
        return fact.line in self.inherited or 0 < uses <= self.old.text.count(fact.detail)

    def lost(self, kind: Kind) -> list[Fact]:
        """Return the original's facts of this kind that the draft does not have."""
        return beyond(self.old.facts(kind), self.new.facts(kind), _IDENTITY)

    def rewritten(self, role: Kind) -> list[Fact]:
        """Code that has this role in the draft, and that the original did not have as it is."""
        if self.old.parses:
            known = {fact.detail for fact in self.old.facts(role)}
            return [fact for fact in self.new.facts(role) if fact.detail not in known]
        if squeezed(self.old.text) == squeezed(self.new.text):
            return []
        code = squeezed(self.old.text).lower()
        before = self.old.facts("part", "prompt", role)
        known, names = {squeezed(it.detail) for it in before}, {it.name for it in before}
        return [
            fact
            for fact in self.new.facts(role)
            if (tokens := squeezed(fact.detail)) not in known
            and (fact.name in names or tokens.lower() not in code)
        ]


def squeezed(code: str) -> str:
    """Remove the spaces and punctuation that a fix of syntax may add or remove."""
    return re.sub(r"""[\s()\[\]{}:,;"'\\]|#\||\|#""", "", code)


def _is_slip(old: str, new: str) -> bool:
    if old == new or abs(len(old) - len(new)) > _SLIP_CHARACTERS or len(old) > _LONGEST_SLIPPED:
        return old == new
    matcher = SequenceMatcher(None, old, new)
    return matcher.quick_ratio() >= 0.85 and matcher.ratio() >= 0.85


def beyond(items: list[T], others: list[T], key: Callable[[T], Hashable]) -> list[T]:
    """Return `items` less `others`, as multisets by `key`. The earliest items are taken out."""
    excuses = Counter(map(key, others))
    found = []
    for item in items:
        excuses[key(item)] -= 1
        if excuses[key(item)] < 0:
            found.append(item)
    return found
