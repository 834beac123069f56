"""The definitions, exports and statements of a script, also when it is broken."""

import hashlib
import re
from collections.abc import Iterator

from tree_sitter import Node

from selffix.core.regexes import regex
from selffix.skills.javascript import powers, tree
from selffix.skills.javascript.tree import CLASSES, DECLARATIONS, FUNCTIONS, Script, parts
from selffix.skills.outline import Definition, Outline, Parameter, Signature, Statement
from selffix.skills.parse_trees import line_of, lines_of, text_of

_GENERATED = regex(
    r"^\W*[/*].*(?:@generated|generated\b.{0,200}do not (?:edit|modify))", re.I | re.M
)
_EXPORTS = regex(r"(?:module\.)?exports(?:\.([\w$]+))?")
_HEADER_LINES = 5


def outline(script: Script) -> Outline:
    """Return the outline of a script."""
    holders = {script.holder(it) for it in script.statements}
    members = (it for it in script.all("member_expression") if parts(it)[0].type == "this")
    return Outline(
        definitions=tuple(definitions(script)),
        generated=bool(_GENERATED.search("\n".join(script.lines[:_HEADER_LINES]))),
        digest=_digest(script, script.root),
        statements=tuple(
            Statement(line=line_of(it), digest=_digest(script, it))
            for it in script.statements
            if it not in holders
        ),
        imported=frozenset(powers.imported(script)),
        members_used=frozenset(
            (set(map(text_of, script.references)) - script.bound)
            | {text_of(it.child_by_field_name("property")) for it in members}
        ),
    )


def splice(text: str, name: str, replacement: str) -> str | None:
    """Return `text` with the function `name` replaced; None if either text lacks it."""
    lines, wrapped = text.split("\n"), f"class {name.partition('.')[0]} {{\n{replacement}\n}}"
    old = next((it for it in definitions(tree.parsed(text, True)) if it.name == name), None)
    new = tree.parsed(wrapped if "." in name else replacement, True)
    if not old or new.unread or name not in (it.name for it in definitions(new)):
        return None
    lines[old.span] = replacement.strip("\n").split("\n")
    return "\n".join(lines)


def definitions(script: Script) -> list[Definition]:
    """Return what the top level defines or exports, with the methods of its classes."""
    top = [inner for it in parts(script.root) for inner in (parts(it) if it.is_error else [it])]
    exports = {name: value for it in top for name, value in _exports(it)}
    found = {it.name: it for statement in top for it in _declared(script, statement)}
    for name, value in exports.items():
        own = [found[name]] if name in found else _defined(script, name, value, value)
        for it in own:
            is_called = it.kind != "value"
            found[it.name] = it.but(exported=it.name == name, public=True, entry_point=is_called)
    return sorted(found.values(), key=lambda it: it.first_line)


def _exports(statement: Node) -> Iterator[tuple[str, Node]]:
    """The name and the value of each thing that a statement exports."""
    inner = next(iter(parts(statement)), statement)
    if statement.type == "export_statement":
        yield from _module_exports(statement)
    elif inner.type == "assignment_expression":
        target, value = parts(inner)[0], parts(inner)[-1]
        if not (found := _EXPORTS.fullmatch(text_of(target))):
            return
        if found[1] or value.type != "object":
            yield found[1] or "default", value
            return
        for member in (it for it in parts(value) if it.type != "spread_element"):
            key = member.child_by_field_name("key") or member.child_by_field_name("name") or member
            yield text_of(key).strip("'\""), member.child_by_field_name("value") or member


def _module_exports(statement: Node) -> Iterator[tuple[str, Node]]:
    declaration = statement.child_by_field_name("declaration")
    if any(it.type == "default" for it in statement.children):
        yield "default", statement
    elif declaration and declaration.type not in tree.TYPES:
        named = parts(declaration) if declaration.type in DECLARATIONS else [declaration]
        patterns = filter(None, (it.child_by_field_name("name") for it in named))
        yield from ((text_of(name), statement) for it in patterns for name in tree.bound_by(it))
    for clause in (it for it in parts(statement) if it.type == "export_clause"):
        yield from ((text_of(parts(it)[-1]), it) for it in parts(clause) if parts(it))


def _declared(script: Script, statement: Node) -> Iterator[Definition]:
    node = statement.child_by_field_name("declaration") or statement
    if node.type in FUNCTIONS | CLASSES and (name := script.name_of(node)):
        yield from _defined(script, name, node, statement)
    for declarator in parts(node) if node.type in DECLARATIONS else ():
        pattern, value = (declarator.child_by_field_name(it) for it in ("name", "value"))
        for name in map(text_of, tree.bound_by(pattern) if pattern else ()):
            if name not in powers.imported(script):
                yield from _defined(script, name, value or declarator, statement)


def _defined(script: Script, name: str, value: Node, whole: Node) -> Iterator[Definition]:
    lines = lines_of(whole)
    plain = Definition(name=name, kind="value", first_line=lines[0], last_line=lines[-1])
    if value.type in FUNCTIONS:
        yield _function(plain, value)
    elif value.type in CLASSES:
        yield plain.but(kind="class")
        for member in parts(value.child_by_field_name("body")):
            function = member.child_by_field_name("value") or member
            if function.type in FUNCTIONS and (inner := script.name_of(function)):
                yield from _defined(script, f"{name}.{inner}", function, member)
    else:
        yield plain


def _function(plain: Definition, function: Node) -> Definition:
    body = function.child_by_field_name("body") or function
    is_expression = body.type != "statement_block"
    returns = (it for it in tree.descendants(body, FUNCTIONS) if it.type == "return_statement")
    return plain.but(
        kind="function",
        signature=_signature(function),
        asynchronous=any(it.type == "async" for it in function.children),
        always_returns=is_expression or ends_in_leaving(body),
        gives_result=is_expression or any(map(parts, returns)),
    )


def parameters(function: Node) -> list[Node]:
    """Return the parameters of a function."""
    lone = function.child_by_field_name("parameter")
    return [lone] if lone else parts(function.child_by_field_name("parameters"))


def _signature(function: Node) -> Signature:
    given = parameters(function)
    fixed = [it for it in given if not text_of(it).startswith("...")]
    named = [
        Parameter(
            name=", ".join(map(text_of, tree.bound_by(it))),
            position=position,
            by_name=False,
            required=it.type not in ("assignment_pattern", "optional_parameter")
            and not it.child_by_field_name("value"),
        )
        for position, it in enumerate(fixed)
    ]
    return Signature(parameters=tuple(named), more_positional=len(fixed) < len(given))


def ends_in_leaving(statement: Node) -> bool:
    """Whether every way through a statement ends in `return` or `throw`."""
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        inner = parts(node)
        if node.type == "if_statement" and node.child_by_field_name("alternative"):
            waiting += inner[1:]
        elif node.type == "try_statement":
            waiting += (it for it in inner if it.type != "finally_clause")
        elif node.type in ("statement_block", "else_clause", "catch_clause") and inner:
            waiting.append(inner[-1])
        elif node.type not in ("return_statement", "throw_statement"):
            return False
    return True


def _digest(script: Script, node: Node) -> str:
    return hashlib.sha256("\0".join(script.tokens(node)).encode()).hexdigest()[:32]
