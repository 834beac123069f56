"""Compare a draft with the original line by line, to tell whether it mends a fault or avoids it."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property

from selffix.core.regexes import regex
from selffix.repair.gate.change import DraftChange
from selffix.repair.verify.match_failure import NAME_ERROR, missing_names

_CONSTANT = regex(r"none|null|nil|undefined|true|false|t|[\d.]+")
_GIVES_CONSTANT = regex(
    r"(?i)\breturn\b[\s\d.,:()\[\]{}-]*(?:none|null|undefined|true|false)?[\s)\]};]*$"
)
_ONLY_DECLARING = {"global", "nonlocal", "del"}
_DECLARING = {"defvar", "defparameter", "defconstant", "let", "setf", "const", "var"}
_ASSIGNED = regex(r"\s*(?:\w+\.)?(\w+) *=[^=(]*")
_SET_TO_NOTHING = r"\s*=\s*(?:lambda[^:]*:\s*)?(?:None|null|undefined)\b| nil\)"
_CALLS = regex(r"(?<!print)(?<=\w)\(")
_NEVER_TRACED = regex(
    r"#.*|\W*|(?:global|nonlocal) .*|(?:else|fi|do|done|then|esac|in)\W*|[\w|*-]+\)|.*\(\) *\{"
)
_AS_LIKE = 0.1
_SHARE_KEPT = 1 / 3


class Rewrite:
    """The lines that a draft adds and removes. Words are compared in lower case."""

    def __init__(self, change: DraftChange) -> None:
        self.change = change
        self._tokens = change.format.tokens

    @cached_property
    def others(self) -> list["Rewrite"]:
        """The same for the draft's other files."""
        return [*map(Rewrite, self.change.others)]

    @property
    def each(self) -> list["Rewrite"]:
        """One for each file that the draft changes, which this one need not be."""
        changed = self.change.file in self.change.draft.changes
        return [self, *self.others] if changed else self.others

    def place(self, line: int) -> str:
        """Name a line of the draft, with its file unless the draft changes only the blamed one."""
        change = self.change
        plain = [*change.draft.changes] == [change.before.file]
        return f"line {line} of {'the draft' if plain else change.file}"

    @cached_property
    def kept(self) -> dict[int, int]:
        """For each line of the original that is unchanged, its number in the draft."""
        old, new = (list(map(str.rstrip, it.lines)) for it in (self.change.old, self.change.new))
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        return {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}

    @cached_property
    def removed(self) -> dict[int, str]:
        return {n: text for n, text in enumerate(self.change.old.lines, 1) if n not in self.kept}

    @cached_property
    def added(self) -> dict[int, str]:
        kept = set(self.kept.values())
        return {n: text for n, text in enumerate(self.change.new.lines, 1) if n not in kept}

    @cached_property
    def effective(self) -> set[int]:
        """The added lines, less those that only log, or set a name which no file reads."""
        files = self.change.snapshot.files | {self.change.snapshot.file: self.change.new.text}
        uses = Counter(re.findall(r"\w+", "\n".join(files.values())))
        assigned = {n: _ASSIGNED.fullmatch(self._code(text)) for n, text in self.added.items()}
        unread = {n for n, it in assigned.items() if it and it[1][0] == "_" and uses[it[1]] == 1}
        return self.added.keys() - unread - (self._logs - self.branches)

    @cached_property
    def _logs(self) -> set[int]:
        return {fact.line for fact in self.change.new.facts("log", "alarm")}

    @cached_property
    def statements(self) -> set[int]:
        """The added lines that hold code which a trace can see run."""
        new = self.change.new
        steps = new.format.steps(new.file, new.text)
        lines = {line for step in steps for line in step.lines}.intersection(self.added)
        return {n for n in lines if not _NEVER_TRACED.fullmatch(self.added[n].strip())}

    @cached_property
    def defined(self) -> set[str]:
        """The names that the added lines define or assign."""
        assigned = re.findall(r"(\w+) *(?::[^=\n]+)?=(?!=)", "\n".join(self.added.values()))
        return {*assigned, *(it.short_name for it in self.change.added)}

    @cached_property
    def moved(self) -> set[int]:
        """The added statements that the original has too, as when they are put under a guard."""
        old = {text.strip() for text in self.removed.values()}
        return {n for n in self.statements if self.added[n].strip() in old}

    def replacements(self, line: int) -> set[int]:
        """Return the lines that stand where this one stood and call something other than a log."""
        first = max((new for old, new in self.kept.items() if old < line), default=0)
        last = min((new for old, new in self.kept.items() if old > line), default=sys.maxsize)
        lines = self.statements - self.refusals - self.branches - self.moved - self._logs
        return {n for n in lines if first < n < last and _CALLS.search(self._code(self.added[n]))}

    @cached_property
    def missing(self) -> str:
        """The name that the incident says is not defined, if it says so."""
        incident = self.change.snapshot.incident
        named = NAME_ERROR.findall(incident.message) if incident else []
        named += (
            self.change.format.missing_names(incident.message)
            if incident and incident.error_type
            else ()
        )
        return min([*named, *missing_names(incident)], default="")

    def fails_on_purpose(self, line: int) -> bool:
        """Whether this line of the original raises or exits."""
        ways = set(self._tokens.exits) - {"return", "return-from"}
        words = re.sub(r"\.\w+(?<!\.exit)", "", self.change.old.line(line))
        return not ways.isdisjoint(self._words([words]))

    def gives_result(self, line: int | None) -> bool:
        """Whether the function that holds this line of the original returns a value."""
        functions = (it for it in self.change.old.outline.definitions if it.kind == "function")
        gives = (it.gives_result for it in functions if it.holds(line or 0))
        return self._tokens.implicit_return or any(gives)

    def lacks_value(self, result: str | None) -> str | None:
        """Return the part of a result that the language has put in place of a missing value."""
        found = re.search(self._tokens.no_value, result or "")
        return found[0] if found else None

    def successors(self, line: int, missing: str = "") -> set[int]:
        """Return the draft's lines that do the work of this one, apart from a `missing` name."""
        if line in self.kept:
            return {self.kept[line]}
        flow = {*self._tokens.exits, *self._tokens.branches}
        work = set(self._words([self.change.old.line(line)])) - flow - {missing.lower()}
        work = {word for word in work if not _CONSTANT.fullmatch(word)}
        successors = {
            number: shared
            for number, text in self.added.items()
            if number not in self.refusals
            and ((shared := work.intersection(self._words([text]))) or not work)
        }
        if not successors or len(set().union(*successors.values())) < len(work) * _SHARE_KEPT:
            return set()
        # A guard in front of the work names the same things, so only the likest lines count.
        old = self.change.old.line(line).strip()
        likeness = {
            number: len(shared) + SequenceMatcher(None, old, self.added[number].strip()).ratio()
            for number, shared in successors.items()
        }
        return {n for n, it in likeness.items() if it > max(likeness.values()) - _AS_LIKE}

    @cached_property
    def refusals(self) -> set[int]:
        """New lines of the draft that raise, or give a constant or an error for an answer."""
        constant = {n for n, text in self.added.items() if _GIVES_CONSTANT.search(self._code(text))}
        lines = constant | {fact.line for fact in self.change.new.facts("refusal")}
        before = [text.strip() for text in self.removed.values()]
        return {
            line
            for line in lines & self.added.keys()
            if not get_close_matches(self.added[line].strip(), before, n=1, cutoff=0.8)
        }

    @cached_property
    def exits(self) -> set[int]:
        """Lines of the draft that give existing code a new way out."""
        refusals = self.refusals & self._in_old_code.keys() if self._tokens.exits else set()
        return refusals | self._gaining(self._tokens.exits)

    @cached_property
    def branches(self) -> set[int]:
        """Lines of the draft that give existing code a new condition."""
        return self._gaining(self._tokens.branches)

    def new_branch(self) -> int | None:
        """Return a line that gives existing code a new condition or way out, if there is one."""
        return min(self.exits | self.branches, default=None)

    @cached_property
    def _in_old_code(self) -> dict[int, str]:
        """The added lines, less those of new functions. What was unreadable only seems new."""
        new = self.change.added if self.change.old.parses else []
        fresh = {line for it in new if it.kind != "value" for line in it.lines}
        return {n: text for n, text in self.added.items() if n not in fresh}

    def _gaining(self, keywords: Iterable[str]) -> set[int]:
        """The added lines with one of these words, if the draft has it more often."""
        before, after = self._words(self.removed.values()), self._words(self._in_old_code.values())
        if not self.change.old.parses:  # A broken quote can make code look like a string.
            removed = "\n".join(self.removed.values()).lower()
            before = Counter(re.findall(self._tokens.word, removed))
        perhaps_misspelt = list(before - after)
        gained = {
            word
            for word in keywords
            if after[word] > before[word]
            and not get_close_matches(word, perhaps_misspelt, n=1, cutoff=0.75)
        }
        return {n for n, text in self._in_old_code.items() if gained & self._words([text]).keys()}

    def lost_word(self) -> str | None:
        """Return a word of code that the fix of a syntax error drops, for nothing in its place."""
        old = self.change.old
        if old.parses or not self._tokens.exits:
            return None
        # Prose and markers, which may well go, start otherwise. Quotes may have been broken.
        code = [text for text in self.removed.values() if re.match(r"\s+[\w(]", text)]
        uncommented = (it for it in self.added.values() if not it.lstrip().startswith(("#", ";")))
        before, after = (
            set(re.findall(self._tokens.word, "\n".join(lines).lower()))
            for lines in (self.removed.values(), uncommented)
        )
        flow = {*self._tokens.exits, *self._tokens.branches, "not"}
        known = flow.union(self._words(map(old.line, self.kept)))
        lost = known.intersection(self._words(code)) - after
        return min(lost, default=None) if after <= before else None

    def put_off(self, line: str) -> bool:
        """Whether this line has only moved into a function, where loading does not run it."""
        moved = (n for n, text in self.added.items() if line and text.strip() == line.strip())
        return any(map(self.in_function, moved))

    def in_function(self, line: int) -> bool:
        """Whether a function holds this line of the draft."""
        definitions = self.change.new.outline.definitions
        return any(it.kind == "function" and it.holds(line) for it in definitions)

    def in_old_function(self, line: int) -> bool:
        """Whether the body of a function holds this line of the original."""
        return line in self._old_bodies

    @cached_property
    def _old_bodies(self) -> set[int]:
        old = self.change.old
        steps = old.format.steps(old.file, old.text)
        inner = (it for it in steps if it.scope and it.kind not in ("function", "parameter"))
        return {it.lines[0] for it in inner}

    def supplies(self, name: str, line: int) -> bool:
        """Whether the draft defines a name that `line` missed, or puts another in its place."""
        name, successors = name.lower(), self.successors(line, name)
        words = self._words(map(self.change.new.line, successors))
        if self.change.gained("stub") or not successors:
            return False
        gained = words - self._words([self.change.old.line(line)])
        if _CONSTANT.fullmatch(name) or any(not _CONSTANT.fullmatch(word) for word in gained):
            return True
        others = (self._words([text]) for n, text in self.added.items() if n not in successors)
        return name in words and any(name in it and _computes(it, name) for it in others)

    @property
    def nulls_missing(self) -> bool:
        """Whether some file of the draft binds the `missing` name to nothing."""
        return bool(self.missing) and any(it.nulls(self.missing) for it in self.each)

    def nulls(self, name: str) -> bool:
        """Whether the draft binds this name to nothing, or to a function that gives nothing."""
        binding = rf"(?i)(?<![\w.-]){re.escape(name)}(?:{_SET_TO_NOTHING})"
        return any(re.search(binding, self._code(text)) for text in self.added.values())

    def _code(self, text: str) -> str:
        return re.sub(self._tokens.inert, "", text)

    def _words(self, lines: Iterable[str]) -> Counter[str]:
        code = "\n".join(map(self._code, lines)).lower()
        return Counter(re.findall(self._tokens.word, code))


def _computes(words: Collection[str], name: str) -> bool:
    """A line that only declares a name, or sets it to a constant, makes up its value."""
    if next(iter(words)) in _ONLY_DECLARING:
        return False
    return any(it != name and it not in _DECLARING and not _CONSTANT.fullmatch(it) for it in words)
