"""The imports that could supply an undefined name, judged by how the file uses that name."""

import ast
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from selffix.core.records.drafts import Case
from selffix.skills.python import nodes
from selffix.skills.python.fixers.stdlib import Use, lacks, standard_import
from selffix.skills.python.salvage import salvage
from selffix.skills.python.skills import is_test
from selffix.skills.python.usage import modules_loaded


def possible_imports(
    case: Case, tree: ast.Module, name: str, lines: set[int], python: Path | None
) -> list[list[str]]:
    """Each is the statements to add. `lines` are those where the name is undefined, and
    `python` is the host's interpreter."""
    uses = list(_uses(tree, name, lines))
    if not uses:
        return []
    found = [[statement] for statement in _sibling_imports(case, tree, name, uses)]
    standard = standard_import(name, uses, python)
    return [*found, standard] if standard else found


def is_wrongly_imported(text: str, name: str, lines: set[int]) -> bool:
    """Whether the import of `name` cannot serve these lines, as `import time` cannot `time()`."""
    tree = salvage(text)
    uses = list(_uses(tree, name, lines))
    for node in (it for it in ast.walk(tree) if isinstance(it, nodes.Import)):
        for alias in (it for it in node.names if nodes.bound_name(it) == name):
            if isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                return lacks(module, [use.spelt(alias.name) for use in uses])
            called = any(use.arguments is not None and not use.attributes for use in uses)
            dotted = [use.spelt() for use in uses if use.attributes]
            return called or lacks(alias.name if alias.asname else name, dotted)
    return False


def _uses(tree: ast.Module, name: str, lines: set[int]) -> Iterator[Use]:
    parents = nodes.parents_in(tree)
    for node in parents:
        if isinstance(node, ast.Name) and node.id == name and node.lineno in lines:
            whole: ast.AST = node
            attributes = []
            while isinstance(parent := parents[whole], ast.Attribute):
                attributes.append(parent.attr)
                whole = parent
            call = parent if isinstance(parent, ast.Call) and parent.func is whole else None
            yield Use(
                attributes=tuple(attributes),
                arguments=len(call.args) + len(call.keywords) if call else None,
                awaited=isinstance(parents.get(parent), ast.Await),
                as_type=_stands_for_code(whole, parents),
            )


def _stands_for_code(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether it is in an annotation, a decorator or the second place of `isinstance`."""
    while parent := parents.get(node):
        marks = [getattr(parent, "annotation", None), getattr(parent, "returns", None)]
        match parent:
            case ast.Call(func=ast.Name(id="isinstance"), args=[_, kinds]):
                marks.append(kinds)
        if node in marks or node in getattr(parent, "decorator_list", []):
            return True
        node = parent
    return False


def _sibling_imports(case: Case, tree: ast.Module, name: str, uses: list[Use]) -> Iterator[str]:
    for file, text in case.files.items():
        path = PurePosixPath(file)
        # To import a file that imports this one would make a cycle.
        if path.suffix != ".py" or file in (case.file, *case.dependents) or is_test(path):
            continue
        module = _module_name(case, tree, path)
        if not module:
            continue
        defined = {defined for defined, _ in nodes.definitions(salvage(text))}
        if name in defined:
            yield f"from {module} import {name}"
        elif path.stem == name and all(set(use.attributes[:1]) & defined for use in uses):
            package = module.removesuffix(name)
            package = package.rstrip(".") or package
            yield f"from {package} import {name}" if package else f"import {name}"


def _module_name(case: Case, tree: ast.Module, sibling: PurePosixPath) -> str | None:
    """What the file calls this sibling already, or else would have to."""
    target = sibling.parent if sibling.stem == "__init__" else sibling.with_suffix("")
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[-1] == target.name:
            loaded = modules_loaded(case.file, node.level, node.module or "", set(case.files))
            if str(sibling) in loaded:
                return "." * node.level + (node.module or "")
    folder = PurePosixPath(case.file).parent
    beside = target.is_relative_to(folder)
    parts = target.relative_to(folder).parts if beside else target.parts
    if not all(part.isidentifier() for part in parts):
        return None
    in_package = beside and bool(folder.name) and str(folder / "__init__.py") in case.files
    return ("." if in_package else "") + ".".join(parts)
