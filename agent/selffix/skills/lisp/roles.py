"""Tell which of a Lisp skill's forms make its prompt, and which its gate."""

import re
from collections.abc import Iterable, Iterator

from selffix.core.regexes import regex
from selffix.skills.closure import closure
from selffix.skills.lisp.defskill import ROLES, options, registrations
from selffix.skills.lisp.outliner import TopLevelForm
from selffix.skills.lisp.reader import STRING, Form
from selffix.skills.outline import Fact, Kind

_TOKEN = regex(rf"{STRING}|;[^\n]*|#\|.*?\|#|#\\.|[()]|[^\s()\";]+", re.S)


def roles(forms: list[TopLevelForm]) -> Iterator[Fact]:
    """Yield the facts that say which code serves the prompt, the gate, or anything else."""
    prompts, gates = _given(forms, "prompt"), _given(forms, "gate")
    prompting = _reach(forms, (name for it in prompts for name in _names(it)))
    others = (it for it in forms if it.name not in prompting)
    prompting -= _reach(forms, (name for it in others for name in _names(it, prompts)))
    gating = _reach(forms, (name for it in gates for name in _names(it)))
    yield from (_fact("prompt", it, ":prompt") for it in prompts)
    yield from (_fact("gate", it, ":gate") for it in gates)
    for placed in forms:
        name = placed.form.head if (placed.name or ":").startswith(":") else placed.name or ""
        yield _fact("prompt" if name in prompting else "part", placed, name, prompts)
        if name in gating:
            yield _fact("gate", placed, name)
        if any(registrations([placed.form])):
            yield _fact("registration", placed, name)


def _given(forms: list[TopLevelForm], role: str) -> list[TopLevelForm]:
    return [
        TopLevelForm(value, placed.block)
        for placed in forms
        for skill in registrations([placed.form])
        for key, value in options(skill)
        if ROLES.get(key.text) == role and not value.is_nil
    ]


def _reach(forms: list[TopLevelForm], names: Iterable[str]) -> set[str]:
    named = {name: it for it in forms if (name := it.name)}
    return closure(named.keys() & names, lambda name: named.keys() & _names(named[name]))


def _names(placed: TopLevelForm, less: Iterable[TopLevelForm] = ()) -> list[str]:
    symbols = (token.removeprefix("#").lstrip("'`,@") for token in _tokens(placed, less))
    return [symbol.rpartition(":")[2] for symbol in symbols if not symbol.startswith('"')]


def _fact(kind: Kind, placed: TopLevelForm, name: str, less: Iterable[TopLevelForm] = ()) -> Fact:
    first, last = placed.lines(placed.form, placed.form)
    return Fact(kind, first, name, " ".join(_tokens(placed, less)), last_line=last)


def _tokens(placed: TopLevelForm, less: Iterable[TopLevelForm]) -> list[str]:
    """From the text, as a form that does not read has no items."""
    omitted: list[Form] = [it.form for it in less if it.block == placed.block]
    return [
        _plain(token[0])
        for token in _TOKEN.finditer(placed.block.code, placed.form.start, placed.form.end)
        if not token[0].startswith((";", "#|"))
        and not any(form.start <= token.start() < form.end for form in omitted)
    ]


def _plain(token: str) -> str:
    """A package that is named twice is a slip of syntax, and names the same symbol."""
    if token.startswith('"'):
        return token.replace("\r\n", "\n")
    return re.sub(r"(?<![\w.-])([\w.-]+:)\1+", r"\1", token.lower())
