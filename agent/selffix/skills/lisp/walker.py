"""Tell the forms that are evaluated from bindings, clauses and data."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from selffix.core.regexes import regex
from selffix.skills.lisp.reader import Form
from selffix.skills.lisp.standard import VALUE_DEFINERS, operators

# How many arguments come before the code.
_BODY_AFTER = {
    **dict.fromkeys(("defun", "defmacro"), 2),
    **dict.fromkeys(("lambda", "eval-when", "block", "return-from", "the", "defskill"), 1),
    **dict.fromkeys(VALUE_DEFINERS, 1),
    **dict.fromkeys(("multiple-value-bind", "destructuring-bind"), 1),
}
_ALL_CODE = regex(
    r"if|when|unless|and|or|prog[n12]|set[fq]|push(?:new)?|pop|incf|decf|return|catch|throw"
    r"|unwind-protect|ignore-errors|locally|multiple-value-list|remf|time"
)
_ONE_BINDING = regex(r"dolist|dotimes|with-open-file|with-(?:output-to|input-from)-string")
_MAY_BE_A_MACRO = regex(r"def.*|do(?:-.*)?|with.*|.*(?:let\*?|bind|case|match|test)|iter.*")
CASES = ("case", "ecase", "typecase", "etypecase", "handler-case")


def calls(form: Form, macros: frozenset[str] = frozenset()) -> Iterator[Form]:
    """The lists that are surely evaluated, `form` first. `macros` are those defined nearby."""
    waiting = [form]
    while waiting:
        form = waiting.pop()
        if form.kind == "list" and form.items:
            yield form
            waiting += reversed(_code_in(form, macros))
        elif form.text == "#'" and form.items[0].head == "lambda":
            waiting += form.items


def body_of(form: Form) -> Sequence[Form]:
    """Return the forms that run in turn, for the common operators that have such."""
    after = {"defun": 3, "defmacro": 3, "progn": 1}.get(form.head)
    if form.head in ("lambda", "let", "let*", "when", "unless", "dolist", "flet", "labels"):
        after = 2
    return form.items[after:] if after else ()


def _code_in(form: Form, macros: frozenset[str]) -> Sequence[Form]:
    head, rest = form.head, form.items[1:]
    if head in macros or not rest:
        return ()
    if operators().get(head) or _ALL_CODE.fullmatch(head):
        return rest
    if head == "defskill":
        return [it for key, it in pairwise(rest) if key.text != ":dependencies"]
    if head in _BODY_AFTER:
        return rest[_BODY_AFTER[head] :]
    return _code_among_clauses(head, rest)


def _code_among_clauses(head: str, rest: Sequence[Form]) -> Sequence[Form]:
    if head in ("let", "let*", "flet", "labels"):
        return [*_tails(rest[0].items, 1 if head.startswith("let") else 2), *rest[1:]]
    if head == "cond":
        return _tails(rest, 0)
    if head in CASES:
        return [rest[0], *_tails(rest[1:], 2 if head == "handler-case" else 1)]
    if _ONE_BINDING.fullmatch(head):
        return [*_tails(rest[:1], 1), *rest[1:]]
    if head == "loop":
        binds = ("for", "as", "with", "and", "of-type")
        return [it for word, it in pairwise(rest) if word.name.lstrip(":") not in binds]
    opaque = not head or head in operators() or _MAY_BE_A_MACRO.fullmatch(head)
    return [it for it in rest if it.head == "lambda"] if opaque else rest


def _tails(clauses: Sequence[Form], skip: int) -> list[Form]:
    return [it for clause in clauses if clause.kind == "list" for it in clause.items[skip:]]
