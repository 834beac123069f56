"""The outline of a Lisp skill.

`(defskill :skill-x ...)` is the class `:skill-x`, and its functions are the members
`:skill-x.trigger`, `.prompt`, `.gate` and `.augment` in either generation of keys. A member spans
its code: the lambda, or the `defun` that `#'name` refers to. Its key counts as its decorator.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selffix.core.regexes import regex
from selffix.core.text import BOM
from selffix.skills.lisp import defskill, org, skills
from selffix.skills.lisp.markers import without_prose
from selffix.skills.lisp.reader import Form, digest
from selffix.skills.lisp.recovery import WRAPPERS, Piece, pieces
from selffix.skills.lisp.standard import FUNCTION_DEFINERS, VALUE_DEFINERS
from selffix.skills.lisp.walker import body_of
from selffix.skills.outline import Decorator, Definition, Outline, Parameter, Signature, Statement

_HEADER = regex(r"\((?:[\w.-]+::?)?(def[a-z]+)\s+([^\s()\"\\]+)", re.I)
_GENERATED = regex(r"(?im)^[;#].*(?:@generated|\b(?:generated|tangled)\b.*\bdo not edit\b)")


class TopLevelForm(NamedTuple):
    """A top-level form and its block. It is not `sound` if it was recovered from broken code."""

    form: Form
    block: org.SourceBlock
    sound: bool = True
    """If not, the form is only the operator and the name that a broken one starts with."""

    @property
    def name(self) -> str | None:
        """What the form defines."""
        if self.form.head == "defskill":
            return f":{defskill.registered_name(self.form)}"
        if self.form.head in (*FUNCTION_DEFINERS, *VALUE_DEFINERS) and len(self.form.items) > 1:
            return self.form.items[1].name or None
        return None

    def lines(self, first: Form, last: Form) -> tuple[int, int]:
        """Return the file's lines on which `first` starts and `last` ends."""
        return self.block.line_at(first.start), self.block.line_at(last.end - 1)


def outline(file: str, text: str) -> Outline:
    """Return the outline of a Lisp file."""
    forms = top_level(file, text)
    named = {name: placed for placed in forms if (name := placed.name)}
    symbols = (it.name for placed in forms for it in placed.form.walk())
    return Outline(
        identity=tuple(name[1:] for name in named if name.startswith(":") and name[1:]),
        definitions=tuple(it for placed in forms for it in _definitions(placed, named)),
        generated=bool(_GENERATED.search(text.removeprefix(BOM)[:500])),
        digest=digest((placed.form for placed in forms), *_what_the_loader_heeds(file, text)),
        statements=tuple(it for placed in forms if placed.sound for it in _statements(placed)),
        members_used=frozenset(filter(None, symbols)),
    )


def top_level(file: str, text: str) -> list[TopLevelForm]:
    """Return the top-level forms of all blocks that the host loads."""
    return [
        placed
        for block in org.blocks(file, text)
        for piece in pieces(without_prose(block))
        for placed in (_unwrapped(piece.form, block) if piece.form else _recovered(piece, block))
    ]


def _unwrapped(form: Form, block: org.SourceBlock) -> Iterator[TopLevelForm]:
    yield TopLevelForm(form, block)
    if WRAPPERS.fullmatch(form.head):
        for inner in form.items:
            if inner.head.startswith("def") or WRAPPERS.fullmatch(inner.head):
                yield from _unwrapped(inner, block)


def _recovered(piece: Piece, block: org.SourceBlock) -> Iterator[TopLevelForm]:
    if header := _HEADER.match(block.code, piece.start):
        end = len(block.code[: piece.end].rstrip())
        items = [Form("symbol", *header.span(n), header[n].lower()) for n in (1, 2)]
        yield TopLevelForm(Form("list", piece.start, end, items=items), block, sound=False)


def _what_the_loader_heeds(file: str, text: str) -> list[str]:
    markers = [(*it.opening.split()[:1], it.tangle, it.closing) for it in org.blocks(file, text)]
    order = (sorted(skills.dependencies(text)), skills.ends_in_dependencies(text))
    return [repr(markers), repr(order)]


def _definitions(placed: TopLevelForm, named: dict[str, TopLevelForm]) -> Iterator[Definition]:
    if not (name := placed.name):
        return
    form = placed.form
    first, last = placed.lines(form, form)
    function, registers = form.head in FUNCTION_DEFINERS, form.head == "defskill"
    public = not name.startswith("%")
    yield Definition(
        name=name,
        kind="class" if registers else "function" if function else "value",
        first_line=first,
        last_line=last,
        entry_point=registers or (function and public),
        public=public,
        signature=_signature(form.items[2]) if function and len(form.items) > 2 else None,
        always_returns=function,
        gives_result=function,
    )
    for key, value in defskill.options(form) if registers else ():
        if key.text in defskill.ROLES and not value.is_nil:
            yield _member(placed, key, value, named)


def _member(
    skill: TopLevelForm, key: Form, value: Form, named: dict[str, TopLevelForm]
) -> Definition:
    role = defskill.ROLES[key.text]
    code = value.items[-1] if value.kind == "prefix" or value.head == "function" else value
    target = named.get(code.name)
    first, last = target.lines(target.form, target.form) if target else skill.lines(key, value)
    inline = code.head == "lambda" and len(code.items) > 1
    line = skill.block.line_at(key.start)
    return Definition(
        name=f"{skill.name}.{role}",
        kind="function" if inline else "value",
        first_line=first,
        last_line=last,
        public=role != "augment",  # Only the latest host takes it.
        signature=_signature(code.items[1]) if inline else None,
        decorators=(Decorator(name=role, arguments="", line=line),),
        always_returns=inline,
        gives_result=inline,
    )


def _signature(parameters: Form) -> Signature:
    found: list[Parameter] = []
    section = ""
    for item in parameters.items:
        name = next((it.name for it in item.walk() if it.name), "").lstrip(":")
        if name.startswith("&"):
            section = name
        elif section in ("", "&optional", "&key"):
            keyed = section == "&key"
            position = None if keyed else len(found)
            found.append(
                Parameter(name=name, position=position, by_name=keyed, required=not section)
            )
    marks = {item.name for item in parameters.items}
    return Signature(
        parameters=tuple(found),
        more_positional=bool(marks & {"&rest", "&body"}),
        more_named="&allow-other-keys" in marks,
    )


def _statements(placed: TopLevelForm) -> Iterator[Statement]:
    form = placed.form
    steps: Sequence[Sequence[Form]] = [[form]]
    if form.head == "defskill":
        # Without its key, so that a change of generation loses nothing.
        steps = [[form.items[0], value] for _, value in defskill.options(form)] or steps
    elif form.head in FUNCTION_DEFINERS:
        steps = [[step] for step in body_of(form)] or steps
    for step in steps:
        yield Statement(line=placed.block.line_at(step[-1].start), digest=digest(step))
