"""The rule on a skill's prompt: refusals are mended there alone, and a person reads the change."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import zip_longest

from selffix.formats.lisp.defskill import ROLES, options, registrations
from selffix.formats.lisp.forms import Form
from selffix.formats.lisp.org import code_of
from selffix.formats.lisp.reader import read_all
from selffix.gate.change import Change, Objection
from selffix.records.verdicts import Subject

_DEFINERS = ("defun", "defmacro", "defvar", "defparameter", "defconstant")


class Prompting:
    """Which of a Lisp skill's forms make its prompt. Code that does not read has none."""

    def __init__(self, file: str, text: str) -> None:
        self.forms = read_all(code_of(file, text)) or []
        self.given = [
            value
            for skill in registrations(self.forms)
            for key, value in options(skill)
            if ROLES.get(key.text) == "prompt" and not value.is_nil
        ]

    @cached_property
    def helpers(self) -> set[str]:
        """The definitions that only the prompt uses."""
        used = self._reach(part for value in self.given for part in value.walk())
        others = (form for form in self.forms if _defined(form) not in used)
        return used - self._reach(part for form in others for part in self._outside(form))

    @property
    def wording(self) -> list[str]:
        own = [*self.given, *(form for form in self.forms if _defined(form) in self.helpers)]
        return [part.text for form in own for part in form.walk() if part.kind == "string"]

    def rest(self, free: set[str]) -> list[tuple[str, list[tuple[str, int]]]]:
        """The name and the shape of each other form."""
        return [
            (_defined(form) or form.head, [(it.text, len(it.items)) for it in self._outside(form)])
            for form in self.forms
            if _defined(form) not in free
        ]

    def _outside(self, form: Form) -> Iterator[Form]:
        """Its parts, less what `defskill` is given as the prompt function."""
        return (
            part
            for part in form.walk()
            if not any(value.start <= part.start < value.end for value in self.given)
        )

    def _reach(self, parts: Iterable[Form]) -> set[str]:
        found, waiting = set[str](), {part.name for part in parts} - {""}
        while new := [form for form in self.forms if _defined(form) in waiting]:
            found |= set(map(_defined, new))
            waiting = {part.name for form in new for part in form.walk()} - {"", *found}
        return found


def prompting_to_refine(subject: Subject) -> Prompting | None:
    """The original, if the failure lies in what its model proposes and not in its code."""
    proposed = subject.incident and subject.incident.kind in ("rejection", "bad-output")
    return Prompting(subject.file, subject.original) if proposed and _registers(subject) else None


def prompt_only(change: Change) -> Iterator[Objection]:
    if not _registers(change.subject):
        return
    old, new = (Prompting(version.file, version.text) for version in (change.old, change.new))
    refining = prompting_to_refine(change.subject) is not None
    if refining and (other := _beyond_the_prompt(old, new)) is not None:
        yield Objection(f"only the prompt may change for this failure; `{other}` is no part of it")
    elif refining or (change.old.parses and old.given and old.wording != new.wording):
        message = "the draft changes a prompt, and only the host's model can show the effect"
        yield Objection(message, doubtful=True)


def _beyond_the_prompt(old: Prompting, new: Prompting) -> str | None:
    free = old.helpers | (new.helpers - set(map(_defined, old.forms)))
    before = old.rest(free)
    for was, now in zip_longest(before, new.rest(free)):
        if was != now:
            return str((now if now and (not was or now not in before) else was)[0])
    return None


def _registers(subject: Subject) -> bool:
    """By its text, as the original may not read."""
    return bool(re.search(r"\((?:[\w-]+::?)?defskill\s", subject.original, re.IGNORECASE))


def _defined(form: Form) -> str:
    return form.items[1].name if form.head in _DEFINERS and len(form.items) > 1 else ""
