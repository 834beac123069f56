"""The rule on a skill's prompt: refusals are mended there alone, and a person reads the change."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from selffix.formats.lisp.org import code_of
from selffix.gate.change import Change, Objection
from selffix.records.verdicts import Subject

_PROMPT_KEYS = (":neuro", ":probabilistic")
_DEFINERS = ("defun", "defmacro", "defvar", "defparameter", "defconstant")
_TOKEN = re.compile(
    r""";[^\n]*|\#\|.*?\|\#|("(?:[^"\\]|\\.)*+"|\#\\.\w*)|(\#?'|[()`,]|[^\s()'`,";]+)""", re.DOTALL
)


class _Form(NamedTuple):
    tokens: tuple[str, ...]
    """Without comments; all but strings and characters are in lower case."""

    @property
    def head(self) -> str:
        return "".join(self.tokens[1:2]).rpartition(":")[2]

    @property
    def name(self) -> str:
        return "".join(self.tokens[2:3]) if self.head in _DEFINERS else ""


@dataclass(frozen=True)
class Prompting:
    """A skill that has a model propose its actions, taken apart."""

    given: tuple[str, ...]
    """What `defskill` is given as the prompt function."""
    forms: tuple[_Form, ...]
    """The top-level forms, without that."""

    @cached_property
    def helpers(self) -> set[str]:
        """The definitions that only the prompt uses."""
        used = self._reach(self.given)
        others = (token for form in self.forms if form.name not in used for token in form.tokens)
        return used - self._reach(others)

    @property
    def wording(self) -> list[str]:
        own = (token for form in self.forms if form.name in self.helpers for token in form.tokens)
        return [token for token in (*self.given, *own) if token.startswith('"')]

    def _reach(self, tokens: Iterable[str]) -> set[str]:
        found: set[str] = set()
        waiting = set(tokens)
        while new := [form for form in self.forms if form.name and form.name in waiting - found]:
            found |= {form.name for form in new}
            waiting = {token for form in new for token in form.tokens}
        return found


def prompting_to_refine(subject: Subject) -> Prompting | None:
    """The original, if the failure lies in what its model proposes and not in its code."""
    proposed = subject.incident and subject.incident.kind in ("rejection", "bad-output")
    return _prompting(subject.file, subject.original) if proposed else None


def _prompting(file: str, text: str) -> Prompting | None:
    """None for a file that has no `defskill`."""
    forms, given = list(_forms(code_of(file, text))), list[str]()
    skills = [index for index, form in enumerate(forms) if form.head == "defskill"]
    for index in skills:
        tokens = forms[index].tokens
        start, end = _prompt_span(tokens)
        given += tokens[start:end]
        forms[index] = _Form(tokens[:start] + tokens[end:])
    return Prompting(tuple(given), tuple(forms)) if skills else None


def prompt_only(change: Change) -> Iterator[Objection]:
    old, new = (_prompting(it.file, it.text) for it in (change.old, change.new))
    if old is None:
        return
    refining = prompting_to_refine(change.subject) is not None
    if refining and (beyond := _beyond_the_prompt(old, new or Prompting((), ()))):
        what = f"`{beyond.name or beyond.head}`"
        yield Objection(f"only the prompt may change for this failure, and {what} is no part of it")
    elif refining or (new and change.old.parses and old.wording != new.wording):
        message = "the draft changes a prompt, and only the host's model can show the effect"
        yield Objection(message, doubtful=True)


def _beyond_the_prompt(old: Prompting, new: Prompting) -> _Form | None:
    free = old.helpers | (new.helpers - {form.name for form in old.forms})
    before, after = ([form for form in it.forms if form.name not in free] for it in (old, new))
    known = {form.tokens for form in before}
    for was, now in zip_longest(before, after):
        if not (was and now) or was.tokens != now.tokens:
            return now if now and (not was or now.tokens not in known) else was
    return None


def _forms(code: str) -> Iterator[_Form]:
    tokens, depth = list[str](), 0
    for found in _TOKEN.finditer(code):
        if token := found[1] or (found[2] or "").lower():
            tokens.append(token)
            depth += _nesting(token)
            if depth <= 0:
                yield _Form(tuple(tokens))
                tokens, depth = [], 0


def _prompt_span(tokens: tuple[str, ...]) -> tuple[int, int]:
    """Of the value after the prompt key; empty if there is none, or it is NIL."""
    depth, start = 0, 0
    for index, token in enumerate(tokens):
        depth += _nesting(token)
        if depth == 1 and start and token not in ("'", "#'"):
            return (0, 0) if token == "nil" else (start, index + 1)
        if depth == 1 and token in _PROMPT_KEYS:
            start = index + 1
    return 0, 0


def _nesting(token: str) -> int:
    return {"(": 1, ")": -1}.get(token, 0)
