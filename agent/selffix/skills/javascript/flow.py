"""The statements of a script: what each reads and writes, and which lines it takes."""

from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue
from tree_sitter import Node

from selffix.skills.flow import FlowStep, fixed_parts
from selffix.skills.javascript import handlers, outliner, powers, tree
from selffix.skills.javascript.tree import Script, parts
from selffix.skills.parse_trees import line_of, lines_of, text_of

_LOOPS = {"for_statement", "for_in_statement", "while_statement", "do_statement"}
_CHANGES = {"assignment_expression", "augmented_assignment_expression", "update_expression"}
_ADDS = (".push", ".unshift", ".set", ".add")
_ARGUMENTS = "process.argv"


def steps(script: Script) -> list[FlowStep]:
    """Return the steps of a script. A variable of the top level is spelt `:name`."""
    return [*_Flow(script).steps()]


class _Flow:
    def __init__(self, script: Script) -> None:
        self._script, definitions = script, outliner.definitions(script)
        self._scopes = {
            line: it.name for it in definitions if it.kind == "function" for line in it.lines
        }
        self._others = powers.imported(script) | {
            it.name for it in definitions if it.kind != "value"
        }
        self._variables = {
            (self._scopes.get(line_of(it), ""), text_of(it)) for it in script.bindings
        }
        self._binding = {it.id for it in script.bindings}
        self._using = {it.id for it in script.references}

    def steps(self) -> Iterator[FlowStep]:
        script, may_have_left, looped = self._script, set[str](), set[Node]()
        for statement, own in script.statements.items():
            if _is_erased(statement, own):
                continue
            lines, scope = script.own_lines(statement), self._scopes.get(line_of(statement), "")
            holder = script.holder(statement)
            is_inner = holder and not (scope and _is_definition(script, holder))
            if holder and (holder.type in _LOOPS or holder in looped):
                looped.add(statement)
            said = (text_of(it) for it in own if it.type == "string_fragment")
            kind = _kind(statement, own)
            yield FlowStep(
                lines=range(lines[0], _end_of_run(lines) + 1),
                scope=scope,
                digest=" ".join(
                    script.lines[n - 1].strip() for n in lines if n <= len(script.lines)
                ),
                kind=kind,
                reads=frozenset(self._reads(own, scope)),
                writes=frozenset(self._writes(statement, own, scope)),
                texts=tuple(part for text in said for part in fixed_parts(text)),
                optional=bool(is_inner) or scope in may_have_left or any(map(_chooses, own)),
                repeats=statement in looped,
            )
            if statement.type == "return_statement" or "process.exit" in map(tree.callee, own):
                may_have_left |= {scope} if kind != "raise" else set()

    def _spelt(self, name: str, scope: str) -> str:
        owner = next((it for it in (scope, "") if (it, name) in self._variables), None)
        return name if owner is None or name in self._others else f"{owner}:{name}"

    def _reads(self, own: list[Node], scope: str) -> Iterator[str]:
        for node in own:
            if node.id in self._using:
                yield self._spelt(text_of(node), scope)
            elif node.type == "member_expression" and text_of(parts(node)[-1]) == "argv":
                yield f":{_ARGUMENTS}"

    def _writes(self, statement: Node, own: list[Node], scope: str) -> Iterator[str]:
        for node in own:
            if node.id in self._binding:
                yield self._spelt(text_of(node), scope)
            elif node.type in _CHANGES or tree.callee(node).endswith(_ADDS):
                names = (it for it in tree.descendants(parts(node)[0]) if it.id in self._using)
                yield from (self._spelt(text_of(it), scope) for it in [*names][:1])
        if scope and (statement.type == "return_statement" or _kind(statement, own) == "function"):
            yield scope


def _kind(statement: Node, own: list[Node]) -> Literal["function", "import", "raise", "other"]:
    if statement.type == "import_statement":
        return "import"
    if any(map(handlers.is_failing, own)):
        return "raise"
    declared = statement.child_by_field_name("declaration") or statement
    return "function" if declared.type in tree.FUNCTIONS else "other"


def _chooses(node: Node) -> bool:
    """Whether a value decides if a call in this expression is made."""
    operator = node.child_by_field_name("operator")
    if node.type == "ternary_expression" or (operator and operator.type in ("&&", "||", "??")):
        ways = (it for way in parts(node)[1:] for it in (way, *tree.descendants(way)))
        return any(it.type == "call_expression" for it in ways)
    return node.type == "call_expression" and parts(node)[0].type == "subscript_expression"


def _is_erased(statement: Node, own: list[Node]) -> bool:
    """Whether it is TypeScript's alone, so that nothing of it runs."""
    is_link = statement.type in ("import_statement", "export_statement")
    return is_link and (len(own) == 1 or powers.is_only_types(statement))


def _is_definition(script: Script, holder: Node) -> bool:
    """Whether it is what defines a function of the top level, or a method."""
    return holder.type == "method_definition" or script.holder(holder) is None


def _end_of_run(lines: list[int]) -> int:
    """The last line before an inner statement interrupts them."""
    return max(line for count, line in enumerate(lines) if line == lines[0] + count)


def layout(script: Script) -> dict[str, JsonValue]:
    """Return what the tracer must know: the lines of each statement, and the index of its holder.

    `imports` run with the file. `handlers` are the first and last line of a `try`, and its `catch`.
    """
    indexes: dict[Node | None, int] = {it: index for index, it in enumerate(script.statements)}
    links = (it for it in script.statements if it.child_by_field_name("source"))
    tries = ((lines_of(parts(script.parent(it))[0]), it) for it in script.all("catch_clause"))
    return {
        "statements": [[*script.own_lines(it)] for it in script.statements],
        "holders": [indexes.get(script.holder(it)) for it in script.statements],
        "imports": [line for it in links for line in lines_of(it)],
        "returns": [line for it in script.all("return_statement") for line in lines_of(it)],
        "handlers": [[lines[0], lines[-1], line_of(clause)] for lines, clause in tries],
    }
