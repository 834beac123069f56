"""The facts of a script, which the gate compares between its versions."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from selffix.core.regexes import regex
from selffix.skills.javascript import handlers, outliner, powers, tree
from selffix.skills.javascript.tree import FUNCTIONS, Script, bare, callee, parts, string_of
from selffix.skills.outline import Fact
from selffix.skills.parse_trees import line_of, text_of
from selffix.skills.vocabulary import names_a_check

_EQUALITIES = ("===", "!==", "==", "!=")
_MATCHERS = (".includes", ".startsWith", ".endsWith")
_CONSTANTS = {"string", "number", "true", "false", "null", "undefined", "template_string"}
_EMPTY = {"array", "object"}
_LEAVING = {"return_statement", "throw_statement", "break_statement", "continue_statement"}
_TUNABLE = regex(r"\d[\w.]*|[<>]=?|[!=]==?|[-+*/%]|&&|\|\||true|false")


def facts(script: Script) -> Iterator[Fact]:
    """Yield the facts of a script."""
    yield from powers.facts(script)
    yield from handlers.facts(script)
    for node in script.nodes:
        yield from _of_call(node) if callee(node) else _of_other(node)
        if handlers.is_failing(node):
            yield from _refusal(node, script)
    for function in script.all(*FUNCTIONS):
        if (name := script.name_of(function)) and (mild := _is_stub(function)) is not None:
            yield Fact("stub", line_of(function), _full_name(function, name, script), mild=mild)
    for block in script.all("program", "statement_block"):
        yield from _unreachable(block)
    for line, code in enumerate(script.lines, 1):
        if (code := code.strip()) and not code.startswith(("//", "/*", "*")):
            yield Fact("setting", line, _TUNABLE.sub("#", code), code)


def _of_call(call: Node) -> Iterator[Fact]:
    name, line, given = callee(call), line_of(call), tree.arguments(call)
    # `console.log` is a script's answer, and no log.
    if re.fullmatch(r"(?:console|log(?:ger)?)\.(?:error|warn)|process\.stderr\.write", name):
        yield from (Fact("alarm", line, name), Fact("log", line, name))
    elif re.fullmatch(r"console\.(?:debug|trace)|log(?:ger)?\.(?:info|debug)", name):
        yield Fact("log", line, name)
    elif re.fullmatch(r"assert(?:\.\w+)?", name):
        yield Fact("refusal", line, "assert")
    elif name.endswith(_MATCHERS) and given and (text := string_of(given[0])) is not None:
        yield Fact("compared", line, text)
    elif name != "require" and names_a_check(last := name.rpartition(".")[2]):
        yield from () if last == "createRequire" else [Fact("check", line, last)]


def _of_other(node: Node) -> Iterator[Fact]:
    line, child = line_of(node), node.child_by_field_name
    match node.type:
        case "string":
            yield Fact("literal", line, text_of(node)[1:-1])
        case "binary_expression" if text_of(child("operator")) in _EQUALITIES:
            if parts(node)[0].type != "unary_expression":  # Not `typeof x`.
                yield from filter(None, map(_compared, parts(node)))
        case "switch_case":
            yield from filter(None, [_compared(parts(node)[0])])
        case "if_statement" | "ternary_expression" if _is_decided(parts(node)[0]):
            yield Fact("dead", line, text_of(parts(node)[0]))
        case "assignment_expression" if "".join(text_of(node).split()) == "process.exitCode=0":
            yield Fact("silence", line, "process.exitCode")
        case "throw_statement" if re.search(r"(?i)not (?:yet )?implemented", text_of(node)):
            yield Fact("unfinished", line, "not implemented")


def _compared(value: Node) -> Fact | None:
    text = text_of(value) if value.type == "number" else string_of(value)
    return None if text is None else Fact("compared", line_of(value), text)


def _is_decided(condition: Node) -> bool:
    test = bare(condition)
    is_logical = text_of(test.child_by_field_name("operator")) in ("&&", "||")
    return any(bare(it).type in _CONSTANTS for it in (parts(test) if is_logical else [test]))


def _refusal(node: Node, script: Script) -> Iterator[Fact]:
    thrown = parts(node)[0] if node.type == "throw_statement" and parts(node) else node
    name = callee(thrown) or ("throw" if thrown != node else "process.exit")
    yield Fact("refusal", line_of(node), name)
    guard = node
    for _ in range(3):  # Its statement, and that one's block.
        if (guard := script.parent(guard)).type == "if_statement":
            yield from _bounds(parts(guard)[0])
            return


def _bounds(condition: Node) -> Iterator[Fact]:
    """`<= 0` and `< 1` are one limit."""
    for test in (it for it in tree.descendants(condition) if it.type == "binary_expression"):
        sign, limit = text_of(test.child_by_field_name("operator")), text_of(parts(test)[-1])
        if sign in ("<", "<=", ">", ">=") and limit.isdecimal() and len(limit) < 20:
            yield Fact("bound", line_of(test), f"{sign[0]} {int(limit) + (sign in ('<=', '>'))}")


def _is_stub(function: Node) -> bool | None:
    """None if it computes something. True if it only gives back its argument."""
    body = function.child_by_field_name("body") or function
    steps = parts(body) if body.type == "statement_block" else [body]
    work = [it for it in steps if not callee((parts(it) or [it])[0]).startswith("console.")]
    if not work:
        prints = (value for it in steps for value in tree.arguments(parts(it)[0]))
        return False if body.type == "statement_block" and all(map(_is_constant, prints)) else None
    if work[0].type != "return_statement" and work[0] != body:
        return None
    value = work[0] if work[0] == body else next(iter(parts(work[0])), None)
    if value is None or _is_constant(bare(value)):
        return False if work == steps or steps[0] == work[0] else None
    given = {text_of(name) for it in outliner.parameters(function) for name in tree.bound_by(it)}
    return True if text_of(value) in given else None


def _is_constant(value: Node) -> bool:
    if value.type == "template_string":
        return string_of(value) is not None
    return value.type in _CONSTANTS or (value.type in _EMPTY and not parts(value))


def _full_name(function: Node, name: str, script: Script) -> str:
    body = script.parent(function)
    return f"{script.name_of(script.parent(body))}.{name}" if body.type == "class_body" else name


def _unreachable(block: Node) -> Iterator[Fact]:
    steps = [it for it in parts(block) if it.type not in FUNCTIONS and it.type not in tree.TYPES]
    for step in steps[:-1]:
        exits = step.type == "expression_statement" and callee(parts(step)[0]) == "process.exit"
        if step.type in _LEAVING or exits:
            yield Fact("dead", line_of(step), step.type)
