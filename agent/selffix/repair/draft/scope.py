"""Choose how much of a file a model sees and rewrites, and turn its reply into the whole file."""

from contextlib import suppress
from dataclasses import dataclass

from selffix.core.errors import RefusedError
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Case
from selffix.core.text import ending_like, saved_like, with_unix_endings
from selffix.hosts.hooks.org_agent_messages import created_skill
from selffix.repair.draft.reply import answer_in, check_fit_to_save, code_blocks, likeness
from selffix.repair.gate.capability_rules import prompting_to_refine
from selffix.skills.outline import Definition
from selffix.skills.registry import format_in

_LINES_AROUND = 60


@dataclass(frozen=True)
class Scope:
    """The part of the file that a model is asked to rewrite: all of it, or one function."""

    case: Case
    definition: Definition | None = None
    """None for the whole file."""
    lean: bool = False
    """With little besides the code, for a small context or budget."""
    lines: range | None = None
    """All that is shown, for a model that can read the rest with tools."""

    @property
    def source(self) -> str:
        return with_unix_endings(self.case.original)

    @property
    def code(self) -> str:
        if self.lines:
            return "\n".join(self.source.split("\n")[self.lines.start - 1 : self.lines.stop - 1])
        return _text_of(self.definition, self.source) if self.definition else self.source

    def around_the_failure(self, most_chars: int) -> "Scope":
        """Return this scope, or if it is longer, only the lines around the one that failed."""
        if len(self.code) <= most_chars:
            return self
        line = self.case.incident.line or 1
        return Scope(self.case, lines=range(max(line - _LINES_AROUND, 1), line + _LINES_AROUND))

    @property
    def outline(self) -> str:
        """The file with only the first line of each function."""
        lines = dict(enumerate(self.source.split("\n"), 1))
        for function in _functions(self.case):
            body = range(function.first_line, function.last_line + 1)
            name = function.short_name
            heading = next((number for number in body if name in lines.get(number, "")), None)
            for number in set(body) - {heading}:
                lines.pop(number, None)
        return "\n".join(filter(str.strip, lines.values()))

    def file_from(self, reply: str, masker: Masker) -> str:
        """Return the file that the reply gives. Raises RefusedError with a reason for the model."""
        check_fit_to_save(reply)
        answer = answer_in(reply, self.source)
        content = created_skill(answer, self.case.file)
        text = self._fenced(masker.restore(answer)) if content is None else masker.restore(content)
        masker.check(text, self.source)
        return saved_like(ending_like(text, self.source), self.case.original)

    def is_snippet(self, text: str) -> bool:
        """Whether a text is plainly no version of the file: a small part, or other code."""
        file, outline = self.case.file, format_in(self.case).outline
        old, new = (
            {it.name for it in outline(file, code).definitions}
            for code in (self.source, with_unix_endings(text))
        )
        return len(text) < len(self.source) / 2 or bool(old and new and old.isdisjoint(new))

    def _fenced(self, answer: str) -> str:
        blocks = code_blocks(answer, self.source)
        text = max(blocks, key=lambda block: likeness(block, self.source))
        if self.definition and likeness(text, self.code) > likeness(text, self.source):
            return self._spliced(self.definition.name, blocks)
        # Asked for the whole file, a small model often gives only the function that it mended.
        if not self.definition and self.is_snippet(text) and (it := _failing_function(self.case)):
            with suppress(RefusedError):
                return Scope(self.case, it)._spliced(it.name, blocks)
        return text

    def _spliced(self, name: str, blocks: list[str]) -> str:
        def promise(block: str) -> tuple[bool, float]:
            return block.split() != self.code.split(), likeness(block, self.code)

        for block in sorted(blocks, key=promise, reverse=True):
            if spliced := format_in(self.case).splice(self.source, name, block):
                return spliced
        raise RefusedError("no-definition", f"the reply did not hold a valid `{name}`")


def scopes_of(case: Case) -> list[Scope]:
    """Return the scopes to try, largest first. Refining a prompt always takes the whole file."""
    if not prompting_to_refine(case) and (definition := _failing_function(case)):
        return [Scope(case), Scope(case, definition), Scope(case, definition, lean=True)]
    return [Scope(case), Scope(case, lean=True)]


def _failing_function(case: Case) -> Definition | None:
    """Only one that can be replaced alone, and is small enough to be told from the whole file."""
    source, incident = with_unix_endings(case.original), case.incident

    def clues(function: Definition) -> tuple[bool, bool]:
        named = incident.function in (function.name, function.short_name)
        return named, function.holds(incident.line or 0)

    function = max(_functions(case), key=clues, default=None)
    if function is None or not any(clues(function)):
        return None
    code = _text_of(function, source)
    spliced = format_in(case).splice(source, function.name, code)
    return function if spliced and len(code) <= 0.7 * len(source) else None


def _functions(case: Case) -> list[Definition]:
    outline = format_in(case).outline(case.file, with_unix_endings(case.original))
    return [definition for definition in outline.definitions if definition.kind == "function"]


def _text_of(definition: Definition, source: str) -> str:
    return "\n".join(source.split("\n")[definition.span]) + "\n"
