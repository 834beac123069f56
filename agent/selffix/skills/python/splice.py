"""Fit one rewritten definition, and whatever came with it, into the file that it is from."""

import ast
from dataclasses import dataclass

from selffix.skills.python import nodes
from selffix.skills.python.edits import add_imports, replace_lines
from selffix.skills.python.recovery import recovered_tree
from selffix.skills.python.source import indent_of, lines_of, tree_of


@dataclass(frozen=True)
class _Piece:
    """A statement, with the lines of the text that holds it."""

    node: ast.stmt
    source: list[str]

    @property
    def start(self) -> int:
        return nodes.first_line(self.node) - 1

    @property
    def end(self) -> int:
        """Comments that close a body belong to it."""
        end = nodes.last_line(self.node)
        inside = (f"{self.indent} ", f"{self.indent}\t")
        while end < len(self.source) and self.source[end].startswith(inside):
            if not self.source[end].lstrip().startswith("#"):
                break
            end += 1
        return end

    @property
    def indent(self) -> str:
        return indent_of(self.source[self.node.lineno - 1])

    @property
    def step(self) -> str:
        """One level of its indentation, if it has a body to show that."""
        body = self.node.body if isinstance(self.node, nodes.FunctionOrClass) else []
        line = self.source[body[0].lineno - 1] if body else ""
        return indent_of(line).removeprefix(self.indent)

    def fitted(self, indent: str, step: str) -> list[str]:
        """Its lines at another indentation. The insides of strings stay as they are."""
        lines = [line.rstrip("\r\n") for line in self.source[self.start : self.end]]
        verbatim = _inside_strings(lines)
        for number, line in enumerate(lines):
            if number not in verbatim and line.strip():
                deeper = indent_of(line).removeprefix(self.indent)
                deeper = deeper.replace(self.step, step) if self.step and step else deeper
                lines[number] = indent + deeper + line.lstrip(" \t")
        return lines


def splice(text: str, definition: str, replacement: str) -> str | None:
    """Return `text` with one definition replaced; None if `replacement` does not define it.

    The replacement's imports, helpers and constants come along, but not its example calls.
    """
    existing = _pieces(text)
    offered = [
        (_placed(name, piece, definition, existing), piece) for name, piece in _pieces(replacement)
    ]
    if definition not in dict(existing) or definition not in dict(offered):
        return None
    wrappers = tuple(name for name, _ in offered if definition.startswith(f"{name}."))
    whole = [
        name for name, p in offered if isinstance(p.node, ast.ClassDef) and name not in wrappers
    ]
    for name, piece in offered:
        inner = any(name.startswith(f"{owner}.") for owner in whole)
        if name == definition or not (inner or name in wrappers or _is_aside(piece, definition)):
            text = _put(text, name, piece, definition)
    imports = _new_imports(text, replacement)
    return add_imports(text, imports) if imports else text


def _pieces(text: str) -> list[tuple[str, _Piece]]:
    lines = lines_of(text)
    return [(name, _Piece(node, lines)) for name, node in nodes.definitions(recovered_tree(text))]


def _placed(name: str, piece: _Piece, definition: str, existing: list[tuple[str, _Piece]]) -> str:
    """The full name of something offered: a method may come without its class."""
    owner, _, short = definition.rpartition(".")
    if not owner or "." in name or not isinstance(piece.node, nodes.Function):
        return name
    method = [argument.arg for argument in piece.node.args.args[:1]] in (["self"], ["cls"])
    known = dict(existing)
    member = name not in known and (name == short or f"{owner}.{name}" in known)
    static = any(getattr(mark, "id", "") == "staticmethod" for mark in piece.node.decorator_list)
    return f"{owner}.{name}" if method or member or static else name


def _is_aside(piece: _Piece, definition: str) -> bool:
    """A stub that only gives context, or an example that calls the definition."""
    if isinstance(piece.node, nodes.FunctionOrClass):
        return isinstance(piece.node, nodes.Function) and all(
            isinstance(node, ast.Pass)
            or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
            for node in piece.node.body
        )
    names = {node.id for node in ast.walk(piece.node) if isinstance(node, ast.Name)}
    return definition.partition(".")[0] in names


def _put(text: str, name: str, new: _Piece, definition: str) -> str:
    existing = _pieces(text)
    if namesakes := [piece for other, piece in existing if other == name]:
        return _replace(text, namesakes, new)
    target = dict(existing).get(definition, new)
    if "." in name:
        method = new.fitted(target.indent, target.step)
        return replace_lines(text, target.end, target.end, ["", *method])
    top = next(node for node in recovered_tree(text).body if nodes.last_line(node) > target.start)
    start = nodes.first_line(top) - 1
    while start and target.source[start - 1].startswith("# "):
        start -= 1
    return replace_lines(text, start, start, [*new.fitted("", target.step), "", ""])


def _replace(text: str, namesakes: list[_Piece], new: _Piece) -> str:
    if nodes.digest(new.node) in (nodes.digest(old.node) for old in namesakes):
        return text
    # A property's getter and setter share a name, and differ in their decorators.
    old = max(reversed(namesakes), key=lambda old: _decorators(old) == _decorators(new))
    start = old.start if _decorators(new) else old.node.lineno - 1
    return replace_lines(text, start, old.end, new.fitted(old.indent, old.step))


def _decorators(piece: _Piece) -> list[str]:
    return [nodes.digest(node) for node in getattr(piece.node, "decorator_list", [])]


def _new_imports(text: str, replacement: str) -> list[str]:
    present = set(_single_imports(text))
    return [line for line in dict.fromkeys(_single_imports(replacement)) if line not in present]


def _single_imports(text: str) -> list[str]:
    return [
        f"import {ast.unparse(alias)}"
        if isinstance(node, ast.Import)
        else f"from {'.' * node.level}{node.module or ''} import {ast.unparse(alias)}"
        for node in recovered_tree(text).body
        if isinstance(node, nodes.Import)
        for alias in node.names
    ]


def _inside_strings(lines: list[str]) -> set[int]:
    """Indexes of the lines that continue a string, other than a docstring."""
    code = "\n".join(lines)
    indented = bool(indent_of(code))
    tree = tree_of(f"if 1:\n{code}" if indented else f"\n{code}")
    all_nodes = list(ast.walk(tree)) if tree else []
    prose = nodes.docstrings(all_nodes)
    return {
        number - 2
        for node in all_nodes
        if isinstance(node, ast.Constant | ast.JoinedStr) and node not in prose
        if any(mark in "".join(lines[node.lineno - 2 :][:1]) for mark in ('"""', "'''", "\\"))
        for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)
    }
