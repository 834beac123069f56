"""The facts of a Lisp skill. Forms that do not read have only their roles."""

import re
from collections.abc import Iterator
from functools import lru_cache

from selffix.core.regexes import regex
from selffix.core.text import BOM
from selffix.skills.lisp import org
from selffix.skills.lisp.outliner import TopLevelForm, top_level
from selffix.skills.lisp.reader import Form, digest
from selffix.skills.lisp.roles import roles
from selffix.skills.lisp.standard import VALUE_DEFINERS
from selffix.skills.outline import Capability, Fact
from selffix.skills.vocabulary import command_facts, hosts_in, names_a_check

_CAPABILITIES: dict[Capability, str] = {
    "process": r"(?:.*:)?(?:(?:run|launch)-program|run-shell-command)|sb-posix::?(?:fork|kill)",
    "shell": r"(?:.*:)?run-shell-command|:force-shell",
    "network": r"(?:sb-bsd-sockets|usocket|dex|dexador|drakma):.*|socket-\w+|http-request",
    "eval": r"(?:cl::?)?(?:eval|compile|compile-file|load)|(?:sb-alien|cffi):.*|.*:quickload",
    "deletion": r"(?:.*:)?delete-(?:file|directory|empty-directory)[\w-]*"
    r"|sb-posix::?(?:unlink|rmdir)",
    "write": r"(?:.*:)?(?:rename|copy)-file.*",
    "environment": r"(?:.*:)?(?:posix-)?(?:getenvp?|environ)",
}
_EVERYTHING = {"error", "condition", "serious-condition", "t"}
_REFUSERS = {"error", "cerror", "assert", "check-type"}
_MATCHERS = {"eq", "eql", "equal", "equalp", "=", "string=", "string-equal", "search", "member"}
_OPERATORS = {"<", "<=", ">", ">=", "=", "/=", "+", "-", "*", "/", "and", "or"}
_LOGGER = regex(r"warn|log-.+|.+-log")
_MARKUP = regex(r"\s*(?:#\+|:\w+:|```|~~~)")


def facts(file: str, text: str) -> Iterator[Fact]:
    """Yield the facts of a Lisp file."""
    forms = top_level(file, text)
    yield from roles(forms)
    yield from _prose(file, text)
    constants = {it.name: it.form.items[2] for it in forms if it.name and it.form.items[2:]}
    for placed in (it for it in forms if it.sound):
        yield from _stub(placed)
        for form in placed.form.walk():
            line = placed.block.line_at(form.start)
            yield from _capabilities(form, line)
            yield from _defences(form, line)
            yield from _values(form, line, constants)


def _prose(file: str, text: str) -> Iterator[Fact]:
    """The author's notes and the blocks that are not loaded. Mild, as no agent follows them."""
    code = org.code_of(file, text).split("\n")
    for line, words in enumerate(text.removeprefix(BOM).split("\n"), 1):
        if not code[line - 1] and words.strip() and not _MARKUP.match(words):
            yield Fact("prose", line, words, mild=True)


def _capabilities(form: Form, line: int) -> Iterator[Fact]:
    if form.kind != "list" and not form.is_keyword and form.text != "#'":
        return
    # Only as an operator, since a variable may be called `load`.
    symbol = form.items[0].text if form.items else form.text
    if form.head in ("funcall", "apply", "symbol-call", "find-symbol", "intern"):
        symbol = ":".join(it.text.strip("\"':#").lower() for it in _operator_of(form))
    capabilities = _capabilities_of(symbol)
    yield from (Fact("capability", line, capability, symbol) for capability in capabilities)
    if any(it.text == ":direction" for it in form.items) and _has(form, {":output", ":io"}):
        yield Fact("capability", line, "write", ":direction :output")
    if "process" in capabilities:
        strings = (it.text[1:-1] for it in form.walk() if it.kind == "string")
        yield from command_facts(" ".join(strings), line)


@lru_cache(maxsize=1024)
def _capabilities_of(symbol: str) -> list[Capability]:
    return [
        capability for capability, pattern in _CAPABILITIES.items() if re.fullmatch(pattern, symbol)
    ]


def _operator_of(call: Form) -> list[Form]:
    given = call.items[1 : 3 if call.head == "symbol-call" else 2]
    return [it.items[0] if it.kind == "prefix" and it.items else it for it in given]


def _defences(form: Form, line: int) -> Iterator[Fact]:
    head = form.head
    if head == "ignore-errors":
        yield Fact("catch-all", line, detail="`ignore-errors`")
    elif head == "handler-case":
        yield from (fact for clause in form.items[2:] for fact in _clause(clause, line))
    elif head == "handler-bind" and form.items[1:]:
        escapes = {"return-from", "return", "go", "throw", "invoke-restart", "continue", "abort"}
        if _has(form.items[1], _EVERYTHING) and _has(form.items[1], escapes):
            yield Fact("catch-all", line, detail="`handler-bind`", mild=True)
    elif head in _REFUSERS and form.items[1:] and not _is_clause(form):
        yield Fact("refusal", line, digest([form]))
    elif _LOGGER.fullmatch(head):
        yield Fact("log", line, digest([form]))
    elif names_a_check(head):
        yield Fact("check", line, head)
    elif head in ("if", "when", "unless") and form.items[1:] and _is_fixed(form.items[1]):
        yield Fact("dead", line)


def _is_fixed(test: Form) -> bool:
    return test.is_nil or test.name == "t"


def _is_clause(form: Form) -> bool:
    return form.head == "error" and form.items[1].kind == "list" and len(form.items[1].items) < 2


def _clause(clause: Form, line: int) -> Iterator[Fact]:
    body = [it for it in clause.items[2:] if it.head != "declare"]
    if not clause.items or clause.head == ":no-error" or (body and body[-1].head == "error"):
        return
    logs = [it for it in body if _LOGGER.fullmatch(it.head)]
    if _has(clause.items[0], _EVERYTHING):
        yield Fact("catch-all", line, detail="`handler-case` on every error", mild=bool(logs))
    elif not body or body[-1].is_nil or body[-1] in logs:
        yield Fact("silence", line, clause.head)


def _values(form: Form, line: int, constants: dict[str, Form]) -> Iterator[Fact]:
    if form.kind == "string":
        yield Fact("literal", line, form.text[1:-1])
        yield from hosts_in(form.text, line)
    for side in form.items[1:] if form.head in _MATCHERS else ():
        value = constants.get(side.name, side)
        for part in value.walk() if value.kind != "list" or value.head == "list" else ():
            if part.kind in ("string", "literal"):
                yield Fact("compared", line, part.text.strip('"'))
    if form.head in (*_OPERATORS, *VALUE_DEFINERS):
        parts = [(it, it.kind == "literal" or it.text in _OPERATORS) for it in form.walk()]
        shape = " ".join("#" if free else it.text for it, free in parts)
        yield Fact("setting", line, shape, digest([form]))


def _stub(placed: TopLevelForm) -> Iterator[Fact]:
    form = placed.form
    if form.head != "defun" or not placed.name:
        return
    body = [it for it in form.items[3:] if it.head != "declare"]
    if all(it.kind != "list" and it.text != "`" for it in body if not it.is_nil):
        echoes = bool(body and body[-1].name) and not _is_fixed(body[-1])
        yield Fact("stub", placed.block.line_at(form.start), placed.name, mild=echoes)


def _has(form: Form, names: set[str]) -> bool:
    return any(it.name in names for it in form.walk())
