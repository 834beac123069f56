"""Mend a NameError by an import or by respelling the name, if only one of these fits."""

import ast
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from selffix.core.records.drafts import Case, Draft
from selffix.core.regexes import regex
from selffix.skills.format import mended
from selffix.skills.near_names import means_something_else
from selffix.skills.outline import Problem
from selffix.skills.python import nodes
from selffix.skills.python.edits import add_imports, replace_word
from selffix.skills.python.fixers.renamed import BUILTINS
from selffix.skills.python.fixers.spelling import (
    bound_names,
    in_same_case,
    misspelling,
    possible_spellings,
)
from selffix.skills.python.fixers.stdlib import NameUse, lacks, standard_import
from selffix.skills.python.lint import UNDEFINED_NAME, lint
from selffix.skills.python.recovery import recovered_tree
from selffix.skills.python.skills import is_test, modules_loaded
from selffix.skills.python.source import tree_of
from selffix.skills.python.syntax import syntax_problems
from selffix.skills.python.version import Version

# In Python's words, or ruff's.
_NOT_DEFINED = regex(r"(?:name '(?=\w+' is not defined)|Undefined name `)(\w+)")


class _Reading(NamedTuple):
    text: str
    explanation: str
    respelt: str | None = None


def mend_undefined_name(
    case: Case, version: Version | None, python: Path | None
) -> Iterator[Draft]:
    """Yield a draft that defines the name which the incident says is undefined."""
    said = _NOT_DEFINED.search(case.incident.message or case.incident.summary)
    if not said:
        return
    before = lint({case.file: case.original}, version)[case.file]
    uses = [p for p in before if p.code == UNDEFINED_NAME and p.name == said[1]]
    places = [(use.line or 1, use.column or 0) for use in uses]
    corrections = _corrections(case, said[1], places, python) if places else []
    others = [problem for problem in before if problem not in uses]
    # ruff knows the scopes: a correction fits if it leaves no use undefined and adds no problem.
    after = lint({f"{n}/{case.file}": one.text for n, one in enumerate(corrections)}, version)
    fitting = [
        correction
        for correction, left in zip(corrections, after.values(), strict=True)
        if _messages(left) == _messages(others) and not syntax_problems(correction.text, version)
    ]
    spellings = in_same_case(
        said[1], [correction.respelt for correction in fitting if correction.respelt]
    )
    clear = [correction for correction in fitting if correction.respelt in (None, *spellings)]
    if len(clear) == 1 and not means_something_else(said[1], clear[0].respelt or said[1]):
        yield mended(case, clear[0].text, clear[0].explanation)


def _corrections(
    case: Case, name: str, places: list[tuple[int, int]], python: Path | None
) -> list[_Reading]:
    text = case.original
    tree = tree_of(text)
    assert tree, "only a file that parses has undefined names"
    if new := BUILTINS.get(name):
        if bound_names(tree) & {name, new}:
            return []  # The file has a meaning of its own for one of them.
        return [_Reading(replace_word(text, places, name, new), f"`{name}` is now `{new}`.")]
    imported = [
        _Reading(
            add_imports(text, lines, needed_at=min(places)[0]),
            f"`{name}` was never imported: add `{'; '.join(lines)}`.",
        )
        for lines in possible_imports(case, tree, name, {line for line, _ in places}, python)
    ]
    respelt = [
        _Reading(replace_word(text, places, name, other), misspelling(name, other), other)
        for other in possible_spellings(tree, name)
    ]
    return imported + respelt


def _messages(problems: list[Problem]) -> list[str]:
    return sorted(problem.message for problem in problems)


def possible_imports(
    case: Case, tree: ast.Module, name: str, lines: set[int], python: Path | None
) -> list[list[str]]:
    """Return the ways to import `name`, each as the statements to add.

    `lines` are those where it is undefined, and `python` is the host's interpreter.
    """
    uses = list(_uses(tree, name, lines))
    if not uses:
        return []
    found = [[statement] for statement in _sibling_imports(case, tree, name, uses)]
    standard = standard_import(name, uses, python)
    return [*found, standard] if standard else found


def is_wrongly_imported(text: str, name: str, lines: set[int]) -> bool:
    """Whether the import of `name` cannot serve these lines, as `import time` cannot `time()`."""
    tree = recovered_tree(text)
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


def _uses(tree: ast.Module, name: str, lines: set[int]) -> Iterator[NameUse]:
    parents = nodes.parents_in(tree)
    for node in parents:
        if isinstance(node, ast.Name) and node.id == name and node.lineno in lines:
            whole: ast.AST = node
            attributes = []
            while isinstance(parent := parents[whole], ast.Attribute):
                attributes.append(parent.attr)
                whole = parent
            call = parent if isinstance(parent, ast.Call) and parent.func is whole else None
            yield NameUse(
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


def _sibling_imports(case: Case, tree: ast.Module, name: str, uses: list[NameUse]) -> Iterator[str]:
    for file, text in case.files.items():
        path = PurePosixPath(file)
        # To import a file that imports this one would make a cycle.
        if path.suffix != ".py" or file in (case.file, *case.dependents) or is_test(path):
            continue
        module = _module_name(case, tree, path)
        if not module:
            continue
        defined = {defined for defined, _ in nodes.definitions(recovered_tree(text))}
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
