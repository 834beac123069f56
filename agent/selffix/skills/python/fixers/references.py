"""The places where a file names a module's member or an object's attribute."""

import ast

from selffix.core.records.drafts import Case
from selffix.skills.python.edits import Edit, span
from selffix.skills.python.source import lines_of


def dotted(tree: ast.Module, node: ast.expr) -> str | None:
    """Return the full name of what an expression refers to, going by the file's imports."""
    if isinstance(node, ast.Attribute):
        owner = dotted(tree, node.value)
        return owner and f"{owner}.{node.attr}"
    if not isinstance(node, ast.Name):
        return None
    meanings = set()
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            module = getattr(statement, "module", None)
            for alias in statement.names:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                if (alias.asname or name) == node.id:
                    meanings.add(f"{module}.{name}" if module else name)
    return meanings.pop() if len(meanings) == 1 else None


def attributes(tree: ast.Module, name: str) -> list[ast.Attribute]:
    """Return every access to an attribute of this name."""
    return [n for n in ast.walk(tree) if isinstance(n, ast.Attribute) and n.attr == name]


def failing_attributes(case: Case, tree: ast.Module, name: str) -> list[ast.Attribute]:
    """Return the attribute on the line that failed, and every other of the same expression."""
    lines, shown = lines_of(case.original), (case.incident.source_line or "").strip()
    every = attributes(tree, name)
    failing = [
        node
        for node in every
        if not shown or any(shown in line for line in lines[node.lineno - 1 : node.end_lineno])
    ]
    owners = {ast.dump(node.value) for node in failing}
    return [node for node in every if {ast.dump(node.value)} == owners]


def imported(tree: ast.Module, name: str) -> list[tuple[ast.ImportFrom, ast.alias]]:
    """Return each `from` statement that imports this name, with its alias."""
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return [(node, alias) for node in statements for alias in node.names if alias.name == name]


def new_attribute(text: str, node: ast.Attribute, new: str) -> Edit:
    """Return the edit that renames an attribute."""
    end = span(text, node)[1]
    return Edit(end - len(node.attr), end, new)


def new_alias(text: str, tree: ast.Module, alias: ast.alias, new: str) -> list[Edit]:
    """Import `new` instead. Its uses follow, unless either name has another meaning here."""
    start = span(text, alias)[0]
    renamed = Edit(start, start + len(alias.name), new)
    if alias.asname or alias.name == new:
        return [renamed]
    others = [node for node in ast.walk(tree) if node is not alias]
    taken = {getattr(node, field, None) for node in others for field in ("arg", "name", "asname")}
    taken |= {n.id for n in others if isinstance(n, ast.Name) and type(n.ctx) is not ast.Load}
    named = [node for node in others if isinstance(node, ast.Name) and node.id == alias.name]
    # Before Python 3.12, positions inside an f-string are not to be trusted.
    misplaced = any(text[slice(*span(text, node))] != alias.name for node in named)
    if taken & {alias.name, new.partition(".")[0]} or misplaced:
        return [renamed._replace(new=f"{new} as {alias.name}")]
    return [renamed, *(Edit(*span(text, node), new) for node in named)]


def new_source(text: str, node: ast.ImportFrom, new: str) -> Edit:
    """Change the module that a `from` statement names."""
    old = node.module or ""
    start = text.index(old, span(text, node)[0] + len("from"))
    return Edit(start, start + len(old), new)
