"""Find forms that read, but that the compiler would object to."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from selffix.skills.lisp.reader import Form
from selffix.skills.lisp.standard import arity_of, operators
from selffix.skills.lisp.walker import CASES, body_of


class Flaw(NamedTuple):
    """A malformed form, and what is wrong with it."""

    form: Form
    code: str
    message: str


def flaws_of(call: Form) -> Iterator[Flaw]:
    """Yield the flaws of one evaluated list, not of those within it."""
    head, rest = call.head, call.items[1:]
    if escaped := next((it for it in rest if it.kind == "symbol" and '\\"' in it.text), None):
        yield Flaw(escaped, "quote", "a stray backslash makes this quote part of a symbol")
    elif not head:
        if call.items[0].head != "lambda":
            yield Flaw(call, "malformed", "this list is called, but starts with no function")
    elif (arity := arity_of(head)) and not arity.allows(rest) and _is_standard(call.items[0]):
        yield Flaw(call, "arguments", f"`{head}` cannot take these {len(rest)} arguments")
    elif not operators().get(head):
        yield from _malformed(call, head, rest)
        yield from _cut_string(call)


def _is_standard(symbol: Form) -> bool:
    return symbol.text.removeprefix("cl:") == symbol.name


def _malformed(call: Form, head: str, rest: Sequence[Form]) -> Iterator[Flaw]:
    if head in ("let", "let*"):
        yield from _bindings(call, rest)
    elif head in ("defun", "defmacro", "lambda"):
        parameters = rest[head != "lambda" :][:1]
        if not parameters or not _is_lambda_list(parameters[0], nests=head == "defmacro"):
            yield Flaw(call, "malformed", f"this `{head}` has no proper list of parameters")
    elif head in ("setf", "setq") and len(rest) % 2:
        yield Flaw(call, "malformed", f"`{head}` needs a value for each place")
    elif head == "cond" or head in CASES:
        for clause in rest[head != "cond" :]:
            if clause.kind != "list" or not clause.items:
                yield Flaw(clause, "malformed", f"a clause of `{head}` must be a list")
    elif head in ("dolist", "dotimes") and not (rest and len(rest[0].items) in (2, 3)):
        yield Flaw(call, "malformed", f"`{head}` must start with `(variable form)`")


def _bindings(call: Form, rest: Sequence[Form]) -> Iterator[Flaw]:
    if not rest or not _is_list(rest[0]):
        yield Flaw(call, "malformed", "`let` must start with a list of bindings")
        return
    for binding in rest[0].items:
        parts = binding.items if binding.kind == "list" else [binding]
        if len(parts) not in (1, 2) or not _is_variable(parts[0]):
            yield Flaw(binding, "malformed", "a `let` binding must be `(variable value)`")


def _is_list(form: Form) -> bool:
    return form.kind == "list" or form.is_nil


def _is_variable(form: Form) -> bool:
    return form.kind == "symbol" and not form.is_keyword and form.name not in ("t", "nil")


def _is_lambda_list(form: Form, nests: bool) -> bool:
    for item in () if nests else form.items:
        if item.name.startswith("&"):
            break
        if not _is_variable(item):
            return False
    return _is_list(form)


def _cut_string(call: Form) -> Iterator[Flaw]:
    """Two unescaped quotes pair up, which leaves the word between them as a variable."""
    body = body_of(call)
    for place, (string, word) in enumerate(pairwise(body)):
        glued = string.kind == "string" and string.end == word.start
        if glued and any(later.kind == "string" for later in body[place + 1 :]):
            yield Flaw(word, "quote", 'a quote inside this string must be written `\\"`')
            return
